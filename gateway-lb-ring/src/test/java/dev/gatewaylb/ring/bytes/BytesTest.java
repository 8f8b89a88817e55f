package dev.gatewaylb.ring.bytes;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/**
 * No client gets another's bytes, and no buffer leaks, whatever clients and backends do to their connections. A feature
 * that holds, replaces or drops a body adds its route here. {@code -Dseed=N} runs other calls, and {@code -Dmany} more.
 */
class BytesTest {
    private static final long SEED = Long.getLong("seed", 1);

    /** Its service has one instance that refuses, and keeps choosing it. */
    private static final String FAILING_OVER = "failing-over";

    /** Its service's instances drain in turns, with a deadline that closes their sockets and streams. */
    private static final String DRAINING = "draining";

    private static final Map<String, String> FILTERS = new TreeMap<>(Map.ofEntries(
            Map.entry("no-ring", ""),
            Map.entry("none", ring("sticky: none")),
            Map.entry("memory", ring("sticky: memory")),
            Map.entry("cookie", ring("sticky: cookie")),
            Map.entry("redis", ring("sticky: redis")),
            Map.entry("learn-cookie", ring("learn: 'cookie:SID'")),
            Map.entry("learn-query", ring("learn: 'query:sid'")),
            Map.entry("redis-query", ring("learn: 'query:sid'", "sticky: redis")),
            Map.entry("sealed-header", ring("learn: 'header:X-Session'", "sticky: sealed-id")),
            Map.entry("sealed-query", ring("learn: 'query:sid'", "sticky: sealed-id")),
            Map.entry("suffix", ring("learn: 'cookie:SID'", "sticky: id-suffix")),
            Map.entry("issued-body", ring("learn: 'header:X-Job'", "issued-in: 'body:/id'", "sticky: redis")),
            Map.entry("key-body", "'Ring=body:/key'"),
            Map.entry(FAILING_OVER, ring("learn: 'body:/key'", "issued-in: 'body:/id'")),
            Map.entry(DRAINING, ring("learn: 'query:sid'"))));
    private static final List<String> NAMES = List.copyOf(FILTERS.keySet());

    private final Queue<String> faults = new ConcurrentLinkedQueue<>();
    private final Set<String> completed = ConcurrentHashMap.newKeySet();

    @Test
    void everyByteIsTheRightOneAndNoBufferLeaks() throws IOException {
        Map<Boolean, List<Call>> calls = LongStream.range(0, Client.MANY)
                .mapToObj(number -> Call.of(SEED * 1_000_000 + number))
                .collect(Collectors.partitioningBy(BytesTest::leaksInSpring));
        try (RedisServer redis = RedisServer.start();
                Leaks leaks = new Leaks();
                ScriptedBackend a = new ScriptedBackend("a", faults::add);
                ScriptedBackend b = new ScriptedBackend("b", faults::add);
                TestGateway gateway = start(redis, a, b)) {
            Function<Call, Boolean> make = call -> {
                if (call.id() % 100 == 0) {
                    boolean turn = call.id() % 200 == 0;
                    gateway.serve(DRAINING, a.instance(turn), b.instance(!turn));
                }
                return make(call, route(call), gateway.port());
            };
            Client.inParallel(16, calls.get(false), make);
            assertThat(faults).isEmpty();
            assertThat(completed).hasSize(NAMES.size() * Call.Kind.values().length);
            assertThat(leaks.collect()).isEmpty();

            List<Call> mixed = new ArrayList<>(calls.get(true));
            mixed.addAll(calls.get(false).subList(0, mixed.size()));
            Collections.shuffle(mixed, new Random(SEED));
            Client.inParallel(16, mixed, make);
            assertThat(faults).isEmpty();
        }
    }

    private static String route(Call call) {
        return NAMES.get((int) (call.id() % NAMES.size()));
    }

    /**
     * Spring's gateway leaks a buffer now and then, also with no Ring on any route: if the client goes just as the answer
     * comes, or if an event stream that the library does not scan is cut. Such calls are judged by their bytes alone.
     */
    private static boolean leaksInSpring(Call call) {
        boolean cut = call.client().cuts() || call.backend().cuts();
        boolean scanned = FILTERS.get(route(call)).matches(".*(query:|issued-in).*");
        return call.leavesBeforeTheAnswer() || (cut && call.kind() == Call.Kind.EVENTS && !scanned);
    }

