package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/**
 * Gateways with the README's line, which share by whatever {@code sticky: auto} comes to. The backends hold the sessions, and
 * count each that they are asked for and lack.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SharingContract {

    protected static final String SECRET = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

    protected final SessionBackend a = new SessionBackend("A");
    protected final SessionBackend b = new SessionBackend("B");
    protected final TestGateway[] gateways = new TestGateway[2];

    /** For subclasses. */
    protected SharingContract() {}

    /** The value of {@code sticky} that is chosen. */
    protected abstract String mode();

    /** What makes the gateway with this number share. */
    protected abstract String[] properties(int gateway);

    /** The key under which the stack has its routes. */
    protected String routes() {
        return TestGateway.ROUTES;
    }

    protected final String yaml() {
        return "gateway.ring.secrets: " + SECRET + "\n"
                + "management.endpoints.web.exposure.include: ring\n"
                + "management.endpoint.ring.access: unrestricted\n"
                + routes()
                + Stream.of("rooms", "race", "drain", "stale", "apart", "other")
                        .map(name -> TestGateway.route(name, "'Ring=header:X-User-Id'"))
                        .collect(Collectors.joining())
                + TestGateway.route("strict", TestGateway.ring("on-unavailable: reject"))
                + TestGateway.route("full", TestGateway.ring("max-pins: 50"))
                + TestGateway.route("login", "{ name: Ring, args: { learn: 'cookie:SID' } }")
                + TestGateway.route("cookie", "{ name: Ring, args: { sticky: cookie } }")
                + Stream.of("sealed-id", "id-suffix")
                        .map(mode -> TestGateway.route(
                                mode, "{ name: Ring, args: { sticky: " + mode + ", learn: 'cookie:SID' } }"))
                        .collect(Collectors.joining());
    }

    protected final TestGateway start(int number, String... properties) {
        return TestGateway.of(yaml())
                .properties(properties(number))
                .properties(properties)
                .start();
    }

    @BeforeAll
    final void startGateways() {
        Arrays.setAll(gateways, this::start);
    }

    @BeforeEach
    protected final void awaitSharing() {
        soon().until(() -> Stream.of(gateways)
                .allMatch(gateway -> state(gateway).contains('"' + mode() + "\":\"up\"")
                        && state(gateway).contains("\"gateways\":2")
                        && !state(gateway).contains("\"countsCover\":\"some")
                        && !state(gateway).contains("pins-not-shared")));
    }

    @AfterAll
    protected void stop() {
        Stream.of(gateways).filter(Objects::nonNull).forEach(TestGateway::close);
        a.close();
        b.close();
    }

    protected static ConditionFactory soon() {
        return await().atMost(Duration.ofSeconds(60)).pollInSameThread();
    }

    protected static String state(Client gateway) {
        return gateway.get("/actuator/ring").body();
    }

    /** Lists both instances, so that the gateway would place every new session on this one. */
    protected final void prefer(TestGateway gateway, String service, SessionBackend preferred) {
        gateway.serve(
                service,
                Stream.of(a, b)
                        .map(each ->
                                each.instance("ring-id", each.name(), "weight", each.equals(preferred) ? "1e9" : "1"))
                        .toArray(ServiceInstance[]::new));
    }

    /** Only a shared pin then takes a session to one instance through both. */
    protected final void disagree(String service) {
        prefer(gateways[0], service, a);
        prefer(gateways[1], service, b);
    }

    protected static List<String> visit(List<User> users, Client gateway, String service) {
        return List.copyOf(Client.inParallel(4, users, user -> user.visit(gateway, "/" + service))
                .values());
    }

    @Test
    final void theEndpointSaysWhatAutoChose() {
        assertThat(state(gateways[0])).contains("\"sticky\":\"" + mode() + "\",\"auto\":true");
    }

    @Test
    final void noRoomIsSplitByAScaleOutAndARestartOfEachGateway() {
        List<User> rooms = User.many("room", 200);
        gateways[0].serve("rooms", a.instance("ring-id", "A"));
        assertThat(visit(rooms, gateways[0], "rooms")).containsOnly("A");

        for (int number : new int[] {1, 0}) {
            prefer(gateways[number], "rooms", b);
            assertThat(visit(rooms, gateways[number], "rooms")).containsOnly("A");
            gateways[number].close();
            gateways[number] = start(number);
            prefer(gateways[number], "rooms", b);
            assertThat(visit(rooms, gateways[number], "rooms")).containsOnly("A");
        }
    }

    @Test
    final void racingFirstRequestsEndOnOneInstance() {
        disagree("race");

        for (String key : Client.keys("room", 100)) {
            var answers = Client.inParallel(4, List.of(0, 1, 2, 3), n -> gateways[n % 2].backendOf("/race", key))
                    .values();
            assertThat(Set.copyOf(answers)).hasSize(1).isSubsetOf("A", "B");
        }
    }

    @Test
    final void anIdIsKnownAtEveryGatewayByTheClientsNextRequest() {
        disagree("login");

        for (int first : new int[] {0, 1}) {
            for (User user : User.many("user", 50)) {
                String home = user.visit(gateways[first], "/login");
                assertThat(user.visit(gateways[1 - first], "/login"))
                        .isEqualTo(home)
                        .isIn("A", "B");
            }
        }
        soon().until(() -> gateways[1].get("/login", "Cookie", "SID=expired").statusCode() == 200);
    }

    @Test
    final void aFullTableKeepsItsSessionsAtEveryGateway() {
        disagree("full");
        List<User> users = User.many("user", 20);
        visit(users, gateways[0], "full");
        visit(users, gateways[1], "full");

        assertThat(visit(User.many("flood", 300), gateways[1], "full")).containsOnly("B");

        for (TestGateway gateway : gateways) {
            assertThat(visit(users, gateway, "full")).containsOnly("A");
            soon().until(() ->
                    gateway.get("/actuator/ring/services/full").body().contains("\"pins\":50,\"maxPins\":50"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"stale", "cookie", "sealed-id", "id-suffix"})
    final void aGatewayWhoseListLacksAnInstanceReachesItOnAnothersWord(String service) {
        gateways[1].serve(service, b.instance("ring-id", "B"));
        prefer(gateways[0], service, a);
        List<User> users = User.many("user", 10);
        assertThat(visit(users, gateways[0], service)).containsOnly("A");

        assertThat(visit(users, gateways[1], service)).containsOnly("A");
        assertThat(visit(User.many("new", 10), gateways[1], service)).containsOnly("B");
    }

    @Test
    final void aDrainItsDeadlineAndItsVerdictCoverEveryGateway() throws IOException {
        Stream.of(gateways).forEach(gateway -> prefer(gateway, "drain", a));
        User user = new User("user");
        assertThat(user.visit(gateways[1], "/drain")).isEqualTo("A");

        try (Socket stream = gateways[1].open("/drain/events", Client.USER + ": user")) {
            Client.readUntil(stream, "data:A");
            assertThat(drain(gateways[0], "true"))
                    .contains(
                            "\"drainReaches\":\"every gateway\"",
                            "\"safeToStop\":false",
                            "1 request in flight",
                            "It has 1 pin");
            assertThat(visit(User.many("new", 10), gateways[1], "drain")).containsOnly("B");

            drain(gateways[0], "true, \"deadline\": \"1s\"");
            soon().until(() -> gateways[0]
                    .get("/actuator/ring/services/drain?instance=A")
                    .body()
                    .contains("\"safeToStop\":true"));
        }
        assertThat(user.visit(gateways[1], "/drain")).isEqualTo("B");

        drain(gateways[1], "false");
        assertThat(visit(User.many("later", 10), gateways[0], "drain")).containsOnly("A");
    }

    protected static String drain(Client gateway, String arguments) {
        return gateway.send(gateway.request("/actuator/ring/services/drain", "Content-Type", "application/json")
                        .POST(HttpRequest.BodyPublishers.ofString(
                                "{\"instance\": \"A\", \"drain\": " + arguments + "}")))
                .body();
    }

    /** While the gateways are apart, known sessions stay, no request with a key fails, and an unknown id is not given away. */
    protected final void assertOutlasts(Runnable part, Runnable heal) {
        List.of("apart", "login").forEach(this::disagree);
        List<User> known = User.many(UUID.randomUUID().toString(), 50);
        List<User> loggedIn = User.many("user", 20);
        visit(known, gateways[0], "apart");
        visit(loggedIn, gateways[0], "login");
        soon().until(() -> pins(gateways[1], "apart").equals(pins(gateways[0], "apart"))
                && pins(gateways[1], "login").equals(pins(gateways[0], "login")));
        int lost = a.lost() + b.lost();
        List<User> later = User.many("later", 8);
        List<User> rooms = User.many(UUID.randomUUID().toString(), 8);

        part.run();
        try {
            assertThat(visit(known, gateways[1], "apart")).containsOnly("A");
            assertThat(visit(loggedIn, gateways[1], "login")).containsOnly("A");
            soon().until(() ->
                    Stream.of(gateways).allMatch(gateway -> state(gateway).contains("pins-not-shared")));
            assertThat(visit(rooms, gateways[0], "apart")).containsOnly("A");
            assertThat(visit(User.many(UUID.randomUUID().toString(), 8), gateways[1], "apart"))
                    .containsOnly("B");
            assertThat(visit(later, gateways[0], "login")).containsOnly("A");
            assertThat(visit(later, gateways[1], "login")).containsOnly("503");
        } finally {
            heal.run();
        }

        soon().until(() -> Set.copyOf(visit(later, gateways[1], "login")).equals(Set.of("A")));
        awaitSharing();
        assertThat(visit(rooms, gateways[1], "apart")).containsOnly("A");
        assertThat(a.lost() + b.lost()).isEqualTo(lost);
    }

    private static String pins(Client gateway, String service) {
        return gateway.get("/actuator/ring/services/" + service)
                .body()
                .replaceFirst(".*\"pins\":(\\d+),\"maxPins.*", "$1");
    }

    /** A gateway that starts and cannot get the table guesses, unless its route allows no guess. */
    protected final void assertGuesses(TestGateway gateway) {
        List.of("other", "strict").forEach(service -> prefer(gateway, service, b));

        assertThat(state(gateway)).contains("pins-not-shared");
        assertThat(gateway.backendOf("/other", "guess")).isEqualTo("B");
        assertThat(gateway.backendOf("/strict", "guess")).isEqualTo("503");
    }
}
