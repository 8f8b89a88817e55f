package dev.gatewaylb.ring.internal.actuate;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static dev.gatewaylb.ring.internal.actuate.Operator.JSON;
import static dev.gatewaylb.ring.internal.actuate.Operator.SECRET;
import static dev.gatewaylb.ring.internal.actuate.Operator.encode;
import static dev.gatewaylb.ring.internal.actuate.Operator.items;
import static dev.gatewaylb.ring.internal.actuate.Operator.row;
import static dev.gatewaylb.ring.internal.actuate.Operator.texts;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Visit;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;
import reactor.core.scheduler.Schedulers;

/** State, explain, preview and drain on one gateway. */
class EndpointTest {

    static final String YAML = """
            management:
              endpoints.web.exposure.include: ring, env
              endpoint: { ring.access: unrestricted, env.show-values: always }
            spring.jackson.property-naming-strategy: SNAKE_CASE
            spring.cloud.loadbalancer: { zone: eu, clients.zoned.configurations: zone-preference }
            innocent-name: %s
            gateway.ring:
              refresh-interval: 1h
              secrets: [ "${innocent-name}" ]
              linger: 0s
              services:
                script.linger: 90s
                lingering.linger: 2m
                nginx.placement: nginx
                twin-nginx.placement: nginx
                split: { drain-timeout: 10m, split: { shares: { v1: 60, v2: 20, v3: 10, bad: 10 }, recall: [ bad ] } }
            """.formatted(SECRET)
            + ROUTES
            + Stream.of(
                            "state",
                            "twin",
                            "twin-nginx",
                            "dry",
                            "hidden",
                            "pins",
                            "drain",
                            "lingering",
                            "last",
                            "bad",
                            "empty",
                            "zoned",
                            "split",
                            "deadline",
                            "script",
                            "forget")
                    .map(name -> route(name, ring()))
                    .collect(Collectors.joining())
            + route("memory", ring("sticky: memory"))
            + Stream.of("ring", "nginx", "none")
                    .map(name -> route(name, ring("sticky: none")))
                    .collect(Collectors.joining())
            + Stream.of("cookie", "cookie-drain", "cookie-key", "cookie-preview", "pasted")
                    .map(name -> route(name, ring("sticky: cookie")))
                    .collect(Collectors.joining())
            + route("rebalanced", ring("rebalance: 1m"))
            + route("pasted-id", "{ name: Ring, args: { learn: 'cookie:SID' } }")
            + route("pasted-key", "{ name: Ring, args: { key: 'header:User,cookie:uid' } }")
            + route("learn", "{ name: Ring, args: { learn: 'header:Session' } }");

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final Backend c = new Backend("C");

    static final TestClock clock = new TestClock();

    /** For each thread that began to walk a store's pins, whether it must not block. */
    static final Set<Boolean> walkers = ConcurrentHashMap.newKeySet();

    static volatile boolean watchingWalks;

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of(YAML).clock(new WatchingClock()).start();

    static final Operator operator = new Operator(gateway);

    /** A walk reads the clock first, to know which pins are live. */
    static final class WatchingClock extends Clock {
        @Override
        public Instant instant() {
            if (watchingWalks
                    && StackWalker.getInstance()
                            .walk(frames -> frames.anyMatch(
                                    frame -> frame.getClassName().equals(PinCounts.class.getName())))) {
                walkers.add(Schedulers.isInNonBlockingThread());
            }
            return clock.instant();
        }

        @Override
        public ZoneId getZone() {
            return clock.getZone();
        }

        @Override
        public Clock withZone(ZoneId zone) {
            return clock.withZone(zone);
        }
    }

    private static ServiceInstance named(Backend backend, String... metadata) {
        return backend.instance(Stream.concat(Stream.of("ring-id", backend.name()), Stream.of(metadata))
                .toArray(String[]::new));
    }

    private static void serveAll(String service) {
        gateway.serve(service, named(a), named(b), named(c));
    }