    private static TestGateway start(RedisServer redis, ScriptedBackend a, ScriptedBackend b) {
        StringBuilder yaml = new StringBuilder(ROUTES);
        FILTERS.forEach((name, filter) -> yaml.append(TestGateway.route(name, filter)));
        TestGateway.Builder builder = TestGateway.of(yaml.toString())
                .unobserved()
                .properties(redis.properties())
                .properties(
                        "gateway.ring.secrets=" + Base64.getEncoder().encodeToString(new byte[32]),
                        "gateway.ring.services.failing-over.ejection.failures=off",
                        "gateway.ring.services.draining.drain-timeout=1s",
                        "logging.level.reactor=off",
                        "logging.level.org.springframework=off");
        NAMES.forEach(name -> builder.service(name, a.instance(false), b.instance(false)));
        return builder.service(FAILING_OVER, a.instance(false), TestRegistry.instance(Programs.freePort()))
                .start();
    }

    private boolean make(Call call, String route, int port) {
        try (Wire wire = new Wire(new Socket(InetAddress.getLoopbackAddress(), port))) {
            if (request(wire, call, route) && receive(wire, call)) {
                completed.add(route + ' ' + call.kind());
            }
        } catch (IOException e) {
            boolean excused = call.backend().cuts() || route.equals(DRAINING);
            if (!excused || e instanceof SocketTimeoutException) {
                faults.add(route + ", " + call + " broke: " + e);
            }
        } catch (InterruptedException | RuntimeException e) {
            faults.add(route + ", " + call + ": " + e);
        }
        return true;
    }

    private static boolean request(Wire wire, Call call, String route) throws IOException, InterruptedException {
        String head = " /" + route + "/x HTTP/1.1\r\nHost: localhost\r\n" + Call.HEADER + ": " + call.id() + "\r\n"
                + Client.USER + ": user-" + call.id() % 200 + "\r\n";
        switch (call.kind()) {
            case TEXT, EVENTS -> wire.send("GET" + head + "\r\n");
            case SOCKET ->
                wire.send("GET" + head + "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                        + "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
            case UPLOAD -> {
                wire.send("POST" + head + "Transfer-Encoding: chunked\r\n\r\n");
                for (int piece = 0; piece < call.pieces(); piece++) {
                    if (piece == call.cutAt() && wire.meets(call.client(), 30)) {
                        return false;
                    }
                    wire.sendChunk(call.upload(piece));
                }
                wire.sendChunk(new byte[0]);
            }
        }
        // A cut that no piece is left for comes before the answer.
        return call.cutAt() < call.pieces() || !wire.meets(call.client(), 30);
    }

    private static boolean receive(Wire wire, Call call) throws IOException, InterruptedException {
        boolean socket = call.kind() == Call.Kind.SOCKET;
        Map<String, String> head = wire.readHead();
        if (!head.get(Wire.FIRST_LINE).startsWith(socket ? "HTTP/1.1 101" : "HTTP/1.1 200")) {
            throw new IOException(head.get(Wire.FIRST_LINE));
        }
        if (!socket) {
            String announcement = "";
            while (!announcement.endsWith("\n\n")) {
                announcement += new String(wire.read(1, false), US_ASCII);
            }
            require(head.get(Call.HEADER).equals("" + call.id()), head);
            String id = "s" + call.id() + "\\.[ab]";
            require(
                    announcement.matches(
                            "(data: )?\\{\"id\":\"" + id + "\",\"to\":\"/messages\\?sid=\\S*" + id + "\"}\n\n"),
                    announcement);
        }
        for (int piece = 0; piece < call.pieces(); piece++) {
            if (socket) {
                wire.sendFrame(call.piece(piece), true);
            }
            if (piece == call.cutAt() && wire.meets(call.client(), 30)) {
                return false;
            }
            byte[] bytes = wire.read(call.pieceSize(), socket);
            require(Arrays.equals(bytes, call.piece(piece)), new String(bytes, 0, 30, US_ASCII));
        }
        require(socket || wire.readRest() == 0, "more than the body");
        return true;
    }

    private static void require(boolean right, Object received) {
        if (!right) {
            throw new IllegalStateException("Wrong bytes: " + received);
        }
    }
}
