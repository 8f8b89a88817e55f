package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.ring.gateway.Inside.on;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.client.WireMock;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.DarkPort;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/** Crashes, retries, ejection and deploys. */
class FailoverTest {

    static final String RETRY = "{ name: Retry, args: { retries: 3 } }";
    static final String YAML = "gateway.ring.refresh-interval: 1h\n"
            + "gateway.ring.services.statuses.ejection.statuses: [503]\n"
            + "gateway.ring.services.crowd.ejection.failures: off\n"
            + ROUTES
            + Stream.of(
                            "herd",
                            "body",
                            "once",
                            "blip",
                            "crowd",
                            "bare-kill",
                            "rolling",
                            "eject",
                            "statuses",
                            "cancel",
                            "timeout")
                    .map(name -> route(name, ring()))
                    .collect(Collectors.joining())
            + route("retry", ring("on-retry: next"), RETRY)
            + route("retry-first", RETRY, ring("on-retry: next"))
            + route("kill", ring(), RETRY)
            + route("patient", ring(), RETRY)
            + route("owner", ring("on-unavailable: reject"), RETRY)
            + route(
                    "breaker",
                    ring(),
                    "{ name: CircuitBreaker, args: { name: breaker, fallbackUri: 'forward:/spare' } }")
            + route("spare", ring())
            + """
              - { id: slow, uri: 'lb://slow', predicates: ['Path=/slow/**'], filters: ['Ring=header:X-User-Id'], metadata: { response-timeout: 1000 } }
              - { id: dark, uri: 'lb://timeout', predicates: ['Path=/dark/**'], filters: ['Ring=cookie:unused,header:X-Dark'], metadata: { connect-timeout: 300 } }
            resilience4j.timelimiter.instances.breaker.timeout-duration: 60s
            """;

    @AutoClose
    static final LiveBackend a = new LiveBackend("A");

    @AutoClose
    static final LiveBackend b = new LiveBackend("B");

    @AutoClose
    static final LiveBackend c = new LiveBackend("C");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of(YAML).clock(clock).unobserved().start();

    static final Inside inside = new Inside(gateway);

    @AfterEach
    void restore() {
        for (LiveBackend backend : List.of(a, b, c)) {
            backend.release();
            backend.restart();
        }
    }

    static Map<String, String> start(String service, int users) {
        gateway.serve(service, a.instance(), b.instance(), c.instance());
        return gateway.backendsOf("/" + service, keys("u", users));
    }

    /** The gateway's pool learns of a closed connection a moment later, and until then may send on it. */
    static void kill(LiveBackend backend) {
        backend.kill();
        gateway.serve("spare", backend.instance());
        await().until(() ->
                Client.inParallel(
                                8,
                                keys("probe", 16),
                                key -> gateway.get("/spare").statusCode())
                        .values()
                        .stream()
                        .allMatch(status -> status == 503));
    }

    @Test
    void concurrentRequestsOfADeadInstanceAllReachOneSuccessorAndStayThere() {
        String user = on("A", start("herd", 30)).get(0);
        kill(a);

        Map<String, String> answers =
                Client.inParallel(100, keys("request", 100), request -> gateway.backendOf("/herd", user));

        String successor = answers.get("request-0");
        assertThat(successor).isIn("B", "C");
        assertThat(answers.values()).containsOnly(successor);
        assertThat(inside.route("herd").moves(Reason.REFUSED)
                        + inside.route("herd").moves(Reason.EJECTED))
                .isEqualTo(1);
        a.restart();
        clock.advance(Duration.ofMinutes(1));
        assertThat(gateway.backendOf("/herd", user)).isEqualTo(successor);
        inside.awaitInFlight("herd", 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"POST", "PUT", "PATCH"})
    void aLargeBodyArrivesWholeAtTheNextInstance(String method) {
        gateway.serve("body", a.instance());
        gateway.backendOf("/body", method);
        gateway.serve("body", a.instance(), b.instance());
        kill(a);
        byte[] body = new byte[3 << 20];
        new Random(1).nextBytes(body);

        HttpResponse<String> response = gateway.send(
                gateway.request("/body/digest", USER, method).method(method, BodyPublishers.ofByteArray(body)));

        assertThat(response.body()).isEqualTo("B " + LiveBackend.digest(body));
    }

    @Test
    void aConnectThatTimesOutFailsOver() throws IOException {
        try (DarkPort dark = new DarkPort()) {
            gateway.serve("timeout", TestRegistry.instance(dark.port(), "weight", "1e9"), b.instance());

            assertThat(gateway.get("/dark", "X-Dark", "u").body()).isEqualTo("B");
            assertThat(inside.route("dark").decisions(Reason.REFUSED)).isEqualTo(1);
        }
    }

