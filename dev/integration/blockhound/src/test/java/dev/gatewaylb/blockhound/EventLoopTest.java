package dev.gatewaylb.blockhound;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static dev.gatewaylb.testing.TestRegistry.instance;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.gateway.RingKeyResolver;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingOperationError;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** No request blocks an event loop. Nothing is warmed up, so first requests count too. */
class EventLoopTest {

    /** Recorded rather than thrown, because the code that blocked might catch the error and carry on. */
    static final Queue<BlockingOperationError> blocked = new ConcurrentLinkedQueue<>();

    static {
        BlockHound.builder()
                .loadIntegrations()
                // The application's appender decides whether a log line blocks.
                .allowBlockingCallsInside("ch.qos.logback.classic.Logger", "callAppenders")
                .blockingMethodCallback(method -> blocked.add(new BlockingOperationError(method)))
                .install();
    }

    static final List<String> USERS = keys("u", 12);

    static final RingKeyResolver BLOCKS = exchange -> {
        LockSupport.parkNanos(1);
        return Mono.just("u");
    };

    @AutoClose
    static RedisServer redis;

    @AutoClose
    static TestGateway gateway;

    /** Not in the fields' initialisers, where a missing Redis would fail the class rather than skip it. */
    @BeforeAll
    static void start() {
        redis = RedisServer.start();
        gateway = TestGateway.of(ROUTES
                        + route("none", ring("sticky: none", "load-factor: 1.25"))
                        + route("memory", ring("sticky: memory"))
                        + route("cookie", ring("sticky: cookie"))
                        + route("redis", ring("sticky: redis"))
                        + route("outage", ring("sticky: redis"))
                        + route("learn-memory", ring("sticky: memory", "learn: 'cookie:session'"))
                        + route("learn-redis", ring("sticky: redis", "learn: 'cookie:session'"))
                        + route("learn-sealed", ring("sticky: sealed-id", "learn: 'cookie:session'"))
                        + route("zoned", ring("sticky: memory"))
                        + route("blocks", "'Ring=bean:blocks'"))
                .properties(redis.properties())
                .properties(
                        "gateway.ring.secrets=" + Base64.getEncoder().encodeToString(new byte[32]),
                        "spring.cloud.loadbalancer.zone=east",
                        "spring.cloud.loadbalancer.clients.zoned.configurations=zone-preference")
                .bean("blocks", RingKeyResolver.class, BLOCKS)
                .start();
    }

    @AutoClose("disposeNow")
    final DisposableServer a = backend("A");

    @AutoClose("disposeNow")
    final DisposableServer b = backend("B");

    final Map<String, String> cookies = new ConcurrentHashMap<>();

    /** Answers with its name, by WebSocket if asked. It keeps no connection, so once stopped it refuses at once. */
    static DisposableServer backend(String name) {
        return HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) -> {
                    if (request.requestHeaders().contains("Upgrade")) {
                        return response.sendWebsocket(
                                (in, out) -> out.sendString(Mono.just(name)).neverComplete());
                    }
                    if (request.uri().startsWith("/learn")) {
                        response.header("Set-Cookie", "session=" + System.nanoTime() + "; Max-Age=60");
                    }
                    return response.keepAlive(false).sendString(Mono.just(name));
                })
                .bindNow();
    }

    String request(String route, String user) {
        HttpResponse<String> response = gateway.get("/" + route, USER, user, "Cookie", cookies.getOrDefault(user, ""));
        response.headers().firstValue("Set-Cookie").ifPresent(line -> cookies.put(user, line.replaceFirst(";.*", "")));
        return Client.answer(response);
    }

    String socket(String route, String user) {
        return HttpClient.newConnection()
                .headers(headers -> headers.set(USER, user).set("Cookie", cookies.getOrDefault(user, "")))
                .websocket()
                .uri("ws://127.0.0.1:" + gateway.port() + "/" + route)
                .handle((in, out) -> in.receive().asString())
                .blockFirst(Duration.ofSeconds(60));
    }

    Iterable<String> requests(String route, List<String> users) {
        return Client.inParallel(4, users, user -> request(route, user)).values();
    }

    @AfterEach
    void nothingBlocked() {
        AssertionError failure = new AssertionError("An event loop was blocked");
        for (Throwable call = blocked.poll(); call != null; call = blocked.poll()) {
            failure.addSuppressed(call);
        }
        if (failure.getSuppressed().length > 0) {
            throw failure;
        }
    }

    @Test
    void aBlockingCallOnTheRequestPathIsCaught() {
        gateway.serve("blocks", instance(a.port()));
        assertThat(request("blocks", "u")).isEqualTo("A");
        assertThat(blocked.poll()).hasMessageContaining("park").hasStackTraceContaining("KeyBeans.resolve");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"none", "memory", "cookie", "redis", "learn-memory", "learn-redis", "learn-sealed", "zoned"})
    void placingPinningWebSocketsAndFailoverNeverBlock(String route) {
        gateway.serve(route, instance(a.port()));
        assertThat(requests(route, USERS)).containsOnly("A");
        assertThat(requests(route, USERS)).containsOnly("A");
        assertThat(socket(route, "u-0")).isEqualTo("A");

        gateway.serve(route, instance(a.port()), instance(b.port(), "ring-draining", "true"));
        a.disposeNow();

        assertThat(socket(route, "u-0")).isEqualTo("B");
        assertThat(requests(route, USERS)).containsOnly("B");
        assertThat(gateway.get("/" + route).body()).isEqualTo("B");
    }

    @Test
    void aDeadRedisNeverBlocks() {
        gateway.serve("outage", instance(a.port()));
        assertThat(requests("outage", USERS)).containsOnly("A");
        redis.kill();
        try {
            assertThat(requests("outage", keys("during", 12))).containsOnly("A");
        } finally {
            redis.restart();
        }
        redis.awaitReply("outage", "KEYS", "*outage*");
        assertThat(requests("outage", keys("after", 12))).containsOnly("A");
    }
}
