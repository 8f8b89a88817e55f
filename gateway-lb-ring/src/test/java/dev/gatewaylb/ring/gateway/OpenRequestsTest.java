package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.affinity.Cookies;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests that stay open: what they count for, and what they keep alive. */
class OpenRequestsTest {

    static final String[] UPGRADE = {
        "Upgrade: websocket",
        "Connection: Upgrade",
        "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="
    };

    @AutoClose
    static final LiveBackend a = new LiveBackend("A");

    @AutoClose
    static final LiveBackend b = new LiveBackend("B");

    @AutoClose
    static final LiveBackend c = new LiveBackend("C");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = TestGateway.of(CookieTest.secrets(CookieTest.FIRST)
                    + ROUTES
                    + route("rest", ring("sticky: none", "load-factor: 1.25"))
                    + route("hot", ring("sticky: none", "load-factor: 1.25"))
                    + route("pinned", ring("load-factor: 1.25"))
                    + route("events", ring())
                    + route("socket", ring())
                    + route("crash", ring()) + route("recall", ring())
                    + route("sealed", "{ name: Ring, args: { sticky: cookie } }")
                    + "gateway.ring.services.recall.split.recall: bad")
            .clock(clock)
            .unobserved()
            .start();

    static final Inside inside = new Inside(gateway);

    final List<Socket> open = new ArrayList<>();

    @AfterEach
    void closeAll() throws IOException {
        for (Socket socket : open) {
            socket.close();
        }
        for (LiveBackend backend : List.of(a, b, c)) {
            backend.release();
            backend.restart();
        }
        await().until(() -> a.held.get() + b.held.get() + c.held.get() == 0);
    }

    Socket open(String path, String... headerLines) {
        Socket socket = gateway.open(path, headerLines);
        open.add(socket);
        return socket;
    }

    /** The response's head, and the name of the backend in its first event or frame. */
    record Opened(Socket socket, String head, String backend) {}

    Opened stream(String path, String header) throws IOException {
        List<String> lines = new ArrayList<>(List.of(header));
        if (path.endsWith("/socket")) {
            lines.addAll(List.of(UPGRADE));
        }
        Socket socket = open(path, lines.toArray(String[]::new));
        Pattern whole = Pattern.compile("(?s)(.*?)\r\n\r\n.*(?:data:|\u0081\u0001)([ABC])");
        StringBuilder read = new StringBuilder();
        Matcher matcher = whole.matcher(read);
        while (!matcher.reset().matches()) {
            int next = socket.getInputStream().read();
            assertThat(next).as("the next byte after %s", read).isNotNegative();
            read.append((char) next);
        }
        return new Opened(socket, matcher.group(1), matcher.group(2));
    }

    @Test
    void oneRequestAtATimeNeverSpillsAndCountsEndAtZero() throws IOException {
        gateway.serve("rest", a.instance(), b.instance(), c.instance());
        Set<String> answers = new HashSet<>();
        for (int i = 0; i < Client.MANY; i++) {
            if (i % 250 == 100) {
                assertThat(gateway.backendOf("/rest/reset", "one")).startsWith("5");
            } else if (i % 250 == 200) {
                try (Socket cancelled = gateway.open("/rest/events", USER + ": one")) {
                    assertThat(cancelled.getInputStream().read()).isEqualTo('H');
                }
            } else {
                answers.add(gateway.backendOf("/rest", "one"));
            }
        }
        assertThat(answers).hasSize(1);
        assertThat(inside.route("rest").decisions(Reason.RING)).isEqualTo(Client.MANY);
        inside.awaitInFlight("rest", 0);
    }

    @Test
    void aHotKeySpillsAtTheBoundWhileOthersKeepTheirOwners() {
        gateway.serve("hot", a.instance(), b.instance(), c.instance());
        Map<String, String> owners = gateway.backendsOf("/hot", keys("u", 30));
        inside.awaitInFlight("hot", 0);

        keys("request", 60).forEach(request -> open("/hot/hold", USER + ": u-0"));
        await().until(() -> a.held.get() + b.held.get() + c.held.get() == 60);

        assertThat(List.of(a, b, c))
                .allSatisfy(backend -> assertThat(backend.held.get()).isLessThanOrEqualTo(25));
        owners.remove("u-0");
        assertThat(gateway.backendsOf("/hot", owners.keySet())).isEqualTo(owners);
    }

