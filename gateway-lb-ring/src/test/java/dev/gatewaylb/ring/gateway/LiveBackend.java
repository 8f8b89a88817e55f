package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestRegistry;
import io.netty.channel.Channel;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.reactivestreams.Publisher;
import org.springframework.cloud.client.ServiceInstance;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;
import reactor.netty.resources.LoopResources;

/**
 * A backend for what WireMock cannot do: hold a request, stream, speak WebSocket, and answer tens of thousands quickly.
 * The last segment of the path says what to do; otherwise it answers with its name.
 */
final class LiveBackend implements AutoCloseable {

    private static final LoopResources LOOPS = LoopResources.create("backend", 1, true);

    final String name;
    final AtomicInteger held = new AtomicInteger();
    final AtomicInteger everHeld = new AtomicInteger();
    final AtomicInteger requests = new AtomicInteger();
    volatile boolean hangs;

    /** What it does instead for every request but a probe, unless that is null. */
    volatile String workers;

    /** Whether everything gets a sidecar's 503. */
    volatile boolean deadBehindASidecar;

    private final int port = Programs.freePort();
    private final Set<Channel> channels = ConcurrentHashMap.newKeySet();
    private volatile Sinks.Empty<Void> released = Sinks.empty();
    private DisposableServer server;

    LiveBackend(String name) {
        this.name = name;
        restart();
    }

    static List<LiveBackend> fleet(String prefix, int size) {
        return Client.keys(prefix, size).stream().map(LiveBackend::new).toList();
    }

    static ServiceInstance[] instances(List<LiveBackend> backends) {
        return backends.stream().map(LiveBackend::instance).toArray(ServiceInstance[]::new);
    }

    ServiceInstance instance(String... metadata) {
        ServiceInstance instance = TestRegistry.instance(port, metadata);
        instance.getMetadata().put("ring-id", name);
        return instance;
    }

    void release() {
        Sinks.Empty<Void> waiting = released;
        released = Sinks.empty();
        waiting.tryEmitEmpty();
    }

    void restart() {
        hangs = false;
        if (server == null) {
            server = HttpServer.create()
                    .runOn(LOOPS)
                    .host("127.0.0.1")
                    .port(port)
                    .httpRequestDecoder(decoder -> decoder.maxHeaderSize(64 * 1024))
                    .doOnChannelInit((observer, channel, address) -> {
                        channels.add(channel);
                        channel.closeFuture()
                                .addListener(closed -> channels.remove(channel))
                                .isDone();
                    })
                    .handle(this::answer)
                    .bindNow();
        }
    }

    private Publisher<Void> answer(HttpServerRequest request, HttpServerResponse response) {
        requests.incrementAndGet();
        if (deadBehindASidecar) {
            return response.status(503).send();
        }
        String asked = request.fullPath().substring(request.fullPath().lastIndexOf('/') + 1);
        boolean probe = request.method().name().equals("OPTIONS");
        String action = hangs ? "hold" : workers == null || probe ? asked : workers;
        Mono<String> ownName = Mono.just(name);
        return switch (action) {
            case "hold" -> response.sendString(hold().then(ownName));
            case "events" ->
                response.sse()
                        .sendString(ownName.map(text -> "data:" + text + "\n\n").concatWith(hold().then(Mono.empty())));
            case "socket" ->
                response.sendWebsocket((in, out) ->
                        out.sendString(ownName.concatWith(in.receive().asString())));
            case "digest" ->
                response.sendString(request.receive().aggregate().asByteArray().map(body -> name + ' ' + digest(body)));
            case "forbid" -> response.status(403).send();
            case "reset" ->
                request.receive()
                        .then(Mono.fromRunnable(() -> request.withConnection(
                                connection -> connection.channel().close().isDone())));
            default -> response.sendString(ownName);
        };
    }

    private Mono<Void> hold() {
        Mono<Void> until = released.asMono();
        held.incrementAndGet();
        everHeld.incrementAndGet();
        return until.doFinally(signal -> held.decrementAndGet());
    }

    static String digest(byte[] body) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(body));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /** As a crash does: no new connections, and the open ones dropped. */
    void kill() {
        if (server != null) {
            server.channel().close().syncUninterruptibly();
            List.copyOf(channels).forEach(channel -> channel.close().syncUninterruptibly());
            server = null;
        }
    }

    @Override
    public void close() {
        kill();
    }
}
