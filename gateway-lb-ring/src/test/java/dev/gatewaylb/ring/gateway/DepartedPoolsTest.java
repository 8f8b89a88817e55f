package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static dev.gatewaylb.testing.TestRegistry.instance;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

class DepartedPoolsTest {

    /** Shows its connections, which WireMock does not. */
    private static final class Server implements AutoCloseable {
        final List<Channel> connections = new CopyOnWriteArrayList<>();
        final CompletableFuture<String> slowAnswer = new CompletableFuture<>();
        final DisposableServer server = HttpServer.create()
                .host("127.0.0.1")
                .port(0)
                .doOnChannelInit((observer, channel, address) -> connections.add(channel))
                .handle((request, response) -> response.sendString(
                        request.uri().endsWith("/slow") ? Mono.fromFuture(slowAnswer) : Mono.just("quick")))
                .bindNow();

        @Override
        public void close() {
            server.disposeNow();
        }
    }

    @Test
    void onlyTheIdleConnectionsOfAnInstanceThatLeftAreClosed() {
        TestClock clock = new TestClock();
        try (Server leaves = new Server();
                Server stays = new Server();
                TestGateway gateway = TestGateway.of(ROUTES + route("app", "'Ring=header:X-User-Id'"))
                        .clock(clock)
                        .service("app", instance(leaves.server.port()))
                        .start()) {
            var slow = CompletableFuture.supplyAsync(() -> gateway.get("/app/slow"));
            await().atMost(Duration.ofMinutes(1)).until(() -> leaves.connections.size() == 1);
            gateway.get("/app/quick");
            gateway.serve("app", instance(stays.server.port()));
            gateway.get("/app/quick");
            Channel idle = leaves.connections.get(1);
            assertThat(idle.isOpen()).isTrue();

            AtomicInteger change = new AtomicInteger();
            await().until(() -> {
                clock.advance(Duration.ofMinutes(1));
                gateway.serve("app", instance(stays.server.port(), "ring-id", "id-" + change.incrementAndGet()));
                return !idle.isOpen();
            });

            leaves.slowAnswer.complete("whole");
            assertThat(slow.join().body()).isEqualTo("whole");
            assertThat(gateway.get("/app/quick").body()).isEqualTo("quick");
            // Later connections are probes, which the slow request may have caused.
            assertThat(stays.connections.get(0).isOpen()).isTrue();
        }
    }
}