    @Test
    void aRequestThatMayHaveArrivedIsNotSentAgain() {
        Map<String, String> placed = start("once", 1);
        int before = a.requests.get() + b.requests.get() + c.requests.get();

        HttpResponse<String> response =
                gateway.send(gateway.request("/once/reset", USER, "u-0").POST(BodyPublishers.ofString("pay")));

        assertThat(response.statusCode()).isGreaterThanOrEqualTo(500);
        assertThat(a.requests.get() + b.requests.get() + c.requests.get()).isEqualTo(before + 1);
        assertThat(gateway.backendsOf("/once", placed.keySet())).isEqualTo(placed);
    }

    @ParameterizedTest
    @ValueSource(strings = {"retry", "retry-first"})
    void underNextEachRetryGoesToAnUntriedInstanceAndLeavesThePin(String route) {
        try (Backend x = new Backend("X");
                Backend y = new Backend("Y");
                Backend z = new Backend("Z")) {
            List<Backend> all = List.of(x, y, z);
            gateway.serve(route, x.instance(), y.instance(), z.instance());
            String pinned = gateway.backendOf("/" + route, "u");
            all.forEach(backend -> backend.wireMock()
                    .stubFor(WireMock.get("/" + route + "/fails").willReturn(WireMock.serverError())));

            assertThat(gateway.backendOf("/" + route + "/fails", "u")).isEqualTo("500");

            for (Backend backend : all) {
                // The fourth attempt has nobody left, and starts over.
                backend.wireMock()
                        .verify(
                                backend.name().equals(pinned) ? 2 : 1,
                                WireMock.getRequestedFor(WireMock.urlEqualTo("/" + route + "/fails")));
            }
            assertThat(gateway.backendOf("/" + route, "u")).isEqualTo(pinned);
            inside.awaitInFlight(route, 0);
        }
    }

    @Test
    void aCircuitBreakersFallbackStillWorks() {
        gateway.serve("breaker", a.instance(), b.instance());
        kill(a);
        kill(b);
        gateway.serve("spare", c.instance());

        assertThat(gateway.backendOf("/breaker", "u")).isEqualTo("C");
        inside.awaitInFlight("breaker", 0);
        inside.awaitInFlight("spare", 0);
    }

    @Test
    void rejectAnswers503AndKeepsThePin() {
        Map<String, String> placed = start("owner", 30);
        kill(a);

        for (String user : placed.keySet()) {
            HttpResponse<String> response = gateway.get("/owner/" + user, USER, user);
            if (placed.get(user).equals("A")) {
                assertThat(response.statusCode()).isEqualTo(503);
                assertThat(response.headers().firstValue("Retry-After")).hasValue("1");
                assertThat(response.body()).contains("unavailable").doesNotContain(user);
            } else {
                assertThat(response.body()).isEqualTo(placed.get(user));
            }
        }
        a.restart();
        clock.advance(Duration.ofMinutes(1));
        await().until(() -> gateway.backendsOf("/owner", placed.keySet()).equals(placed));
    }

    @Test
    void aGatewayThatReachesNobodyScattersNoSession() {
        Map<String, String> placed = start("blip", 60);
        List.of(a, b, c).forEach(FailoverTest::kill);

        assertThat(gateway.backendsOf("/blip", placed.keySet()).values()).containsOnly("503");

        restore();
        assertThat(gateway.backendsOf("/blip", placed.keySet())).isEqualTo(placed);
    }

    @Test
    void aRetryGoesOnAfterEveryInstanceHasRefused() {
        gateway.serve("patient", a.instance());
        kill(a);

        assertThat(gateway.backendOf("/patient", "u")).isEqualTo("503");
        assertThat(inside.route("patient").decisions(Reason.NO_INSTANCE)).isEqualTo(4);
    }

    @Test
    void attemptsAreBounded() {
        gateway.serve(
                "crowd",
                Stream.generate(() -> TestRegistry.instance(Programs.freePort()))
                        .limit(20)
                        .toArray(ServiceInstance[]::new));

        assertThat(gateway.backendOf("/crowd", "u")).isEqualTo("503");
        assertThat(Stream.of(Reason.values())
                        .mapToLong(inside.route("crowd")::decisions)
                        .sum())
                .isEqualTo(5);
    }

