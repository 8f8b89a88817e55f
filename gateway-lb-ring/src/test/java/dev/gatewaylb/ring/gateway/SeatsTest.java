package dev.gatewaylb.ring.gateway;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathMatching;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/** {@code least-sessions} and {@code max-sessions}, on two gateways that share their pins. Each test has a service of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SeatsTest {

    private static final String SECRET = "gateway.ring.secrets: AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=\n";

    private static final String SETTINGS = SECRET + """
        management.endpoints.web.exposure.include: ring, prometheus
        gateway.ring.redis.timeout: 5s
        gateway.ring.services:
          least: { placement: least-sessions }
          weighted: { placement: leastSessions, split.shares: { v1: 1 } }
          shunned: { placement: LEAST_SESSIONS }
          limited: { max-sessions: 5 }
          learned: { max-sessions: 5 }
          moving: { max-sessions: 5, linger: off }
          race-peers: { max-sessions: 20 }
          race-redis: { max-sessions: 20 }
          room: { max-sessions: 1 }
        """;

    @AutoClose
    final RedisServer redis = RedisServer.start();

    final int[] peerPorts = {Programs.freePort(), Programs.freePort()};

    @AutoClose
    final TestGateway one = start(0);

    @AutoClose
    final TestGateway two = start(1);

    final List<SessionBackend> backends = new ArrayList<>();

    TestGateway start(int number) {
        String routes = Stream.of(
                        "least", "weighted", "shunned", "limited", "moving", "race-peers", "refusing", "crowd", "room")
                .map(name -> route(name, ring("sticky: peers")))
                .collect(Collectors.joining());
        return TestGateway.of(SETTINGS
                        + ROUTES
                        + routes
                        + route("race-redis", ring("sticky: redis"))
                        + route("learned", "{ name: Ring, args: { learn: 'cookie:SID', sticky: memory } }"))
                .properties(redis.properties())
                .properties(
                        "gateway.ring.peers.port=" + peerPorts[number],
                        "gateway.ring.peers.addresses=127.0.0.1:" + peerPorts[1 - number])
                .start();
    }

    @BeforeAll
    void theGatewaysHaveMet() {
        await().atMost(Duration.ofSeconds(60))
                .until(() -> Stream.of(one, two)
                        .allMatch(gateway -> gateway.bean(RouteRegistry.class).groups().stream()
                                .allMatch(group -> group.store().isInStep())));
    }

    @AfterEach
    void closeBackends() {
        backends.forEach(SessionBackend::close);
        backends.clear();
    }

    ServiceInstance backend(String name, String... metadata) {
        backends.add(new SessionBackend(name));
        return backends.get(backends.size() - 1)
                .instance(Stream.concat(Stream.of("ring-id", name), Stream.of(metadata))
                        .toArray(String[]::new));
    }

    void serve(String service, ServiceInstance... instances) {
        List.of(one, two).forEach(gateway -> gateway.serve(service, instances));
    }

    List<Integer> sessions() {
        return backends.stream().map(SessionBackend::sessions).toList();
    }

    /** The second gateway has heard of every session that the first has begun. */
    void awaitShared(String service, int pins) {
        await().until(() -> two.bean(RouteRegistry.class)
                        .routes()
                        .get(service)
                        .group()
                        .store()
                        .size()
                == pins);
    }

    @Test
    void aNewInstanceFillsAtOnceAndNoSessionMoves() {
        ServiceInstance[] three = {backend("A"), backend("B"), backend("C")};
        serve("least", three);
        List<User> earlier = User.many("earlier", 90);
        earlier.forEach(user -> user.visit(one, "/least"));
        awaitShared("least", 90);

        serve("least", three[0], three[1], three[2], backend("D"));
        User.many("later", 30).forEach(user -> user.visit(two, "/least"));
        earlier.forEach(user -> user.visit(two, "/least"));

        assertThat(sessions()).containsExactly(30, 30, 30, 30);
    }

    @Test
    void weightsDrainsAndVersionsCount() {
        serve(
                "weighted",
                backend("A", "version", "v1", "weight", "3"),
                backend("B", "version", "v1"),
                backend("C", "version", "v1", "ring-draining", "true"),
                backend("D", "version", "v0"));

        User.many("user", 40).forEach(user -> user.visit(one, "/weighted"));

        assertThat(sessions()).containsExactly(30, 10, 0, 0);
    }

    @Test
    void anInstanceThatRefusesEverySessionDoesNotAttractThem() {
        serve("shunned", backend("A"), backend("B"), backend("C"), backend("D"));
        backends.get(0).seat(0, 429);

        assertThat(User.many("user", 80))
                .map(user -> user.visit(one, "/shunned"))
                .filteredOn("429"::equals)
                .hasSizeBetween(1, 35);
    }

    @Test
    void aFullServiceTurnsAwayOnlyNewSessionsAndShowsItsSeats() {
        ServiceInstance spare = backend("spare", "ring-draining", "true");
        serve("limited", backend("A"), backend("B", "ring-max-sessions", "2"), spare);
        List<User> users = User.many("user", 30);
        Map<User, String> answers = Client.inParallel(16, users, user -> user.visit(one, "/limited"));

        assertThat(sessions()).containsExactly(0, 5, 2);
        HttpResponse<String> refused = two.get("/limited", Client.USER, "late");
        assertThat(refused.statusCode()).isEqualTo(503);
        assertThat(refused.headers().firstValue("Retry-After")).isPresent();
        answers.forEach(
                (user, answer) -> assertThat(user.visit(two, "/limited")).isEqualTo(answer));

        assertThat(one.get("/actuator/ring/services/limited").body())
                .contains("\"sessions\":5,\"maxSessions\":5", "\"sessions\":2,\"maxSessions\":2");
        assertThat(one.get("/actuator/ring/routes/limited?key=late").body()).contains("\"reason\":\"full\"");
        assertThat(one.get("/actuator/ring/services/limited?add=C&remove=B").body())
                .contains("\"freeSeats\":3");
        await().untilAsserted(() -> assertThat(one.get("/actuator/prometheus").body())
                .contains(
                        "gateway_ring_instance_sessions{instance_id=\"B\",service=\"limited\"} 2.0",
                        "gateway_ring_instance_sessions_limit{instance_id=\"B\",service=\"limited\"} 2.0"));

        users.stream()
                .filter(user -> answers.get(user).equals("B"))
                .findFirst()
                .orElseThrow()
                .visit(one, "/limited/logout");
        await().until(() -> two.backendOf("/limited", "late").equals("B"));
    }

    @Test
    void aSeatIsHeldUntilTheBackendHasIssuedItsId() {
        serve("learned", backend("A"), backend("B"));
        backends.forEach(SessionBackend::pause);
        CompletableFuture<Map<User, String>> answers = CompletableFuture.supplyAsync(
                () -> Client.inParallel(16, User.many("user", 16), user -> user.visit(one, "/learned")));
        await().until(() -> backends.stream().mapToInt(SessionBackend::waiting).sum() >= 10);
        backends.forEach(SessionBackend::resume);

        assertThat(answers.join().values()).filteredOn("503"::equals).hasSize(6);
        assertThat(sessions()).containsExactly(5, 5);
        await().untilAsserted(() -> assertThat(
                        one.get("/actuator/ring/services/learned").body())
                .containsPattern("(\"sessions\":5,.*){2}"));
    }

    @Test
    void theSessionsOfALostInstanceTakeOnlyFreeSeats() {
        ServiceInstance kept = backend("A");
        serve("moving", kept, backend("B", "ring-max-sessions", "4"));
        List<User> users = User.many("user", 8);
        users.forEach(user -> user.visit(one, "/moving"));

        backends.get(1).refuse();

        assertThat(Client.inParallel(8, users, user -> user.visit(one, "/moving"))
                        .values())
                .filteredOn("A"::equals)
                .hasSize(5);
        assertThat(backends.get(0).sessions()).isEqualTo(5);
    }

    @ParameterizedTest
    @ValueSource(strings = {"race-peers", "race-redis"})
    void racingGatewaysPassTheLimitByOneAtMost(String service) {
        serve(service, backend("A"), backend("B"));

        Client.inParallel(
                24,
                IntStream.range(0, 120).boxed().toList(),
                i -> new User("user-" + i).visit(i % 2 == 0 ? one : two, "/" + service));

        assertThat(sessions()).allSatisfy(count -> assertThat(count).isBetween(20, 21));
    }

    @Test
    void aRoomsMembersWhoJoinTogetherShareTheLastSeat() {
        serve("room", backend("A"));

        for (TestGateway gateway : List.of(two, one)) {
            assertThat(Client.inParallel(8, Client.keys("member", 8), member -> gateway.backendOf("/room", "the room"))
                            .values())
                    .containsOnly("A");
        }
    }

    @Test
    void aRefusalAtOneGatewayIsKnownAtTheOther() {
        serve("refusing", backend("A"), backend("B"));
        backends.get(0).seat(0, 503);

        for (User user : User.many("user", 12)) {
            if (user.visit(one, "/refusing").equals("503")) {
                await().until(() -> two.get("/actuator/ring/routes/refusing", "Ring-Key", user.headers()[1])
                        .body()
                        .contains("\"instance\":\"B\""));
            }
            assertThat(user.visit(two, "/refusing")).isEqualTo("B");
        }
    }

    /** The first request is refused late, and another is accepted meanwhile: the instance has the room. */
    @Test
    void aRoomStaysWhereOneOfItsFirstRequestsWasAccepted() {
        try (Backend a = new Backend("A");
                Backend b = new Backend("B")) {
            a.wireMock()
                    .stubFor(any(urlPathMatching(".*/refused"))
                            .willReturn(status(429).withFixedDelay(1_500)));
            one.serve("crowd", a.instance());
            CompletableFuture<String> first =
                    CompletableFuture.supplyAsync(() -> one.backendOf("/crowd/refused", "room"));
            await().until(() ->
                    one.get("/actuator/ring/routes/crowd?key=room").body().contains("\"reason\":\"pinned\""));

            assertThat(one.backendOf("/crowd", "room")).isEqualTo("A");
            assertThat(first.join()).isEqualTo("429");

            one.serve("crowd", a.instance(), b.instance());
            assertThat(one.backendOf("/crowd", "room")).isEqualTo("A");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        max-sessions: 5           | sticky: cookie      | sticky: cookie cannot count sessions, as max-sessions needs; use sticky: auto
        placement: least-sessions | sticky: none        | sticky: none cannot count sessions, as placement: least-sessions needs
        max-sessions: 5           | learn: 'cookie:SID' | leave key out
        placement: least-sessions | rebalance: 1m       | drop one of them
        max-sessions: -1          | ttl: 1h             | max-sessions is '-1', but must be a whole number from 0
        """)
    void whatCannotCountSessionsStopsStartUp(String setting, String argument, String error) {
        assertThatThrownBy(() -> TestGateway.of(
                                SECRET + "gateway.ring." + setting + "\n" + ROUTES + route("rooms", ring(argument)))
                        .start()
                        .close())
                .hasStackTraceContaining(error);
    }
}
