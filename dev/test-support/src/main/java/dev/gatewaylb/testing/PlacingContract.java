package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/** Where both gateways begin a session: past an instance that refuses it, and in the version that it matches. */
public abstract class PlacingContract extends SessionFixture {

    private static final Map<String, String> MODES = Map.of(
            "none", "sticky: none",
            "memory", "sticky: memory",
            "cookie", "sticky: cookie",
            "learn", "sticky: memory, learn: 'cookie:SID'",
            "sealed-id", "sticky: sealed-id, learn: 'cookie:SID'",
            "id-suffix", "sticky: id-suffix, learn: 'cookie:SID'");

    /** {@code routes} is the key of the stack's routes. */
    protected PlacingContract(String routes) {
        super("""
        gateway.ring.split:
          shares: { v1: 100 }
          match: { v2: [ "header:X-Team=testers", "header:X-User-Id=ann, bob" ], dev-ann: "query:as=dev" }
        """ + routes
                + MODES.entrySet().stream()
                        .map(mode -> route(mode.getKey(), ring(mode.getValue())))
                        .collect(Collectors.joining())
                + route("retried", ring("sticky: memory"), "Retry=3")
                + "  - { id: plain, uri: 'lb://plain', predicates: ['Path=/plain'] }\n");
    }

    private static ServiceInstance of(SessionBackend backend, String version) {
        return backend.instance("ring-id", backend.name(), "version", version);
    }

    @ParameterizedTest
    @CsvSource({
        "memory, 503",
        "memory, 429",
        "cookie, 503",
        "learn, 429",
        "sealed-id, 503",
        "id-suffix, 503",
        "retried, 503"
    })
    void everyFreeSeatIsUsed(String route, int status) {
        List<SessionBackend> backends =
                Client.keys(route + status, 4).stream().map(SessionBackend::new).toList();
        try {
            backends.forEach(backend -> backend.seat(10, status));
            one.serve(route, backends.stream().map(backend -> of(backend, "v1")).toArray(ServiceInstance[]::new));
            Map<User, String> seated = new HashMap<>();
            for (User user : User.many("room-" + status, 40)) {
                seated.put(
                        user,
                        Stream.generate(() -> user.visit(one, "/" + route))
                                .limit(4)
                                .filter(answer -> answer.startsWith(route))
                                .findFirst()
                                .orElseThrow());
            }

            seated.forEach(
                    (user, backend) -> assertThat(user.visit(one, "/" + route)).isEqualTo(backend));
            assertThat(backends).allMatch(backend -> backend.sessions() == 10 && backend.lost() == 0);
        } finally {
            backends.forEach(SessionBackend::close);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "cookie", "learn", "sealed-id"})
    void aRefusalOfAnEstablishedSessionMovesNothing(String mode) {
        try (SessionBackend x = new SessionBackend("X");
                SessionBackend y = new SessionBackend("Y")) {
            one.serve(mode, of(x, "v1"), of(y, "v1"));
            User user = new User("established");
            SessionBackend home = user.visit(one, "/" + mode).equals("X") ? x : y;

            for (int status : List.of(503, 429)) {
                home.failOnce(status);
                assertThat(user.visit(one, "/" + mode)).isEqualTo("" + status);
            }

            assertThat(user.visit(one, "/" + mode)).isEqualTo(home.name());
            assertThat(x.lost() + y.lost()).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "memory", "cookie", "learn", "sealed-id", "id-suffix"})
    void aSessionFollowsItsMatchAndNobodyElseGetsIn(String mode) {
        try (SessionBackend old = new SessionBackend("old");
                SessionBackend next = new SessionBackend("next")) {
            one.serve(mode, of(old, "v1"), of(next, "v2"));
            String path = "/" + mode;
            assertThat(List.of("ann", "bob"))
                    .map(id -> new User(id).visit(one, path))
                    .containsOnly("next");
            assertThat(User.many("other", 20))
                    .map(user -> user.visit(one, path))
                    .containsOnly("old");
            assertThat(Client.answer(one.get(path, "Ring-Version", "v2"))).isEqualTo("old");

            User joiner = new User("joiner");
            assertThat(joiner.visit(one, path)).isEqualTo("old");
            for (int i = 0; i < 2; i++) {
                HttpResponse<String> asTester =
                        one.send(one.request(path, joiner.headers()).header("X-Team", "testers"));
                joiner.keepCookies(asTester);
                assertThat(asTester.body()).isEqualTo("next");
            }
            assertThat(List.of(joiner.visit(one, path), joiner.visit(one, path)))
                    .containsOnly("old");
            assertThat(List.of(old.lost(), next.lost())).as("one move each way").containsExactly(1, 1);

            assertThat(joiner.visit(one, path + "?as=dev"))
                    .as("a version with no instance")
                    .isEqualTo("old");
            one.serve(mode, next.instance("ring-id", "old", "version", "v2"));
            assertThat(joiner.visit(one, path)).as("with nothing else left").isEqualTo("503");
        }
    }

