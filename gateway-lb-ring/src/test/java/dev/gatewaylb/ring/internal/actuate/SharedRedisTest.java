package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.ring.internal.actuate.Operator.JSON;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/** Two gateways on one Redis. The second has Boot's default access, on a management port with paths of its own. */
class SharedRedisTest {

    static final String YAML = "management.endpoints.web.exposure.include: ring, prometheus\n"
            + "gateway.ring: { refresh-interval: 1h, redis.timeout: 1s }\n"
            + ROUTES
            + Stream.of("explained", "drained", "late", "outage", "scraped")
                    .map(name -> route(name, ring("sticky: redis")))
                    .collect(Collectors.joining())
            + route("manage", ring());

    static final Duration LONG = Duration.ofSeconds(60);

    static RedisServer redis;
    static Backend a;
    static Backend b;
    static TestGateway first;
    static TestGateway second;
    static Operator writer;
    static Operator reader;

    @BeforeAll
    static void start() {
        redis = RedisServer.start();
        a = new Backend("A");
        b = new Backend("B");
        first = TestGateway.of(YAML)
                .properties(redis.properties())
                .properties("management.endpoint.ring.access=unrestricted")
                .start();
        second = TestGateway.of(YAML)
                .properties(redis.properties())
                .properties(
                        "management.server.port=0",
                        "management.server.address=127.0.0.1",
                        "management.server.base-path=/ops",
                        "management.endpoints.web.base-path=/manage",
                        "management.endpoints.web.path-mapping.ring=sessions")
                .start();
        writer = new Operator(first);
        int port = second.context().getEnvironment().getRequiredProperty("local.management.port", Integer.class);
        reader = new Operator(new Client(port), "/ops/manage/sessions");
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable each : new AutoCloseable[] {first, second, a, b, redis}) {
            if (each != null) {
                each.close();
            }
        }
    }

    @BeforeEach
    void awaitRedis() {
        await().atMost(LONG).pollDelay(Duration.ZERO).until(() -> redisIs("up", writer) && redisIs("up", reader));
    }

    @Test
    void theCeilingsInRedisAndInTheGatewayHaveAMeterEach() {
        MeterRegistry meters = first.bean(MeterRegistry.class);

        assertThat(meters.get("gateway.ring.pins.shared.limit")
                        .tag("group", "scraped")
                        .gauge()
                        .value())
                .isEqualTo(1_000_000);
        assertThat(meters.get("gateway.ring.pins.limit")
                        .tag("group", "scraped")
                        .gauge()
                        .value())
                .isEqualTo(200_000);
    }

    private static boolean redisIs(String state, Operator operator) {
        return operator.read("").get("redis").asText().equals(state);
    }

    private static void serve(String service, Backend... backends) {
        ServiceInstance[] list = Stream.of(backends)
                .map(backend -> backend.instance("ring-id", backend.name()))
                .toArray(ServiceInstance[]::new);
        first.serve(service, list);
        second.serve(service, list);
    }

    private static void awaitState(Operator operator, String service, String instance, String state) {
        await().until(() ->
                operator.instance(service, instance).get("state").asText().equals(state));
    }

    @Test
    void explainFindsAnotherGatewaysPinWithReadAccessAlone() {
        serve("explained", a);
        first.backendOf("/explained/", "u1");
        serve("explained", a, b);

        assertThat(List.of(
                        Operator.ok(reader.post("/routes/explained", JSON, "{\"key\": \"u1\"}")),
                        reader.read("/routes/explained", "Ring-Key", "u1")))
                .allMatch(answer -> answer.get("reason").asText().equals("pinned")
                        && answer.get("instance").asText().equals("A"));
        reader.explain("explained", "u2");
        assertThat(writer.explain("explained", "u2").get("reason").asText()).isEqualTo("new");
        assertThat(reader.read("/services/explained").get("fingerprint"))
                .isEqualTo(writer.read("/services/explained").get("fingerprint"));
    }

    @Test
    void writingIsOffUntilItIsGranted() {
        serve("explained", a, b);

        assertThat(reader.tryDrain("explained", "A", true).statusCode()).isEqualTo(405);
        assertThat(reader.instance("explained", "A").get("state").asText()).isEqualTo("active");
        assertThat(reader.read("").get("writable").asBoolean()).isFalse();
        assertThat(writer.read("").get("writable").asBoolean()).isTrue();
    }

    @Test
    void withAManagementPortTheSamePathsOnTheMainPortBelongToTheBackends() {
        serve("manage", a);

        second.send(second.request("/manage/sessions/routes/manage").POST(BodyPublishers.ofString("key=k")));

        assertThat(a.wireMock().getAllServeEvents().get(0).getRequest().getBodyAsString())
                .isEqualTo("key=k");
        assertThat(second.get("/manage/sessions/ui").body()).isEqualTo("A");
    }

    @Test
    void aDrainReachesEveryGateway() {
        serve("drained", a, b);

        JsonNode drained = writer.drain("drained", "A", true);

        assertThat(drained.get("drainReaches").asText()).isEqualTo("every gateway");
        assertThat(drained.get("notes").toString()).contains("Other gateways may have seen more");
        assertThat(drained.get("waitingFor").toString()).contains("before this gateway started");
        awaitState(reader, "drained", "A", "draining");
        assertThat(second.backendsOf("/drained/", keys("user", 20)).values()).containsOnly("B");

        writer.drain("drained", "A", false);
        awaitState(reader, "drained", "A", "active");
    }

    @Test
    void aGatewayThatSeesTheInstanceLaterDrainsItToo() {
        serve("late", b);
        first.serve("late", a.instance("ring-id", "A"), b.instance("ring-id", "B"));
        writer.drain("late", "A", true);
        writer.drain("late", "B", true);
        awaitState(reader, "late", "B", "draining");

        serve("late", a, b);

        assertThat(reader.instance("late", "A").get("state").asText()).isEqualTo("draining");
    }

    @Test
    void withoutRedisADrainIsLocalAndSaysSo() {
        serve("outage", a, b);
        writer.drain("outage", "A", true);
        MeterRegistry meters = first.bean(MeterRegistry.class);
        redis.kill();
        try {
            await().atMost(LONG).until(() -> redisIs("down", writer));

            JsonNode local = writer.drain("outage", "B", true);

            assertThat(local.get("state").asText()).isEqualTo("draining");
            assertThat(local.get("drainReaches").asText()).isEqualTo("this gateway");
            assertThat(local.get("notes").toString()).contains("Redis did not answer");
            assertThat(writer.tryDrain("outage", "A", false).statusCode()).isEqualTo(503);
            assertThat(writer.explain("outage", "u1").get("notes").toString()).contains("Redis does not answer");
            assertThat(meters.get("gateway.ring.store.available").gauge().value())
                    .isZero();
            assertThat(meters.get("gateway.ring.store.errors").functionCounters().stream()
                            .mapToDouble(FunctionCounter::count)
                            .sum())
                    .isPositive();
        } finally {
            redis.restart();
        }
    }

    @Test
    void everyNameAndLabelInTheAlertRulesIsInARealScrape() throws IOException {
        serve("scraped", a);
        first.backendOf("/scraped/", "u1");
        String rules = Files.readString(AlertRulesTest.RULES);
        List<String> scrape = first.get("/actuator/prometheus").body().lines().toList();

        List<MatchResult> selectors = Pattern.compile("(gateway_ring_\\w+)(?:\\{(\\w+)=~?\"([^\"]+)\"})?")
                .matcher(rules)
                .results()
                .toList();
        assertThat(selectors).hasSizeGreaterThan(10).allSatisfy(selector -> {
            List<String> series = scrape.stream()
                    .filter(line -> line.matches(selector.group(1) + "[{ ].*"))
                    .toList();
            assertThat(series).as(selector.group()).isNotEmpty();
            if (selector.group(2) != null) {
                assertThat(selector.group(3).split("\\|", -1))
                        .allSatisfy(value -> assertThat(series)
                                .anyMatch(line -> line.contains(selector.group(2) + "=\"" + value + '"')));
            }
        });
        assertThat(scrape).anyMatch(line -> line.matches("gateway_ring_store_latency_seconds_count.*claim.* [1-9].*"));
    }

    @Test
    void theReferenceListsExactlyTheMetersThatExist() throws IOException {
        serve("scraped", a);
        List<String> listed = Pattern.compile("(?m)^\\| `(gateway\\.ring\\.[a-z.]+)`")
                .matcher(Files.readString(Path.of("../docs/operations.md")))
                .results()
                .map(row -> row.group(1))
                .toList();

        await().untilAsserted(() -> assertThat(first.bean(MeterRegistry.class).getMeters().stream()
                        .map(meter -> meter.getId().getName())
                        .filter(name -> name.startsWith("gateway.ring.")))
                .hasSameElementsAs(listed));
    }
}
