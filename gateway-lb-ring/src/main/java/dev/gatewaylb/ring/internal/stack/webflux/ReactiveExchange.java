package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.request.RingRequest;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.Principal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.reactive.socket.CloseStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.websocket.WebsocketOutbound;

/** One request in the reactive gateway, as the three filters of its {@code Ring} share it. */
final class ReactiveExchange implements RequestView {

    private final String originalPath;
    private final List<String> originalCookies;
    private final KeyBeans beans;
    private final BodyBudget bodies;
    private final TrustedProxies proxies;
    private final Function<ServiceInstance, Mono<Void>> probe;

    /** As it is where {@code Ring} stands among the route's filters. */
    private ServerWebExchange exchange;

    /** Whether the response's commit waits for the request. */
    boolean hooked;

    /** Why the test before a WebSocket's handshake failed, if it did. */
    volatile @Nullable Throwable connectError;

    /**
     * Where a WebSocket's request ends. A handshake that fails closes the client's socket before it is reported, and on
     * any other thread that could pass for a client that gave up.
     */
    volatile Executor handshakeLoop = Runnable::run;

    private boolean upgrade;
    private volatile @Nullable RingRequest request;
    private volatile boolean over;

    /** Null unless a key has been sought in it. */
    private volatile @Nullable ReactiveBody body;

    ReactiveExchange(
            ServerWebExchange exchange,
            boolean readsCookies,
            BodyBudget bodies,
            KeyBeans beans,
            TrustedProxies proxies,
            Function<ServiceInstance, Mono<Void>> probe) {
        this.exchange = exchange;
        this.originalPath = exchange.getRequest().getURI().getRawPath();
        this.originalCookies =
                readsCookies ? RequestText.all(exchange.getRequest().getHeaders(), HttpHeaders.COOKIE) : List.of();
        this.bodies = bodies;
        this.beans = beans;
        this.proxies = proxies;
        this.probe = probe;
    }

    void reachedRing(ServerWebExchange filtered) {
        exchange = filtered;
        upgrade = "websocket".equalsIgnoreCase(headers().getFirst(HttpHeaders.UPGRADE));
    }

    /** Null until the key is read. */
    @Nullable
    RingRequest request() {
        return request;
    }

    /** False if the client went while another thread was reading the key. */
    boolean admitted(RingRequest admitted) {
        request = admitted;
        return !over;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // addListener returns the future that it was called on.
    void end(SignalType signal) {
        over = true;
        closeBody();
        RingRequest ending = request;
        if (ending == null) {
            return;
        }
        // The filter chain ends at a WebSocket's handshake.
        if (signal != SignalType.ON_ERROR
                && upgraded()
                && nativeRequest(exchange.getRequest()) instanceof HttpServerRequest server) {
            server.withConnection(connection ->
                    connection.channel().closeFuture().addListener(closed -> handshakeLoop.execute(ending::end)));
        } else {
            ending.end();
        }
    }

    private void closeBody() {
        ReactiveBody read = body;
        if (read != null) {
            read.close();
        }
    }

    /** The exchange that goes on from {@code Ring}. */
    ServerWebExchange withBody(ServerWebExchange filtered) {
        ReactiveBody read = body;
        return read == null ? filtered : read.restore(filtered);
    }

    @Override
    public Mono<String> body(String pointer) {
        if (upgrade) {
            return Mono.empty();
        }
        ReactiveBody read = body;
        if (read == null) {
            read = new ReactiveBody(exchange.getRequest().getBody(), bodies);
            body = read;
        }
        if (over) {
            closeBody();
        }
        return read.held.find(pointer);
    }

    private static @Nullable Object nativeRequest(ServerHttpRequest request) {
        if (request instanceof ServerHttpRequestDecorator decorator) {
            return nativeRequest(decorator.getDelegate());
        }
        return request instanceof AbstractServerHttpRequest server ? server.getNativeRequest() : null;
    }

    /** The response has no status of its own at a handshake: the server sends the 101 after it is committed. */
    boolean upgraded() {
        return upgrade && ServerWebExchangeUtils.isAlreadyRouted(exchange) && status(exchange) < 300;
    }

    static int status(ServerWebExchange exchange) {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return status == null ? HttpStatus.OK.value() : status.value();
    }

    /** Waits for a store, and goes on where the request was. */
    Mono<Void> after(CompletableFuture<?> future) {
        return future.isDone() && !future.isCompletedExceptionally()
                ? Mono.empty()
                : Mono.fromFuture(future, true).publishOn(scheduler()).then();
    }

    @Override
    public Scheduler scheduler() {
        AtomicReference<Scheduler> loop = new AtomicReference<>(Schedulers.parallel());
        if (nativeRequest(exchange.getRequest()) instanceof HttpServerRequest server) {
            server.withConnection(connection ->
                    loop.set(Schedulers.fromExecutor(connection.channel().eventLoop())));
        }
        return requireNonNull(loop.get());
    }

    /** Under HTTP/2 the channel is the one stream's. A clean end would pass off a cut download as whole. */
    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The request's end follows from the close.
    public void disconnect() {
        if (nativeRequest(exchange.getRequest()) instanceof HttpServerRequest server) {
            server.withConnection(connection -> connection.channel().eventLoop().execute(() -> {
                Connection current = Connection.from(connection.channel());
                if (upgrade && current instanceof WebsocketOutbound socket) {
                    socket.sendClose(CloseStatus.SERVICE_RESTARTED.getCode(), "")
                            .onErrorComplete()
                            .subscribe();
                } else if (!over) {
                    connection.channel().close();
                }
            }));
        }
    }

    @Override
    public boolean isUpgrade() {
        return upgrade;
    }

    /** A handshake made on another event loop sends its 101 before it can read frames, and loses the client's first. */
    @Override
    public Mono<Boolean> accepts(ServiceInstance instance) {
        return probe.apply(instance)
                .thenReturn(true)
                .doOnError(error -> connectError = error)
                .onErrorReturn(false)
                .publishOn(scheduler());
    }

    @Override
    public List<String> originalCookies() {
        return originalCookies;
    }

    @Override
    public String originalPath() {
        return originalPath;
    }

    @Override
    public String method() {
        return exchange.getRequest().getMethod().name();
    }

    @Override
    public HttpHeaders headers() {
        return exchange.getRequest().getHeaders();
    }

    @Override
    public URI uri() {
        return exchange.getRequest().getURI();
    }

    @Override
    public @Nullable String pathVariable(String name) {
        return ServerWebExchangeUtils.getUriTemplateVariables(exchange).get(name);
    }

    @Override
    public @Nullable String remoteAddress() {
        InetSocketAddress remote = exchange.getRequest().getRemoteAddress();
        if (remote == null) {
            return null;
        }
        return remote.getAddress() == null
                ? remote.getHostString()
                : remote.getAddress().getHostAddress();
    }

    @Override
    public TrustedProxies trustedProxies() {
        return proxies;
    }

    @Override
    public Mono<Principal> principal() {
        return exchange.getPrincipal();
    }

    @Override
    public Mono<String> bean(String name) {
        return beans.resolve(name, exchange);
    }
}