    @Test
    void pinnedRequestsNeverSpillButNewSessionsDo() {
        gateway.serve("pinned", a.instance());
        gateway.backendOf("/pinned", "hot");
        gateway.serve("pinned", a.instance(), b.instance(), c.instance());

        keys("request", 60).forEach(request -> open("/pinned/hold", USER + ": hot"));
        await().until(() -> a.held.get() == 60);

        Map<String, String> fresh = new HashMap<>();
        keys("u", 30).forEach(user -> fresh.put(user, gateway.backendOf("/pinned", user)));
        assertThat(fresh.values()).containsOnly("B", "C");
        a.release();
        inside.awaitInFlight("pinned", 0);
        assertThat(gateway.backendsOf("/pinned", fresh.keySet())).isEqualTo(fresh);
    }

    @ParameterizedTest
    @ValueSource(strings = {"events", "socket"})
    void anOpenStreamObeysItsPinKeepsItAliveAndCountsUntilItCloses(String kind) throws IOException {
        gateway.serve(kind, a.instance());
        gateway.backendsOf("/" + kind + "/page", List.of("open", "idle"));
        gateway.serve(kind, a.instance("weight", "0"), b.instance());

        Opened stream = stream("/" + kind + "/" + kind, USER + ": open");
        assertThat(stream.backend()).isEqualTo("A");
        for (int i = 0; i < 4; i++) {
            clock.advance(Duration.ofMinutes(20));
            await().until(() ->
                    inside.route(kind).group().store().cached(Digest.of("open")).lastUsed() == clock.millis());
        }
        inside.awaitInFlight(kind, 1);
        stream.socket().close();
        inside.awaitInFlight(kind, 0);

        assertThat(gateway.backendOf("/" + kind + "/page", "open")).isEqualTo("A");
        assertThat(gateway.backendOf("/" + kind + "/page", "idle")).isEqualTo("B");
        clock.advance(Duration.ofHours(1));
        assertThat(gateway.backendOf("/" + kind + "/page", "open")).isEqualTo("B");
    }

    @Test
    void aWebSocketFailsOverAndItsPinMoves() throws IOException {
        gateway.serve("crash", a.instance());
        Opened first = stream("/crash/socket", USER + ": u");
        gateway.serve("crash", a.instance(), b.instance());

        a.kill();
        first.socket().close();
        assertThat(stream("/crash/socket", USER + ": u").backend()).isEqualTo("B");

        a.restart();
        assertThat(gateway.backendOf("/crash", "u")).isEqualTo("B");
        inside.awaitInFlight("crash", 1);
    }

    @Test
    void theHandshakeCarriesTheCookieWhichTheOpenSocketKeepsAlive() throws IOException {
        gateway.serve("sealed", a.instance(), b.instance(), c.instance());
        Opened first = stream("/sealed/socket", "X-First: true");
        assertThat(first.head()).startsWith("HTTP/1.1 101");
        List<String> cookies = Pattern.compile("(?i)set-cookie: ([^;]+)")
                .matcher(first.head())
                .results()
                .map(found -> found.group(1))
                .toList();
        assertThat(cookies).hasSize(1);
        for (int i = 0; i < 3; i++) {
            assertThat(stream("/sealed/socket", "Cookie: " + cookies.get(0)).backend())
                    .isEqualTo(first.backend());
        }

        Route route = inside.route("sealed");

        Pin pin = route.session(place -> List.of(cookies.get(0).split("=", 2)[1]), null)
                .pin();
        clock.advance(Duration.ofHours(2));
        await().until(() -> Cookies.keptAlive(route, pin));
        for (int i = 0; i < 3; i++) {
            assertThat(gateway.get("/sealed", "Cookie", cookies.get(0)).body()).isEqualTo(first.backend());
        }
    }

    @Test
    void aWebSocketThatMustMoveIsAskedToReconnectAndOthersStayOpen() throws IOException {
        gateway.serve("recall", a.instance("version", "bad"));
        Opened bad = stream("/recall/socket", USER + ": early");
        gateway.serve("recall", a.instance("version", "bad"), b.instance("version", "good"));
        Opened good = stream("/recall/socket", USER + ": late");

        assertThat(HexFormat.of().formatHex(bad.socket().getInputStream().readAllBytes()))
                .as("a close frame with the code 1012")
                .isEqualTo("880203f4");
        inside.awaitInFlight("recall", 1);
        assertThat(List.of(bad, good, stream("/recall/socket", USER + ": early")))
                .map(Opened::backend)
                .containsExactly("A", "B", "B");
    }
}
