package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.ring.internal.actuate.Operator.JSON;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gatewaylb.ring.internal.cluster.Visit;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.redis.RedisSharing;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Browser;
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
import java.util.function.Predicate;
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
            + "gateway.ring: { refresh-interval: 1h, redis.timeout: 1s, services.timed.drain-timeout: 1h }\n"
            + "gateway.ring.services.seated.max-sessions: 5\n"
            + "gateway.ring.secrets: " + Operator.SECRET + "\n"
            + ROUTES
            + Stream.of(
                            "explained",
                            "drained",
                            "late",
                            "outage",
                            "scraped",
                            "elsewhere",
                            "timed",
                            "forgotten",
                            "page",
                            "doubted",
                            "scripted")
                    .map(name -> route(name, ring("sticky: redis")))
                    .collect(Collectors.joining())
            + route("shortened", ring("sticky: redis", "ttl: 40m"))
            + route("seated", ring())
            + route("manage", ring())
            + route("mixed", ring())
            + route("cookie", ring("sticky: cookie"));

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
        await().atMost(LONG)
                .pollDelay(Duration.ZERO)
                .until(() -> Stream.of(first, second)
                        .allMatch(gateway -> gateway.bean(RedisSharing.class).available()));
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
        assertThat(reader.delete("/routes/explained?key=u1").statusCode()).isEqualTo(405);
        assertThat(reader.instance("explained", "A").get("state").asText()).isEqualTo("active");
        assertThat(reader.read("").get("writable").asBoolean()).isFalse();
        assertThat(writer.read("").get("writable").asBoolean()).isTrue();
    }

    @Test
    void withAManagementPortTheSamePathsOnTheMainPortBelongToTheBackends() {
        serve("manage", a);

        second.send(second.request("/manage/sessions/routes/manage").POST(BodyPublishers.ofString("key=k")));

        await().untilAsserted(() -> assertThat(a.wireMock().getAllServeEvents())
                .filteredOn(event -> event.getRequest().getUrl().endsWith("/routes/manage"))
                .extracting(event -> event.getRequest().getBodyAsString())
                .containsExactly("key=k"));
        assertThat(second.get("/manage/sessions/ui").body()).isEqualTo("A");
    }

    @Test
    void afterTheTtlIsShortenedADrainWaitsForAsLongAsRedisKeepsThePin() {
        serve("shortened", a);
        first.backendOf("/shortened/", "u1");
        serve("shortened", a, b);
        try {
            List.of(first, second).forEach(gateway -> gateway.refresh(YAML.replace("ttl: 40m", "ttl: 1s")));
            await().atMost(LONG).untilAsserted(() -> {
                JsonNode state = writer.read("/services/shortened");
                assertThat(state.at("/groups/0/ttlSeconds").asInt()).isOne();
                assertThat(state.at("/groups/0/pins").asInt()).isZero();
                assertThat(Operator.row(state, "A")
                                .get("secondsUntilLastPinExpires")
                                .asInt())
                        .isBetween(40 * 60, 45 * 60);
            });
        } finally {
            List.of(first, second).forEach(gateway -> gateway.refresh(YAML));
        }
    }

    @Test
    void aDrainReachesEveryGateway() {
        serve("drained", a, b);

        JsonNode drained = writer.drain("drained", "A", true);

        assertThat(drained.get("drainReaches").asText()).isEqualTo("every gateway");
        assertThat(second.backendsOf("/drained/", keys("user", 20)).values()).containsOnly("B");

        writer.drain("drained", "A", false);
        assertThat(second.backendsOf("/drained/", keys("later", 20)).values()).contains("A");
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
    void withoutRedisNothingIsSafeAndADrainIsLocalUntilRedisReturns() {
        serve("outage", a, b);
        serve("mixed", a, b);
        writer.drain("outage", "A", true);
        MeterRegistry meters = first.bean(MeterRegistry.class);
        redis.kill();
        try {
            await().atMost(LONG).until(() -> redisIs("down", writer));

            JsonNode local = writer.drainWithin("outage", "B", "1h");

            assertThat(local.get("state").asText()).isEqualTo("draining");
            assertThat(local.get("drainReaches").asText()).isEqualTo("this gateway");
            assertThat(local.get("notes").toString()).contains("has not reached every gateway");
            assertThat(local.has("pins")).isFalse();
            JsonNode unused = writer.drain("mixed", "A", true);
            assertThat(unused.get("safeToStop").asBoolean()).isFalse();
            assertThat(unused.get("waitingFor").toString()).contains("Redis does not answer");
            writer.drain("mixed", "A", false);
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
        JsonNode shared = sure(reader, "outage", "B", answer -> answer.has("deadline"));
        assertThat(shared.get("drainReaches").asText()).isEqualTo("every gateway");
        assertThat(shared.get("deadline"))
                .isEqualTo(writer.instance("outage", "B").get("deadline"));
        assertThat(redisIs("up", reader)).isTrue();
        assertThat(reader.instance("mixed", "A").get("state").asText()).isEqualTo("active");
    }

    /** The first such answer that every gateway has had a part in. */
    private static JsonNode sure(Operator operator, String service, String instance, Predicate<JsonNode> wanted) {
        return await().atMost(LONG)
                .pollDelay(Duration.ZERO)
                .until(
                        () -> operator.instance(service, instance),
                        answer -> answer.get("countsCover").asText().equals("every gateway") && wanted.test(answer));
    }

    @Test
    void sessionsThatAllUseTheOtherGatewayKeepAnInstanceUnsafeUntilItsDeadline() {
        serve("elsewhere", b);
        second.backendsOf("/elsewhere/", keys("user", 15));
        first.backendOf("/elsewhere/", keys("user", 15).get(0));
        serve("elsewhere", a, b);

        writer.drain("elsewhere", "B", true);

        for (Operator operator : List.of(writer, reader)) {
            JsonNode answer = sure(
                    operator, "elsewhere", "B", each -> each.get("waitingFor").size() == 1);
            assertThat(answer.get("safeToStop").asBoolean()).isFalse();
            assertThat(answer.get("safeToStopCovers").asText()).isEqualTo("every gateway");
            assertThat(answer.get("waitingFor").toString()).contains("It has " + answer.get("pins") + " pins");
            assertThat(answer.get("pins").asInt()).isEqualTo(15);
        }
        assertThat(writer.read("/services/elsewhere?remove=B").get("pinsBroken").asInt())
                .isEqualTo(15);

        JsonNode ending = writer.drainWithin("elsewhere", "B", "1ms");

        JsonNode safe = sure(
                reader, "elsewhere", "B", answer -> answer.get("safeToStop").asBoolean());
        assertThat(safe.get("deadline")).isEqualTo(ending.get("deadline"));
        assertThat(second.backendsOf("/elsewhere/", keys("user", 15)).values()).containsOnly("A");
    }

    @Test
    void thePageIsGreenOnlyOnceNoGatewayHasASessionAndWhileRedisAnswers() {
        serve("page", b);
        second.backendsOf("/page/", keys("user", 15));
        serve("page", a, b);
        try (Browser browser = Browser.start()) {
            browser.open(first.uri("/actuator/ring/ui#service=page"), 1200, false);
            browser.awaitText("#rows", "B");
            browser.click("#rows tr:last-child button");
            browser.awaitText("#drain", "Drain");
            browser.submit("#deadline", "1h");
            browser.awaitText("#verdict", "Not safe to stop", "It has 15 pins", "The drain reaches every gateway");

            browser.open(reader.client().uri(reader.base() + "/ui/#service=page"), 1200, false);
            browser.awaitText("#rows tr:first-child", "B", "draining", "ends in 5", "Not safe to stop");
            writer.drainWithin("page", "B", "1ms");
            sure(reader, "page", "B", answer -> answer.get("safeToStop").asBoolean());
            browser.comeBack();
            browser.awaitText("#rows button.good", "Safe to stop");
            assertThat(browser.errors()).isEmpty();

            String roster = "ring:v1:{ring:v1:drains}:gateways";
            redis.call("HSET", roster, "gateway dead", "1 9999999999999 0");
            try {
                browser.comeBack();
                browser.awaitText("#trouble", "Not every gateway reports");
                assertThat(browser.count("#rows button.good")).isZero();
            } finally {
                redis.call("HDEL", roster, "gateway dead");
            }

            redis.pause();
            try {
                await().atMost(LONG).until(() -> redisIs("down", reader));
                browser.comeBack();
                browser.awaitText("#trouble", "Redis is down");
                browser.submit("#remove", "B");
                browser.awaitText("#previewed", "Not known");
                browser.awaitText("#rows tr:first-child", "not known", "Not safe to stop");
                browser.screenshot("redis-down");
            } finally {
                redis.resume();
            }
        }
    }

    @Test
    void theOtherGatewaysOwnPinsOpenRequestsAndCookieSessionsCountToo() {
        serve("manage", b);
        serve("cookie", b);
        second.backendsOf("/manage/", keys("there", 4));
        first.backendsOf("/manage/", keys("here", 3));
        second.get("/cookie/");

        Visit open = Visit.of(second.bean(RouteRegistry.class).routes().get("manage"), null, null, null);
        open.next(null).join();

        JsonNode own =
                sure(writer, "manage", "B", answer -> answer.get("inFlight").asInt() == 1);
        open.end();
        assertThat(own.get("pins").asInt()).isEqualTo(7);
        assertThat(own.get("waitingFor").toString()).contains("1 request in flight");
        JsonNode cookies = sure(writer, "cookie", "B", answer -> true);
        assertThat(cookies.has("pins")).isFalse();
        assertThat(cookies.get("waitingFor").toString()).contains("It has a cookie session");
    }

    @Test
    void anUnusedInstanceIsNotSafeWhileAGatewayIsSilentOrDoesNotDrainIt() {
        serve("doubted", a, b);
        first.serve("doubted", a.instance("ring-id", "A", "ring-draining", "true"), b.instance("ring-id", "B"));
        assertThat(sure(writer, "doubted", "A", answer -> true)
                        .get("waitingFor")
                        .toString())
                .contains("It is not draining on ");
        writer.drain("doubted", "A", true);
        sure(writer, "doubted", "A", answer -> answer.get("safeToStop").asBoolean());

        String roster = "ring:v1:{ring:v1:drains}:gateways";
        redis.call("HSET", roster, "gateway dead", "1 9999999999999 0");
        JsonNode doubted = writer.instance("doubted", "A");
        redis.call("HDEL", roster, "gateway dead");

        assertThat(doubted.get("safeToStop").asBoolean()).isFalse();
        assertThat(doubted.get("waitingFor").toString()).contains("Gateway dead does not answer");
        assertThat(doubted.has("pins")).isFalse();
    }

    @Test
    void theRunbooksScriptNeedsOneGatewayOfThoseThatShareRedis() throws IOException {
        serve("scripted", a);
        second.backendOf("/scripted/", "u1");
        serve("scripted", a, b);

        try (DrainScript script = DrainScript.start(first, "scripted", "A", 1, 50)) {
            assertThat(script.result()).isEqualTo("0 A is safe to stop.\n");
        }

        assertThat(second.backendOf("/scripted/", "u1")).isEqualTo("B");
    }

    @Test
    void aGatewayThatSeesARegistrysDrainLaterTakesTheEarlierDeadline() {
        ServiceInstance[] list = {a.instance("ring-id", "A", "ring-draining", "true"), b.instance("ring-id", "B")};
        first.serve("timed", list);
        JsonNode deadline = writer.instance("timed", "A").get("deadline");

        second.serve("timed", list);

        assertThat(deadline).isNotNull();
        await().atMost(LONG)
                .until(() -> deadline.equals(reader.instance("timed", "A").get("deadline")));
    }

    @Test
    void aForgottenPinIsGoneFromEveryGateway() {
        serve("forgotten", a);
        second.backendOf("/forgotten/", "u1");
        serve("forgotten", a, b);
        writer.drain("forgotten", "A", true);

        assertThat(Operator.ok(writer.delete("/routes/forgotten?key=u1"))
                        .get("instance")
                        .asText())
                .isEqualTo("A");

        await().until(() -> second.backendOf("/forgotten/", "u1").equals("B"));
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
        serve("seated", a);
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
