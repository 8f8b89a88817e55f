package dev.gatewaylb.sample.demo;

import com.github.benmanes.caffeine.cache.Caffeine;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** Counts each user's visits in its own memory, so a user who is sent elsewhere starts again at 1. */
final class CounterBackend {

    static final String HOST = "127.0.0.1";
    static final String USER_HEADER = "X-User-Id";
    static final String NAME_HEADER = "X-Backend";

    private final Map<String, Long> visits =
            Caffeine.newBuilder().maximumSize(100_000).<String, Long>build().asMap();
    private final ChannelGroup connections = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE, true);
    private final String name;
    private final DisposableServer server;

    /** Starts listening on a free loopback port. */
    CounterBackend(String name) {
        this.name = name;
        this.server = HttpServer.create()
                .host(HOST)
                .port(0)
                .doOnChannelInit((observer, channel, address) -> connections.add(channel))
                .handle(this::count)
                .bindNow();
    }

    int port() {
        return server.port();
    }

    /** Stops as a crash would: open connections are cut and new ones refused. */
    void stop() {
        server.disposeNow();
        connections.close().awaitUninterruptibly();
    }

    private Publisher<Void> count(HttpServerRequest request, HttpServerResponse response) {
        response.header(NAME_HEADER, name);
        if (request.uri().startsWith("/shop/")) {
            // A page takes a while, so that there are requests in flight to see.
            return Mono.delay(Duration.ofMillis(ThreadLocalRandom.current().nextInt(20, 150)))
                    .then(Mono.defer(response::send));
        }
        String user = Objects.requireNonNullElse(request.requestHeaders().get(USER_HEADER), "");
        long visit = visits.merge(user, 1L, Long::sum);
        return response.header("Content-Type", "application/json")
                .sendString(Mono.just("{\"backend\":\"" + name + "\",\"visit\":" + visit + "}\n"));
    }
}