    @Test
    void aMatchedVersionIsNotDrainingAndExplainFollowsTheMatch() {
        one.serve(
                "memory",
                a.instance("ring-id", "stable", "version", "v1"),
                b.instance("ring-id", "canary", "version", "v2"));

        assertThat(one.get("/actuator/ring/services/memory?instance=canary").body())
                .contains("\"state\":\"active\"");
        assertThat(one.get("/actuator/ring/services/memory").body())
                .contains("\"matchOnly\":true")
                .doesNotContain("bob");
        assertThat(one.get("/actuator/ring/routes/memory?key=ann").body()).contains("\"instance\":\"canary\"");
        assertThat(one.get("/actuator/ring/routes/memory?key=eve&version=v2").body())
                .contains("\"instance\":\"canary\"", "\"reason\":\"matched\"");
        assertThat(one.get("/actuator/ring/routes/memory?key=eve").body()).contains("\"instance\":\"stable\"");
    }

    @Test
    void aRecallOutranksAMatch() {
        two.serve("memory", a.instance("version", "v1"), b.instance("version", "v2"));
        assertThat(two.backendOf("/memory", "ann")).isEqualTo("B");
        try {
            two.refresh(yaml + "gateway.ring.split.recall: v2\n");

            await().until(() -> two.backendOf("/memory", "ann").equals("A"));
            assertThat(two.backendOf("/memory", "bob")).isEqualTo("A");
        } finally {
            two.refresh(yaml);
        }
    }

    @Test
    void theBackendIsToldItsVersionAndNeverTheClients() {
        one.serve("none", a.instance("version", "v1"));
        one.registry().list("plain", List.of(a.instance()));
        String[] forged = {"Ring-Version", "v2", "baggage", "tenant=7, ring%2Dversion = v2;x"};

        one.get("/none", forged);
        assertThat(lastRequest(a).header("Ring-Version").values()).containsExactly("v1");
        assertThat(lastRequest(a).getHeader("baggage")).isEqualTo("tenant=7");

        one.get("/plain", forged);
        assertThat(lastRequest(a).getUrl()).isEqualTo("/plain");
        assertThat(lastRequest(a).containsHeader("Ring-Version")).isFalse();
        assertThat(lastRequest(a).getHeader("baggage")).isEqualTo("tenant=7");
    }

    /** For the stack that has WebSockets. The client's handshake succeeds before the instance is asked. */
    protected final void assertThatARefusedWebSocketIsTriedElsewhere() throws IOException {
        one.serve(
                "memory",
                a.instance("ring-id", "full", "version", "v1"),
                b.instance("ring-id", "full too", "version", "v1"));
        List.of(a, b).forEach(backend -> answers(backend, "socket", status(503)));

        for (int i = 0; i < 2; i++) {
            try (Socket socket = one.open(
                    "/memory/socket",
                    Client.USER + ": socket",
                    "Connection: Upgrade",
                    "Upgrade: websocket",
                    "Sec-WebSocket-Version: 13",
                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")) {
                Client.readUntil(socket, "\u0088");
            }
            await().until(() ->
                    one.get("/actuator/ring/routes/memory?key=socket").body().contains("\"reason\":\"new\""));
        }

        assertThat(List.of(a, b)).map(backend -> lastRequest(backend).getUrl()).containsOnly("/memory/socket");
    }
}
