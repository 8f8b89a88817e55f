package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.created;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.okJson;
import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static dev.gatewaylb.testing.TestGateway.route;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What both gateways do with ids and keys in paths and bodies, as APIs have them. */
public abstract class ApiIdContract extends SessionFixture {

    private static final int MAX_BODY = 256 * 1024;

    /** {@code routes} is the key of the stack's routes. */
    protected ApiIdContract(String routes) {
        super("gateway.ring.max-body: 256KB\n" + routes
                + withVariable("jobs", "learn: 'path:id', issued-in: 'body:/id'")
                + withVariable("files", "learn: 'path:id', issued-in: 'header:Location'")
                + route("hub", ring("learn: 'query:id', issued-in: 'body:/connectionToken'"))
                + route("tasks", ring("learn: 'header:Mcp-Name', issued-in: 'body:/result/taskId'"))
                + route("responses", ring("learn: 'body:/previous', issued-in: 'body:/response/id'"))
                + route("chat", "'Ring=body:/conversation_id'")
                + route(
                        "retried",
                        "'Ring=body:/conversation_id'",
                        "{ name: Retry, args: { retries: 1, methods: POST, cacheBody: true } }")
                + route("shop", "'Ring=cookie:JSESSIONID'")
                + route("either", "'Ring=header:X-Chat,body:/conversation_id'"));
    }

    private static String ring(String arguments) {
        return "{ name: Ring, args: { " + arguments + " } }";
    }

    private static String withVariable(String name, String arguments) {
        return "  - { id: %1$s, uri: 'lb://%1$s', predicates: ['Path=/%1$s/login,/%1$s/{id}/**'], filters: [%2$s] }\n"
                .formatted(name, ring(arguments));
    }