    @Test
    void stateShowsEachInstanceAndGroup() {
        gateway.serve("state", named(a), named(b, "weight", "3"), named(c, "ring-draining", "true"));
        Map<String, String> homes = gateway.backendsOf("/state/", keys("user", 40));
        clock.advance(Duration.ofSeconds(7));

        JsonNode state = operator.read("").get("services").get("state");

        assertThat(row(state, "A").get("address").asText()).isEqualTo(a.address());
        assertThat(row(state, "A").get("share").asDouble()).isCloseTo(0.25, within(0.02));
        assertThat(row(state, "B").get("share").asDouble()).isCloseTo(0.75, within(0.02));
        assertThat(row(state, "B").get("weight").asDouble()).isEqualTo(3);
        assertThat(row(state, "B").get("pins").asInt()).isEqualTo(Collections.frequency(homes.values(), "B"));
        assertThat(row(state, "C").get("state").asText()).isEqualTo("draining");
        assertThat(row(state, "C").get("share").asDouble()).isZero();
        assertThat(state.at("/groups/0/pins").asInt()).isEqualTo(40);
        assertThat(state.at("/registry/secondsSinceAnswer").asInt()).isEqualTo(7);
        assertThat(state.get("countsCover").asText()).isEqualTo("this gateway");
    }

    @Test
    void theFingerprintIsEqualExactlyForEqualRings() {
        serveAll("twin");
        String first = fingerprint("twin");
        assertThat(first).isEqualTo("030484be4298");

        gateway.serve("twin", named(a), named(b), named(c, "weight", "1.0001"));
        assertThat(fingerprint("twin")).isNotEqualTo(first);
        gateway.serve("twin", named(c), named(a), named(b));
        assertThat(fingerprint("twin")).isEqualTo(first);
        serveAll("twin-nginx");
        assertThat(fingerprint("twin-nginx")).isNotEqualTo(first);
    }

