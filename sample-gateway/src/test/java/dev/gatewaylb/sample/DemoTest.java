package dev.gatewaylb.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.json.JsonMapper;

class DemoTest {

    private static ConfigurableApplicationContext gateway;
    private static Visitor visitor;
    private static String printed;

    record Answer(String backend, int visit) {}

    private final Map<String, Answer> sessions = new HashMap<>();

    @BeforeAll
    static void start() {
        PrintStream console = System.out;
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
        try {
            gateway = SampleGateway.start("--spring.profiles.active=demo", "--server.port=0");
        } finally {
            System.setOut(console);
            printed = output.toString(StandardCharsets.UTF_8);
            console.print(printed);
        }
        visitor = new Visitor(gateway);
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @Test
    void thePrintedCommandsDoWhatTheySay() {
        assertThat(printed).contains("curl -H 'X-User-Id: alice' " + visitor.url() + "/counter");
        assertThat(newUsers(40)).containsOnly("backend-1", "backend-2", "backend-3");
        assertOnlyUsersMoveFrom(null);

        runPrinted("add one");
        await().untilAsserted(() -> assertThat(newUsers(10)).contains("backend-4"));
        assertOnlyUsersMoveFrom(null);

        runPrinted("restart the other gateway");
        await().untilAsserted(() ->
                assertThat(visitor.send("GET", "/actuator/ring").body()).contains("\"peers\":\"up\",\"gateways\":2"));
        assertOnlyUsersMoveFrom(null);

        runPrinted("it keeps its users");
        await().untilAsserted(() -> assertThat(newUsers(40)).doesNotContain("backend-1"));
        assertOnlyUsersMoveFrom(null);

        runPrinted("a crash");
        assertOnlyUsersMoveFrom("backend-2");

        runPrinted("remove it");
        assertOnlyUsersMoveFrom(null);

        assertThat(runPrinted("start v2")).contains("backend-5", "v2");
        await().untilAsserted(() -> assertThat(
                        visitor.send("GET", "/counter", "X-User-Id", "tess").body())
                .contains("backend-5"));
        assertThat(newUsers(30)).doesNotContain("backend-5");

        assertThat(runPrinted("run a canary")).doesNotContain("backend-6");
        await().untilAsserted(() -> assertThat(newUsers(10)).contains("backend-5"));
        assertThat(Collections.frequency(newUsers(100), "backend-5")).isBetween(10, 40);
        assertOnlyUsersMoveFrom(null);

        runPrinted("recall it");
        await().until(() -> visitor.send("GET", "/actuator/ring").body().contains("\"recalled\":true"));
        assertOnlyUsersMoveFrom("backend-5");
        assertThat(newUsers(20)).doesNotContain("backend-5");

        assertThat(runPrinted("run a canary")).doesNotContain("backend-6");
        await().untilAsserted(() -> assertThat(newUsers(10)).contains("backend-5"));
        assertThat(runPrinted("list them"))
                .contains("backend-1", "DRAINING", "backend-3", "backend-4")
                .doesNotContain("backend-2");
    }

    @Test
    void anUnknownBackendGetsA404ThatNamesTheKnownOnes() {
        HttpResponse<String> response = visitor.send("POST", "/demo/backends/nobody/kill");

        assertThat(response.statusCode()).isEqualTo(404);
        assertThat(response.body()).contains("No such backend", "backend-3");
    }

    /** Runs the printed curl line whose comment starts with these words. */
    private static String runPrinted(String comment) {
        Matcher line = Pattern.compile("curl (?:-X (\\w+) )?" + Pattern.quote(visitor.url()) + "(\\S+) +# " + comment)
                .matcher(printed);
        assertThat(line.find()).as("a line for '%s' in %s", comment, printed).isTrue();
        HttpResponse<String> response = visitor.send(line.group(1) == null ? "GET" : line.group(1), line.group(2));
        assertThat(response.statusCode()).isEqualTo(200);
        return response.body();
    }

    /** The backends that this many first visits reach. */
    private List<String> newUsers(int count) {
        return Stream.generate(() -> visit("user-" + sessions.size()).backend())
                .limit(count)
                .toList();
    }

    private void assertOnlyUsersMoveFrom(String lost) {
        Map.copyOf(sessions).forEach((user, before) -> {
            Answer now = visit(user);
            if (before.backend().equals(lost)) {
                assertThat(now.backend()).isNotEqualTo(lost);
                assertThat(now.visit()).isEqualTo(1);
            } else {
                assertThat(now).as(user).isEqualTo(new Answer(before.backend(), before.visit() + 1));
            }
        });
    }

    private Answer visit(String user) {
        HttpResponse<String> response = visitor.send("GET", "/counter", "X-User-Id", user);
        assertThat(response.statusCode()).isEqualTo(200);
        Answer answer = JsonMapper.shared().readValue(response.body(), Answer.class);
        sessions.put(user, answer);
        return answer;
    }
}