    private HttpResponse<String> post(String path, String body, String... headers) {
        return one.send(one.request(path, headers)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body)));
    }

    private static String history(int bytes) {
        return "\"messages\":[{\"conversation_id\":\"inner\",\"text\":\"" + "é".repeat(bytes / 2) + "\"}]";
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        {"id": "j1"}                               | j1
        {"id": 1234567890123456789012}             | 1234567890123456789012
        {"owner": {"id": "ann"}, "id": "j2"}       | j2
        {HISTORY, "id": "j3", "after": true}       | j3
        {"id": "a\\u002Db"}                        | a-b
        """)
    void aJobIsPolledWhereItWasMade(String answer, String id) {
        String body = answer.replace("HISTORY", history(50_000));

        assertThat(begin("jobs", okJson(body)).body()).isEqualTo(body);

        assertThat(lastRequest(a).getHeader("Accept-Encoding")).isEqualTo("identity");
        assertThat(one.get("/jobs/" + id).body()).isEqualTo("A");
        assertThat(one.get("/jobs/" + id + "/result").body()).isEqualTo("A");
        assertThat(one.get("/jobs/ann").body()).isEqualTo("B");
    }

    @Test
    void anIdInAnErrorOrInWhatIsNoJsonIsNotLearned() {
        begin("jobs", status(400).withBody("{\"id\":\"refused\"}"));
        assertThat(begin("jobs", ok("<p id=\"html\">")).body()).isEqualTo("<p id=\"html\">");

        assertThat(List.of("refused", "html"))
                .map(id -> one.get("/jobs/" + id).body())
                .containsOnly("B");
    }

    @ParameterizedTest
    @CsvSource({
        "/files/u1, u1",
        "u2, u2",
        "http://uploads.example:8443/files/u3?x=1, u3",
        "//localhost/api/files/u4, u4",
        "../files/u%205, u%205"
    })
    void anUploadGoesOnWhereItsLocationWasIssued(String location, String id) {
        assertThat(begin("files", created().withHeader("Location", location))
                        .headers()
                        .allValues("Location"))
                .containsExactly(location);

        assertThat(one.get("/files/" + id).body()).isEqualTo("A");
    }

    @Test
    void anIdMayHaveOneNameInTheBodyAndAnotherInTheQuery() {
        begin("hub", okJson("{\"connectionId\":\"public\",\"connectionToken\":\"a+b/c\"}"));

        assertThat(one.get("/hub?id=a%2Bb%2Fc").body()).isEqualTo("A");
    }

    @Test
    void anMcpTaskReachesItsIssuerAndOtherCallsSpread() {
        begin(
                "tasks",
                ok("event: message\ndata: {\"method\":\"progress\"}\n\ndata: {\"result\":\ndata: {\"taskId\":\"t1\"}}\n\n")
                        .withHeader("Content-Type", "text/event-stream")
                        .withChunkedDribbleDelay(20, 40));
        assertThat(post("/tasks", "{}", "Mcp-Method", "tasks/get", "Mcp-Name", "t1")
                        .body())
                .isEqualTo("A");

        serve("tasks", a.instance("ring-id", "node.a"), b.instance("ring-id", "node.b"));
        assertThat(Client.keys("call", 4))
                .map(turn -> post("/tasks", "{}", "Mcp-Method", "tools/call", "Mcp-Name", "search")
                        .body())
                .containsOnly("A", "B");
    }

    @Test
    void eachAnswerOfAChainLeadsToTheNext() {
        begin("responses", okJson("{\"response\":{\"id\":\"r1\"}}"));
        answers(a, "next", okJson("{\"response\":{\"id\":\"r2\"}}"));
        post("/responses/next", "{\"previous\":\"r1\"}");

        assertThat(List.of("r1", "r2"))
                .map(id -> post("/responses", "{\"previous\":\"" + id + "\"}").body())
                .containsOnly("A");
        assertThat(post("/responses", "{}").body()).isEqualTo("B");
    }

    @Test
    void aKeyInTheBodyIsFoundAfterALongHistoryAndTheBodyArrivesWhole() {
        serve("chat", a.instance("ring-id", "node.a"));
        post("/chat", "{\"conversation_id\":7}");
        begin("chat", ok("A"));

        for (String body : List.of(
                "{" + history(200_000) + ",\"conversation_id\":\"7\"}",
                "{\"conversation_id\":7," + history(3 * MAX_BODY) + "}")) {
            assertThat(post("/chat", body).body()).isEqualTo("A");
            assertThat(lastRequest(a).getBody()).isEqualTo(body.getBytes(UTF_8));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "conversation_id=1",
                "{\"conversation_id\":",
                "{\"conversation_id\":{\"a\":1}}",
                "{\"other\":1} trailing",
                "[]"
            })
    void aBodyThatIsNoJsonOrLacksTheFieldHasNoKeyAndArrivesWhole(String body) {
        serve("chat", a.instance("ring-id", "node.a"), b.instance("ring-id", "node.b"));

        assertThat(List.of(post("/chat", body).body(), post("/chat", body).body()))
                .containsOnly("A", "B");

        assertThat(lastRequest(a).getBodyAsString()).isEqualTo(body);
    }

    @Test
    void aKeyPastMaxBodyGetsA413BeforeTheBodyHasEnded() throws IOException {
        serve("chat", a.instance("ring-id", "node.a"));
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), one.port())) {
            socket.getOutputStream()
                    .write(("POST /chat HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{"
                                    + history(MAX_BODY))
                            .getBytes(UTF_8));

            assertThat(Client.readUntil(socket, "max-body"))
                    .startsWith("HTTP/1.1 413")
                    .endsWith("gateway.ring.max-body");
        }
        assertThat(a.wireMock().getAllServeEvents())
                .noneMatch(event -> event.getRequest().getUrl().equals("/chat"));
    }

    @Test
    void aBodyIsNotHeldIfAnEarlierSourceHasTheKey() {
        serve("either", a.instance("ring-id", "node.a"));

        assertThat(Client.answer(post("/either", "{" + history(2 * MAX_BODY) + "}", "X-Chat", "1")))
                .isEqualTo("A");
    }

    @Test
    void aHeldBodySurvivesAFailover() {
        serve("chat", a.instance("ring-id", "node.a"), TestRegistry.instance(Programs.freePort()));
        for (String id : Client.keys("c", 10)) {
            String body = "{" + history(20_000) + ",\"conversation_id\":\"" + id + "\"}";
            assertThat(Client.answer(post("/chat", body))).isEqualTo("A");
        }
    }

    /** For a stack whose Retry can be told in YAML to repeat a POST. */
    protected final void assertThatARetrySendsTheWholeBody() {
        serve("retried", b.instance());
        answers(b, "fails", status(500));
        String body = "{\"conversation_id\":1," + history(20_000) + "}";
        assertThat(post("/retried/fails", body).statusCode()).isEqualTo(500);
        assertThat(b.wireMock().getAllServeEvents())
                .filteredOn(event -> event.getRequest().getUrl().endsWith("/fails"))
                .hasSizeGreaterThan(1)
                .map(event -> event.getRequest().getBodyAsString())
                .containsOnly(body);
    }

    @Test
    void aKeyThatTheBackendIssuesIsPinnedToItsIssuer() {
        String first = cookie(begin("shop", ok("A").withHeader("Set-Cookie", "JSESSIONID=first")));
        answers(a, "rotate", ok("A").withHeader("Set-Cookie", "JSESSIONID=second"));
        String second = cookie(one.get("/shop/rotate", "Cookie", first));

        assertThat(List.of(first, second))
                .map(cookie -> one.get("/shop", "Cookie", cookie).body())
                .containsOnly("A");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        learn: 'path:id', issued-in: 'body:/id', sticky: sealed-id | cannot carry an id that is issued in body:/id and sent in path:id; use sticky: auto
        learn: 'query:id', sticky: sealed-id                       | use sticky: auto, with learn: path:id and issued-in
        learn: 'body:/id', sticky: sealed-id                       | cannot carry an id in body:/id
        learn: 'path:id', issued-in: 'body:/id', sticky: cookie    | use sticky: auto
        learn: 'path:id'                                           | needs issued-in
        learn: 'path:job', issued-in: 'body:/id'                   | has only id
        learn: 'cookie:SID', issued-in: 'header:Location'          | a URL has no cookie:SID
        key: ip, issued-in: 'body:/id'                             | left out without learn
        key: 'body:$.chat.id'                                      | Write body:/chat/id
        key: ip, load-factor: 125                                  | write 1.25
        """)
    void whatCannotWorkStopsStartUpAndNamesWhatCan(String arguments, String advice) {
        assertThatThrownBy(() -> TestGateway.of(yaml + withVariable("wrong", arguments))
                        .start()
                        .close())
                .hasStackTraceContaining(advice);
    }
}
