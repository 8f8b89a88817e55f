package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With default settings, a service that gets nothing but WebSockets is judged like any other, and a room moves as a whole. */
class RoomsTest {

    /** A close frame with the code 1012. */
    static final String RECONNECT = "\u0088\u0002\u0003\u00f4";

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = GreyFixture.start(
            TestGateway.of(ROUTES
                    + Stream.of("pause", "hang", "sidecar", "stuck", "forbid", "reset")
                            .map(name -> route(name, "'Ring=header:X-User-Id'"))
                            .collect(Collectors.joining())),
            clock);

    @AutoClose
    final LiveBackend a = new LiveBackend("A");

    @AutoClose
    final LiveBackend b = new LiveBackend("B");

    final List<String> rooms = Client.keys("room", 3);
    final List<Socket> sockets = new ArrayList<>();
    final Inside inside = new Inside(gateway);
    String service;

    @AfterEach
    void hangUp() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    /** The rooms are on A. Any other key goes to B. */
    void serve(String name) throws IOException {
        service = name;
        gateway.serve(service, a.instance());
        for (String room : rooms) {
            assertThat(visit(room)).isEqualTo("A");
        }
        gateway.serve(service, a.instance(), b.instance("weight", "1e9"));
    }

    Socket join(String room) throws IOException {
        Socket socket = gateway.open(
                "/" + service + "/socket",
                Stream.concat(Stream.of(Client.USER + ": " + room), Stream.of(OpenRequestsTest.UPGRADE))
                        .toArray(String[]::new));
        sockets.add(socket);
        assertThat(Client.readUntil(socket, "\r\n\r\n")).startsWith("HTTP/1.1 101");
        return socket;
    }

    static String frame(Socket socket) throws IOException {
        byte[] head = socket.getInputStream().readNBytes(2);
        return head.length < 2
                ? ""
                : new String(head, ISO_8859_1)
                        + new String(socket.getInputStream().readNBytes(head[1]), ISO_8859_1);
    }

    /** The next message, or "closed". */
    static String hear(Socket socket) throws IOException {
        String frame = frame(socket);
        return frame.startsWith("\u0081") ? frame.substring(2) : "closed";
    }

    static String echo(Socket socket) throws IOException {
        socket.getOutputStream().write("\u0081\u0081\0\0\0\0?".getBytes(ISO_8859_1));
        return hear(socket);
    }

    String visit(String room) throws IOException {
        try (Socket socket = join(room)) {
            return hear(socket);
        }
    }

    /** Lets time pass, while B serves. */
    void pass(int seconds) throws IOException {
        for (int i = 0; i < seconds; i++) {
            assertThat(visit("elsewhere")).isEqualTo("B");
            clock.advance(Duration.ofSeconds(1));
            GreyFixture.tick(gateway, service, a.hangs ? Set.of("A") : Set.of());
            gateway.bean(RouteRegistry.class).tendStreams();
        }
    }

    void awaitHeld(int handshakes) {
        await().pollInterval(Duration.ofMillis(5)).until(() -> a.everHeld.get() == handshakes);
    }

    @Test
    void aPauseOfFiveSecondsMovesNoRoomAndClosesNoSocket() throws IOException {
        serve("pause");
        Socket member = join("room-0");
        assertThat(hear(member)).isEqualTo("A");
        a.hangs = true;
        join("room-0");
        awaitHeld(1);
        pass(5);
        a.hangs = false;
        a.release();

        assertThat(visit("room-0")).isEqualTo("A");
        pass(15);
        assertThat(visit("room-0")).isEqualTo("A");
        assertThat(echo(member)).isEqualTo("?");
    }

    @Test
    void aHangEndsWithinFifteenSecondsAndItsRoomMovesAsAWhole() throws IOException {
        serve("hang");
        Socket member = join("room-0");
        Socket neighbour = join("room-1");
        assertThat(List.of(hear(member), hear(neighbour))).containsOnly("A");
        a.hangs = true;
        Socket waiting = join("room-0");
        awaitHeld(1);
        pass(15);

        assertThat(frame(waiting)).isEqualTo(RECONNECT);
        assertThat(visit("room-0")).isEqualTo("B");
        pass(1);
        assertThat(frame(member)).isEqualTo(RECONNECT);
        // Nobody asked for that room meanwhile, so it is still on A when that wakes.
        assertThat(echo(neighbour)).isEqualTo("?");
    }

    @Test
    void anInstanceThatIsDeadBehindASidecarLosesItsRooms() throws IOException {
        serve("sidecar");
        a.deadBehindASidecar = true;
        assertThat(visit("room-0")).isEqualTo("closed");
        pass(15);

        assertThat(visit("room-0")).isEqualTo("B");
    }

    @Test
    void aStuckInstanceLosesItsRoomsAfterAMinute() throws IOException {
        serve("stuck");
        a.workers = "hold";
        for (int round = 1; round <= 12; round++) {
            for (String room : rooms) {
                join(room);
            }
            awaitHeld(round * rooms.size());
            pass(5);
            hangUp();
            inside.awaitInFlight(service, 0);
        }

        assertThat(visit("room-0")).isEqualTo("B");
    }

    @ParameterizedTest
    @ValueSource(strings = {"forbid", "reset"})
    void anInstanceThatTurnsClientsAwayIsNotStuck(String how) throws IOException {
        serve(how);
        a.workers = how;
        for (int round = 0; round < 15; round++) {
            for (String room : rooms) {
                assertThat(visit(room)).isEqualTo("closed");
            }
            pass(5);
        }
        a.workers = null;

        assertThat(visit("room-0")).isEqualTo("A");
    }
}