    private static String fingerprint(String service) {
        return operator.read("/services/" + service).get("fingerprint").asText();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "/services/bad", "/services/bad?remove=A", "/services/bad?instance=A"})
    void pinsAreCountedOffTheEventLoops(String path) {
        serveAll("bad");
        walkers.clear();
        watchingWalks = true;
        operator.read(path);
        watchingWalks = false;

        assertThat(walkers).containsExactly(false);
    }

    @ParameterizedTest
    @CsvSource({"none, ring", "memory, new", "cookie-key, new"})
    void explainNamesTheInstanceAndItsStandInsInOrder(String route, String reason) {
        serveAll(route);
        JsonNode explained = operator.explain(route, "ü+1 &");
        assertThat(explained.get("reason").asText()).isEqualTo(reason);
        explained = operator.explain(route, "u1");

        List<String> taken = new ArrayList<>();
        List<Backend> left = new ArrayList<>(List.of(a, b, c));
        while (!left.isEmpty()) {
            gateway.serve(route, left.stream().map(EndpointTest::named).toArray(ServiceInstance[]::new));
            taken.add(gateway.backendOf("/" + route + "/", "u1"));
            assertThat(left.removeIf(backend -> taken.contains(backend.name()))).isTrue();
        }
        assertThat(explained.get("instance").asText()).isEqualTo(taken.get(0));
        assertThat(texts(explained.get("next"))).isEqualTo(taken.subList(1, 3));
    }

    @Test
    void explainNeitherMakesNorRenewsNorMovesAPin() {
        gateway.serve("dry", named(a));
        operator.explain("dry", "u1");
        assertThat(operator.explain("dry", "u1").has("pin")).isFalse();

        gateway.backendOf("/dry/", "u1");
        clock.advance(Duration.ofMinutes(20));
        assertThat(operator.explain("dry", "u1").get("reason").asText()).isEqualTo("pinned");

        gateway.serve("dry", named(b));
        operator.explain("dry", "u1");
        JsonNode lost = operator.explain("dry", "u1");
        assertThat(lost.get("reason").asText()).isEqualTo("gone");
        assertThat(lost.get("instance").asText()).isEqualTo("B");
        assertThat(lost.at("/pin/instance").asText()).isEqualTo("A");

        clock.advance(Duration.ofSeconds(lost.at("/pin/secondsUntilExpiry").asLong()));
        assertThat(lost.at("/pin/secondsUntilExpiry").asLong()).isLessThan(14 * 60);
        assertThat(operator.explain("dry", "u1").get("reason").asText()).isEqualTo("new");
        assertThat(operator.read("/services/dry").at("/routes/0/sessionsMoved").asInt())
                .isZero();
    }

    @Test
    void explainOpensACookie() {
        gateway.serve("cookie", named(a));
        String pair = gateway.get("/cookie/")
                .headers()
                .firstValue("Set-Cookie")
                .orElseThrow()
                .split(";", -1)[0];
        String value = pair.substring(pair.indexOf('=') + 1);
        gateway.serve("cookie", named(a, "weight", "0"), named(b));

        for (String query : List.of("cookie=" + encode(value), "cookie=" + encode(pair), "key=" + encode(value))) {
            JsonNode explained = operator.read("/routes/cookie?" + query);
            assertThat(explained.get("instance").asText()).isEqualTo("A");
            assertThat(explained.get("reason").asText()).isEqualTo("pinned");
        }
        JsonNode cut = operator.read("/routes/cookie", "Ring-Cookie", value.substring(3));
        assertThat(cut.get("reason").asText()).isEqualTo("new");
        assertThat(cut.get("notes").toString()).contains("expired, changed");
    }

    @Test
    void explainTakesTheKeyForALearnedId() {
        a.wireMock().stubFor(get("/learn/login").willReturn(ok("A").withHeader("Session", "s1")));
        gateway.serve("learn", named(a));
        gateway.get("/learn/login");
        gateway.serve("learn", named(a, "weight", "0"), named(b));

        assertThat(operator.explain("learn", "s1").get("instance").asText()).isEqualTo("A");
        JsonNode madeUp = operator.explain("learn", "s2");
        assertThat(madeUp.get("reason").asText()).isEqualTo("ring");
        assertThat(madeUp.get("instance").asText())
                .isEqualTo(gateway.get("/learn/", "Session", "s2").body());
    }

    @Test
    void explainAndSharesFollowTheApplicationsSuppliers() {
        gateway.serve("zoned", named(a, "zone", "us"));
        gateway.backendOf("/zoned/", "u1");
        gateway.serve("zoned", named(a, "zone", "us"), named(b, "zone", "eu"), named(c, "zone", "us"));

        JsonNode explained = operator.explain("zoned", "u1");

        assertThat(explained.get("reason").asText()).isEqualTo("filtered");
        assertThat(explained.get("instance").asText())
                .isEqualTo(gateway.backendOf("/zoned/", "u1"))
                .isEqualTo("B");
        assertThat(row(operator.read("/services/zoned"), "B").get("share").asDouble())
                .isEqualTo(1);
        // The suppliers turn to the other zone once this one is empty, which no preview can ask them.
        JsonNode preview = operator.read("/services/zoned?remove=B");
        assertThat(preview.get("keysMoved").asDouble()).isEqualTo(1);
        assertThat(preview.get("notes").toString()).contains("may allow other instances");
    }

    @Test
    void explainSaysWhenNobodyCanServe() {
        JsonNode explained = operator.explain("empty", "u1");

        assertThat(explained.get("reason").asText()).isEqualTo("no-instance");
        assertThat(explained.has("instance")).isFalse();
        assertThat(operator.read("/services/empty?add=A").get("keysMoved").asDouble())
                .isEqualTo(1);
    }

    @Test
    void theKeyMayComeInAHeaderOrABodyAndReachesNoLog() {
        serveAll("hidden");
        String key = "secret-user";
        try (Output output = new Output()) {
            gateway.backendOf("/hidden/", key);
            List<HttpResponse<String>> answers = List.of(
                    operator.get("/routes/hidden", "Ring-Key", key),
                    operator.post("/routes/hidden", JSON, "{\"key\": \" " + key + "\"}"),
                    operator.post("/routes/hidden", "application/x-www-form-urlencoded", "key=secret%2Duser"));
            HttpResponse<String> broken = operator.post("/routes/hidden", JSON, "{\"key\": " + key);

            assertThat(answers).allSatisfy(answer -> {
                assertThat(Operator.ok(answer).get("reason").asText()).isEqualTo("pinned");
                assertThat(answer.body()).doesNotContain("secret");
            });
            assertThat(broken.statusCode()).isEqualTo(400);
            assertThat(broken.body()).contains("not valid JSON").doesNotContain("secret");
            assertThat(output.text()).doesNotContain("secret");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "ring, add=N, N, 1",
        "ring, add=N&weight=2.5, N, 2.5",
        "ring, add=P&weight=4, P, 4",
        "ring, remove=Q, Q, 0",
        "ring, remove=Draining, Draining, 0",
        "nginx, add=N&weight=2, N, 2",
        "nginx, remove=Q, Q, 0",
        "nginx, remove=Down, Down, 0"
    })
    void aPreviewMatchesWhatThenHappens(String service, String change, String instance, String weight) {
        List<ServiceInstance> list = new ArrayList<>(List.of(
                TestRegistry.instance(1, "ring-id", "P"),
                TestRegistry.instance(2, "ring-id", "Q", "weight", "2"),
                TestRegistry.instance(3, "ring-id", "Draining", "ring-draining", "true"),
                TestRegistry.instance(4, "ring-id", "Down")));
        gateway.serve(service, list.toArray(ServiceInstance[]::new));
        Service live = gateway.bean(RouteRegistry.class).services().get(service);
        Member down = live.members().find("Down", clock.millis());
        down.healthChecked(false);
        List<String> before = owners(service);

        JsonNode preview = operator.read("/services/" + service + "?" + change);

        list.removeIf(each -> each.getMetadata().get("ring-id").equals(instance));
        if (!weight.equals("0")) {
            list.add(TestRegistry.instance(1, "ring-id", instance, "weight", weight));
        }
        gateway.serve(service, list.toArray(ServiceInstance[]::new));
        List<String> after = owners(service);
        double moved = 0;
        for (int i = 0; i < before.size(); i++) {
            moved += before.get(i).equals(after.get(i)) ? 0 : 1.0 / before.size();
        }
        assertThat(preview.get("keysMoved").asDouble()).isCloseTo(moved, within(moved == 0 ? 0 : 0.01));
        assertThat(preview.get("fingerprint").asText()).isEqualTo(fingerprint(service));
        assertThat(items(preview.get("instances"))).allSatisfy(row -> {
            String id = row.get("instance").asText();
            assertThat(row.get("shareBefore").asDouble()).isCloseTo(share(before, id), within(0.01));
            assertThat(row.get("shareAfter").asDouble()).isCloseTo(share(after, id), within(0.01));
        });
    }

    /** The route's real decisions, for more keys than HTTP would carry in a test's time. */
    private static List<String> owners(String route) {
        Route ring = gateway.bean(RouteRegistry.class).routes().get(route);
        return keys("user", 30_000).stream()
                .map(key -> {
                    Visit visit = Visit.of(ring, key, null, null);
                    String owner = visit.next(null).join().member().id();
                    visit.answered().join();
                    visit.end();
                    return owner;
                })
                .toList();
    }

    private static double share(List<String> owners, String instance) {
        return (double) Collections.frequency(owners, instance) / owners.size();
    }

    @Test
    void aPreviewCountsExactlyThePinsThatThenBreak() {
        gateway.serve("pins", named(a), named(b));
        Map<String, String> before = gateway.backendsOf("/pins/", keys("user", 60));
        assertThat(operator.read("/services/pins?add=C&remove=")
                        .get("pinsBroken")
                        .asInt())
                .isZero();
        serveAll("pins");

        JsonNode preview = operator.read("/services/pins?remove=" + b.address());
        assertThat(operator.read("/services/pins?weight=2&add=" + b.address()).get("instances"))
                .isEqualTo(operator.read("/services/pins?weight=2&add=B").get("instances"))
                .hasSize(3);

        gateway.serve("pins", named(a), named(c));
        Map<String, String> after = gateway.backendsOf("/pins/", before.keySet());
        assertThat(preview.get("pinsBroken").asLong())
                .isPositive()
                .isEqualTo(before.keySet().stream()
                        .filter(user -> !before.get(user).equals(after.get(user)))
                        .count());
        assertThat(operator.read("/services/pins?remove=A,C").get("pinsBroken").asInt())
                .isEqualTo(60);
    }

    @Test
    void aDrainKeepsPinsAndSaysWhenItIsSafeToStop() {
        gateway.serve("drain", named(a));
        gateway.backendsOf("/drain/", keys("old", 10));
        gateway.serve("drain", named(a), named(b));
        assertThat(operator.instance("drain", "B").get("waitingFor").toString()).contains("not draining");

        JsonNode drained = operator.drain("drain", "A", true);

        assertThat(drained.get("state").asText()).isEqualTo("draining");
        assertThat(drained.get("drainReaches").asText()).isEqualTo("this gateway");
        assertThat(drained.get("notes").toString()).contains("This drain is local");
        assertThat(drained.get("pins").asInt()).isEqualTo(10);
        serveAll("drain");
        assertThat(gateway.backendsOf("/drain/", keys("old", 10)).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/drain/", keys("new", 20)).values()).containsOnly("B", "C");

        clock.advance(
                Duration.ofSeconds(drained.get("secondsUntilLastPinExpires").asLong() - 1));
        assertThat(operator.instance("drain", "A").get("safeToStop").asBoolean())
                .isFalse();
        clock.advance(Duration.ofSeconds(1));
        await().until(() -> operator.instance("drain", "A").get("safeToStop").asBoolean());

        assertThat(operator.drain("drain", "A", false).get("state").asText()).isEqualTo("active");
        assertThat(gateway.backendsOf("/drain/", keys("later", 20)).values()).contains("A");
    }

    @Test
    void theLastInstanceOrOneWithAnOpenRequestIsNotSafeToStop() {
        gateway.serve("last", named(a));
        assertThat(operator.drain("last", "A", true).get("waitingFor").toString())
                .contains("No other instance");

        Visit open = Visit.of(gateway.bean(RouteRegistry.class).routes().get("last"), null, null, null);
        assertThat(open.next(null).join().member().id()).isEqualTo("A");
        gateway.serve("last", named(a), named(b));
        assertThat(texts(operator.instance("last", "A").get("waitingFor")))
                .containsExactly("It has 1 request in flight.");

        open.end();
        assertThat(operator.instance("last", "A").get("safeToStop").asBoolean()).isTrue();
    }

    @Test
    void aLingeringInstanceIsShownWithItsPins() {
        gateway.serve("lingering", named(a, "zone", "eu", "user.password", "hunter2", "url", "http://u:hunter2@h/"));
        gateway.backendOf("/lingering/", "u1");
        gateway.serve("lingering", named(b));

        JsonNode row = row(operator.read("/services/lingering"), "A");
        assertThat(row.get("state").asText()).isEqualTo("lingering");
        assertThat(row.get("safeToStop").asBoolean()).isFalse();
        assertThat(operator.instance("lingering", "A").get("metadata").toString())
                .contains("eu")
                .doesNotContain("hunter2");
        JsonNode preview = operator.read("/services/lingering?remove=A");
        assertThat(preview.get("pinsBroken").asInt()).isEqualTo(1);
        assertThat(preview.get("keysMoved").asDouble()).isZero();
    }

    @Test
    void cookieSessionsShowAsTheTimeSinceTheLast() {
        gateway.serve("cookie-drain", named(a));
        assertThat(Client.answer(gateway.get("/cookie-drain/"))).isEqualTo("A");
        gateway.serve("cookie-drain", named(a), named(b));
        clock.advance(Duration.ofMinutes(5));

        JsonNode drained = operator.drain("cookie-drain", "A", true);

        assertThat(drained.get("secondsSinceLastCookie").asInt()).isEqualTo(300);
        assertThat(drained.get("waitingFor").toString()).contains("cookie session");
        assertThat(drained.get("notes").toString()).contains("cannot be counted");
        clock.advance(Duration.ofMinutes(29));
        assertThat(operator.instance("cookie-drain", "A").get("safeToStop").asBoolean())
                .isTrue();
    }

    @Test
    void aPreviewDoesNotClaimToCountCookieSessions() {
        gateway.serve("cookie-preview", named(a), named(b));
        gateway.backendsOf("/cookie-preview/", keys("user", 10));

        JsonNode preview = operator.read("/services/cookie-preview?remove=A");

        assertThat(preview.has("pinsBroken")).isFalse();
        assertThat(preview.get("notes").toString()).contains("cannot be counted");
        assertThat(row(operator.read("/services/cookie-preview"), "A").has("pins"))
                .isFalse();
    }

    @Test
    void aPreviewDoesNotClaimThatPinsStayWhereTheyAreRebalanced() {
        gateway.serve("rebalanced", named(a));
        Map<String, String> before = gateway.backendsOf("/rebalanced/", keys("user", 20));

        JsonNode preview = operator.read("/services/rebalanced?add=B");

        assertThat(preview.has("pinsBroken")).isFalse();
        assertThat(preview.get("notes").toString()).contains("rebalance");
        gateway.serve("rebalanced", named(a), named(b));
        clock.advance(Duration.ofSeconds(61));
        Map<String, String> explained = before.keySet().stream()
                .collect(Collectors.toMap(
                        user -> user,
                        user -> operator.explain("rebalanced", user)
                                .get("instance")
                                .asText()));
        assertThat(gateway.backendsOf("/rebalanced/", before.keySet()))
                .isEqualTo(explained)
                .containsValue("B");
    }

    @Test
    void explainFindsTheSessionInAWholeCookieHeader() {
        a.wireMock().stubFor(get("/pasted-id/").willReturn(ok("A").withHeader("Set-Cookie", "SID=s1")));
        for (String route : List.of("pasted", "pasted-id", "pasted-key")) {
            gateway.serve(route, named(a));
            String pair = gateway.get("/" + route + "/", "Cookie", "uid=u1")
                    .headers()
                    .firstValue("Set-Cookie")
                    .orElse("uid=u1")
                    .split(";", -1)[0];
            gateway.serve(route, named(a, "weight", "0"), named(b));

            for (String pasted : List.of("Cookie: theme=dark; " + pair + "; z=1", pair + "; z=1", pair)) {
                for (String parameter : List.of("key", "cookie")) {
                    JsonNode explained = operator.read("/routes/" + route + "?" + parameter + "=" + encode(pasted));
                    assertThat(explained.get("reason").asText())
                            .as(route + " " + pasted)
                            .isEqualTo("pinned");
                }
            }
        }
    }

    @Test
    void aForgottenKeyIsPlacedAnewAndReachesNoLog() {
        gateway.serve("forget", named(a));
        gateway.backendsOf("/forget/", List.of("secret-1", "secret-2", "kept"));
        gateway.serve("forget", named(a, "weight", "0"), named(b));

        try (Output output = new Output()) {
            assertThat(List.of(
                            operator.delete("/routes/forget?key=secret-1"),
                            operator.delete("/routes/forget", "Ring-Key", "secret-2")))
                    .allSatisfy(answer -> assertThat(answer.body())
                            .contains("\"forgotten\":true", "\"instance\":\"A\"")
                            .doesNotContain("secret"));
            assertThat(operator.delete("/routes/forget?key=secret-1").body()).contains("\"forgotten\":false");
            assertThat(output.text()).doesNotContain("secret");
        }

        assertThat(gateway.backendsOf("/forget/", List.of("secret-1", "secret-2", "kept")))
                .isEqualTo(Map.of("secret-1", "B", "secret-2", "B", "kept", "A"));
        assertThat(operator.delete("/routes/forget").body()).contains("400", "Give the session's 'key'");
        assertThat(operator.delete("/routes/cookie?key=k").body()).contains("400", "the client carries its pin");
        assertThat(operator.delete("/routes/none?key=k").body()).contains("400", "nothing is pinned");
        assertThat(operator.delete("/services/forget?key=k").statusCode()).isEqualTo(404);
    }

    @Test
    void pastItsDeadlineAnInstanceIsSafeWhateverItsPinsUnlessThereIsNowhereElse() {
        gateway.serve("deadline", named(a));
        gateway.backendOf("/deadline/", "u1");
        String deadline = clock.instant().plusSeconds(600).toString();

        assertThat(operator.drainWithin("deadline", "A", "10m").get("deadline").asText())
                .isEqualTo(deadline);
        clock.advance(Duration.ofMinutes(4));
        JsonNode repeated = operator.drain("deadline", "A", true);
        assertThat(repeated.get("secondsUntilDeadline").asInt()).isEqualTo(360);
        assertThat(repeated.get("safeToStopCovers").asText()).isEqualTo("this gateway");
        clock.advance(Duration.ofMinutes(6));
        assertThat(operator.instance("deadline", "A").get("waitingFor").toString())
                .contains("No other instance");

        gateway.serve("deadline", named(a), named(b));
        JsonNode row = row(operator.read("/services/deadline"), "A");
        assertThat(row.get("safeToStop").asBoolean()).isTrue();
        assertThat(row.get("pins").asInt()).isEqualTo(1);
        assertThat(operator.explain("deadline", "u1").get("reason").asText()).isEqualTo("drained");
        assertThat(operator.drain("deadline", "A", false).has("deadline")).isFalse();
    }

    @Test
    void stateAndPreviewFollowASplit() {
        gateway.serve("split", named(c, "version", "old"));
        gateway.backendsOf("/split/", keys("user", 5));
        String whole = fingerprint("split");
        gateway.serve("split", named(c, "version", "v1"));
        assertThat(fingerprint("split")).isNotEqualTo(whole);
        List<ServiceInstance> list = new ArrayList<>(List.of(
                named(a, "version", "v1"),
                named(b, "version", "v2"),
                named(c, "version", "old"),
                TestRegistry.instance(1, "ring-id", "R", "version", "bad")));
        gateway.serve("split", list.toArray(ServiceInstance[]::new));

        JsonNode state = operator.read("/services/split");
        assertThat(state.get("versions").toString().replace("\"", ""))
                .isEqualTo(
                        "[{version:bad,share:0.1,shareNow:0.0,recalled:true,matchOnly:false,instances:1,pins:0,pinsAtLeast:0},"
                                + "{version:old,shareNow:0.0,recalled:false,matchOnly:false,instances:1,pins:5,pinsAtLeast:5},"
                                + "{version:v1,share:0.6,shareNow:0.75,recalled:false,matchOnly:false,instances:1,pins:0,pinsAtLeast:0},"
                                + "{version:v2,share:0.2,shareNow:0.25,recalled:false,matchOnly:false,instances:1,pins:0,pinsAtLeast:0},"
                                + "{version:v3,share:0.1,shareNow:0.0,recalled:false,matchOnly:false,instances:0,pins:0,pinsAtLeast:0}]");
        assertThat(row(state, "B").get("share").asDouble()).isCloseTo(0.25, within(0.01));
        assertThat(row(state, "C").toString())
                .contains(
                        "\"version\":\"old\"",
                        "\"drainedBy\":\"split\"",
                        "\"secondsUntilDeadline\":600",
                        "\"safeToStop\":false");
        assertThat(row(state, "R").get("safeToStop").asBoolean()).isTrue();
        assertThat(operator.read("/services/state").get("versions")).isEmpty();

        assertThat(operator.read("/services/split?add=N").get("notes").toString())
                .contains("'version'");
        JsonNode preview = operator.read("/services/split?add=N&version=v3");
        list.add(TestRegistry.instance(2, "ring-id", "N", "version", "v3"));
        gateway.serve("split", list.toArray(ServiceInstance[]::new));
        assertThat(preview.get("keysMoved").asDouble()).isCloseTo(1.0 / 9, within(0.01));
        assertThat(preview.get("fingerprint").asText()).isEqualTo(fingerprint("split"));

        operator.drain("split", "A", true);
        assertThat(operator.read("/services/split").get("versions").findValuesAsText("shareNow"))
                .containsExactly("0.0", "0.0", "0.0", "0.666667", "0.333333");
    }

    @Test
    void theRunbooksScriptEndsWhateverHappens() throws IOException {
        gateway.serve("script", named(a));
        gateway.backendOf("/script/", "u1");
        serveAll("script");

        try (DrainScript script = DrainScript.start(gateway, "script", "A", 1, 0)) {
            assertThat(script.result()).startsWith("1 A is not safe to stop").contains("It has 1 pin");
        }
        try (DrainScript script = DrainScript.start(gateway, "script", "A", 600, 0)) {
            awaitDeadlineIn(600);
            clock.advance(Duration.ofMinutes(10));
            assertThat(script.result()).startsWith("0 A is safe to stop, as far as the gateways that were asked know");
        }
        try (DrainScript script = DrainScript.start(gateway, "script", "A", 300, 0)) {
            awaitDeadlineIn(300);
            gateway.serve("script", named(b));
            clock.advance(Duration.ofMinutes(4));
            assertThat(operator.instance("script", "A").get("safeToStop").asBoolean())
                    .isFalse();
            assertThat(gateway.backendOf("/script/", "u1")).isEqualTo("A");
            clock.advance(Duration.ofMinutes(1));
            assertThat(script.result()).startsWith("0 A is safe to stop, as it has left the registry");
        }
        try (DrainScript script = DrainScript.start(gateway, "script", "mis\"typed", 300, 0)) {
            assertThat(script.result()).startsWith("2 ").contains("Unknown instance");
        }
    }

    private static void awaitDeadlineIn(int seconds) {
        await().until(() ->
                operator.instance("script", "A").get("secondsUntilDeadline").asInt() == seconds);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /routes/nope?key=k              |                                    | 404 | Unknown route 'nope'
            /routes/nope                    | {"key": "k"}                       | 404 | Unknown route 'nope'
            /services/nope                  |                                    | 404 | Unknown service 'nope'
            /services/nope                  | {"instance": "A", "drain": true}   | 404 | Unknown service 'nope'
            /services/bad?remove=Z          |                                    | 404 | Unknown instance 'Z'. Known: A, B, C.
            /services/bad?instance=Z        |                                    | 404 | Unknown instance 'Z'
            /services/bad                   | {"instance": "Z", "drain": true}   | 404 | Unknown instance 'Z'
            /things/bad                     |                                    | 404 | Unknown path 'things'
            /ui.html                        |                                    | 404 | Unknown path 'ui.html'
            /routes/bad                     |                                    | 400 | Give the session's 'key'
            /routes/bad?key=%20             |                                    | 400 | Give the session's 'key'
            /routes/bad?key=a&key=b         |                                    | 400 | takes one value
            /routes/bad?key=a               | {"key": "b"}                       | 400 | takes one value
            /routes/bad                     | {"key": ["a"]}                     | 400 | must be strings
            /routes/bad?cookie=c            |                                    | 400 | sticky: cookie
            /services/bad?add=N&weight=0    |                                    | 400 | above 0
            /services/bad?add=N&weight=NaN  |                                    | 400 | above 0
            /services/bad?weight=2          |                                    | 400 | there are none
            /services/bad?add=A&remove=A    |                                    | 400 | both in
            /services/bad?add=N&instance=A  |                                    | 400 | not both
            /services/nginx?add=N&weight=1e5|                                    | 400 | at most
            /services/bad                   | {"instance": "A"}                  | 400 | or false to undrain
            /services/bad                   | {"instance": "A", "drain": "soon"} | 400 | or false to undrain
            /services/bad | {"instance": "A", "drain": true, "dedline": "1m"}     | 400 | Unknown field 'dedline'
            /services/bad | {"instance": "A", "drain": true, "a\\"b": 1}          | 400 | Unknown field 'a?b'
            /services/bad | {"instance": "A", "drain": true, "deadline": 10}      | 400 | with its unit
            /services/bad | {"instance": "A", "drain": true, "deadline": ""}      | 400 | with its unit
            /services/bad | {"instance": "A", "drain": true, "deadline": "-1m"}   | 400 | above zero
            /services/bad | {"instance": "A", "drain": true, "deadline": ["1m"]}  | 400 | one plain value
            /services/bad | {"instance": "A", "drain": false, "deadline": "1m"}   | 400 | An undrain has no
            /services/bad?add=N&version=v2  |                                    | 400 | has no split
            /services/split?version=v2      |                                    | 400 | there are none
            /routes/bad                     | {"key": "Cookie: a=1"}             | 400 | reads no cookie
            /routes/pasted-id               | {"key": "a=1; b=2"}                | 400 | are SID
            /services/bad                   | {"drain": true}                    | 400 | or false to undrain
            """)
    void aBadRequestIsToldWhatIsWrong(String path, String body, int status, String message) {
        serveAll("bad");

        HttpResponse<String> response = body == null ? operator.get(path) : operator.post(path, JSON, body);

        assertThat(response.statusCode()).isEqualTo(status);
        assertThat(Operator.json(response).get("message").asText()).contains(message);
    }

    @Test
    void aBodyPastTheLimitsOrNotJsonIsRefused() {
        serveAll("bad");
        assertThat(operator.post("/routes/bad", JSON, "key=" + "k".repeat(16_384))
                        .statusCode())
                .isEqualTo(200);
        assertThat(operator.post("/routes/bad", JSON, "key=" + "k".repeat(16_385))
                        .body())
                .contains("400", "16384 bytes");
        assertThat(operator.post("/routes/bad", JSON, "key=" + "k".repeat(131_100))
                        .body())
                .contains("400", "body is longer");
        assertThat(operator.post("/services/bad", JSON, "{").statusCode()).isEqualTo(400);
    }

    @Test
    void theEnvironmentShowsNoSecretEvenWhenItShowsValues() {
        assertThat(gateway.get("/actuator/env").body())
                .contains("SNAKE_CASE", "innocent-name", "gateway.ring.secrets[0]")
                .doesNotContain(SECRET.substring(0, 12));
    }
}