    @Test
    void anEjectionOutlivesRebuildsAndRefreshesAndEndsWithAnAnswer() {
        start("eject", 10);
        kill(a);
        assertThat(gateway.backendsOf("/eject", keys("after", 60)).values()).containsOnly("B", "C");
        await().until(() -> inside.state("eject", "A") == Member.State.EJECTED);

        gateway.serve("eject", a.instance(), b.instance(), c.instance("weight", "2"));
        gateway.refresh(YAML);
        assertThat(inside.state("eject", "A")).isEqualTo(Member.State.EJECTED);

        a.restart();
        await().until(() -> inside.state("eject", "A") == Member.State.ACTIVE);
        assertThat(gateway.backendsOf("/eject", keys("later", 60)).values()).contains("A");
        assertThat(inside.state("eject", "A")).isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void oneSlowPathEjectsNobody() {
        Map<String, String> placed = start("slow", 60);
        assertThat(Client.inParallel(60, placed.keySet(), user -> gateway.backendOf("/slow/hold", user))
                        .values())
                .containsOnly("504");
        assertThat(gateway.backendsOf("/slow", placed.keySet())).isEqualTo(placed);
    }

    @Test
    void aStatusEjectsOnlyWhereItIsListed() {
        try (Backend sick = new Backend("S")) {
            sick.wireMock().stubFor(WireMock.any(WireMock.anyUrl()).willReturn(WireMock.serviceUnavailable()));
            for (String service : List.of("statuses", "once")) {
                gateway.serve(service, sick.instance("ring-id", "S"), b.instance());
                keys("s", 60).forEach(user -> gateway.backendOf("/" + service, user));
            }
            assertThat(inside.state("statuses", "S")).isEqualTo(Member.State.EJECTED);
            assertThat(inside.state("once", "S")).isEqualTo(Member.State.ACTIVE);
        }
    }

    @Test
    void clientsThatGiveUpEjectNobody() throws IOException {
        Map<String, String> placed = start("cancel", 60);
        a.hangs = true;
        for (String user : on("A", placed)) {
            try (Socket impatient = gateway.open("/cancel", USER + ": " + user)) {
                inside.awaitInFlight("cancel", 1);
                assertThat(impatient.getInputStream().available()).isZero();
            }
            inside.awaitInFlight("cancel", 0);
        }
        a.hangs = false;
        assertThat(gateway.backendsOf("/cancel", placed.keySet())).isEqualTo(placed);
    }

    @ParameterizedTest
    @CsvSource({"kill, 10000, 0", "bare-kill, 3000, 8"})
    void killingOneOfFiveUnderLoadMovesOnlyItsSessions(String route, int requests, int mostFailures) {
        List<LiveBackend> fleet = LiveBackend.fleet("node", 5);
        try {
            gateway.serve(route, LiveBackend.instances(fleet));
            Map<String, String> placed = gateway.backendsOf("/" + route, keys("u", 500));

            Map<Integer, String> answers =
                    Client.inParallel(8, IntStream.range(0, requests).boxed().toList(), request -> {
                        if (request == requests / 3) {
                            fleet.get(0).kill();
                        }
                        return gateway.backendOf("/" + route, "u-" + request % 500);
                    });

            Map<String, Set<String>> standIns = new HashMap<>();
            answers.forEach((request, backend) -> {
                String user = "u-" + request % 500;
                if (!backend.equals(placed.get(user))) {
                    assertThat(placed.get(user))
                            .as("the instance of %s, whom %s answered", user, backend)
                            .isEqualTo("node-0");
                    if (backend.startsWith("node")) {
                        standIns.computeIfAbsent(user, each -> new HashSet<>()).add(backend);
                    }
                }
            });
            assertThat(standIns)
                    .isNotEmpty()
                    .allSatisfy((user, backends) -> assertThat(backends).hasSize(1));
            // Without Retry, what the eight callers had already sent to it is lost.
            List<String> failed = answers.values().stream()
                    .filter(answer -> !answer.startsWith("node"))
                    .toList();
            System.out.println(route + ": " + failed.size() + " of " + requests + " requests failed");
            assertThat(failed).hasSizeLessThanOrEqualTo(mostFailures);
        } finally {
            fleet.forEach(LiveBackend::close);
        }
    }

    @Test
    void aRollingReplacementWithDrainingBreaksNoSession() {
        List<LiveBackend> old = LiveBackend.fleet("old", 3);
        List<LiveBackend> fresh = LiveBackend.fleet("new", 3);
        try {
            List<LiveBackend> serving = new ArrayList<>(old);
            gateway.serve("rolling", LiveBackend.instances(serving));
            Map<String, String> live = new LinkedHashMap<>(gateway.backendsOf("/rolling", keys("u", Client.MANY)));

            for (int i = 0; i < old.size(); i++) {
                LiveBackend leaving = serving.remove(0);
                serving.add(fresh.get(i));
                gateway.serve(
                        "rolling",
                        Stream.concat(
                                        Stream.of(LiveBackend.instances(serving)),
                                        Stream.of(leaving.instance("ring-draining", "true")))
                                .toArray(ServiceInstance[]::new));

                // Its sessions run to their end, and new ones begin.
                List<String> ending = on(leaving.name, live);
                assertThat(gateway.backendsOf("/rolling", ending).values()).containsOnly(leaving.name);
                live.keySet().removeAll(new HashSet<>(ending));
                live.putAll(gateway.backendsOf("/rolling", keys("round" + i, 300)));
                assertThat(live).doesNotContainValue(leaving.name);

                leaving.kill();
                gateway.serve("rolling", LiveBackend.instances(serving));
            }

            assertThat(gateway.backendsOf("/rolling", live.keySet())).isEqualTo(live);
            assertThat(Stream.of(Reason.values())
                            .mapToLong(inside.route("rolling")::moves)
                            .sum())
                    .isZero();
        } finally {
            Stream.concat(old.stream(), fresh.stream()).forEach(LiveBackend::close);
        }
    }
}
