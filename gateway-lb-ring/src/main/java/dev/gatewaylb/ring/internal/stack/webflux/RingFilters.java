package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.route.BoundRoute;
import dev.gatewaylb.ring.internal.route.Call;
import dev.gatewaylb.ring.internal.route.RequestRejectedException;
import java.net.URI;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.netty.http.server.HttpServerRequest;

/**
 * The three filters that one {@code Ring} becomes. The outermost sees a request's true end. The key is read where the
 * user put {@code Ring}, so it sees what earlier filters added. The innermost wraps Spring's load-balancer filter,
 * inside any {@code Retry}, and sees each attempt.
 */
final class RingFilters {

    private static final AtomicLong COUNT = new AtomicLong();

    /** What the three share for one request. */
    private static final class Passage {
        final String originalPath;
        volatile @Nullable Call call;
        volatile boolean over;
        boolean upgrade;

        Passage(String originalPath) {
            this.originalPath = originalPath;
        }
    }

    private record Named(String name, int order, GatewayFilter filter) implements GatewayFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            return filter.filter(exchange, chain);
        }

        @Override
        public int getOrder() {
            return order;
        }

        @Override
        public String toString() {
            return "[" + name + ", order = " + order + "]";
        }
    }

    /** Its own, because a fallback runs a second route on the same attributes. */
    private final String attribute = RingFilters.class.getName() + '.' + COUNT.incrementAndGet();

    private final BoundRoute route;
    private final KeyBeans beans;
    private final Function<ServiceInstance, Mono<Boolean>> probe;

    RingFilters(BoundRoute route, Route source, KeyBeans beans, ConnectProbe probe) {
        this.route = route;
        this.beans = beans;
        this.probe = probe.on(source);
    }

    GatewayFilter outermost() {
        return new Named("Ring end of request", Ordered.HIGHEST_PRECEDENCE + 100, this::watch);
    }

    GatewayFilter keyReader(int order) {
        return new Named("Ring key = " + route.arguments().key(), order, this::readKey);
    }

    GatewayFilter failover() {
        return new Named(
                "Ring failover", ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER - 1, this::attempt);
    }

    private Mono<Void> watch(ServerWebExchange exchange, GatewayFilterChain chain) {
        Passage passage = new Passage(exchange.getRequest().getURI().getRawPath());
        exchange.getAttributes().put(attribute, passage);
        return chain.filter(exchange)
                .onErrorResume(RequestRejectedException.class, refusal -> refuse(exchange.getResponse(), refusal))
                .doFinally(signal -> end(exchange, passage, signal));
    }

    /** Not Boot's error page, which hides the cause and repeats the path, where a key may be. */
    private static Mono<Void> refuse(ServerHttpResponse response, RequestRejectedException refusal) {
        if (!response.setStatusCode(refusal.getStatusCode())) {
            return Mono.error(refusal);
        }
        return response.writeWith(Mono.just(response.bufferFactory().wrap(refusal.render(response.getHeaders()))));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // addListener returns the future that it was called on.
    private static void end(ServerWebExchange exchange, Passage passage, SignalType signal) {
        passage.over = true;
        Call call = passage.call;
        if (call == null) {
            return;
        }
        // The filter chain ends at a WebSocket's handshake.
        if (signal != SignalType.ON_ERROR
                && upgraded(exchange, passage)
                && nativeRequest(exchange.getRequest()) instanceof HttpServerRequest request) {
            request.withConnection(
                    connection -> connection.channel().closeFuture().addListener(closed -> call.end()));
        } else {
            call.end();
        }
    }

    private static @Nullable Object nativeRequest(ServerHttpRequest request) {
        if (request instanceof ServerHttpRequestDecorator decorator) {
            return nativeRequest(decorator.getDelegate());
        }
        return request instanceof AbstractServerHttpRequest server ? server.getNativeRequest() : null;
    }

    /** The response has no status of its own at a handshake: the server sends the 101 after it is committed. */
    private static boolean upgraded(ServerWebExchange exchange, Passage passage) {
        return passage.upgrade && ServerWebExchangeUtils.isAlreadyRouted(exchange) && status(exchange) < 300;
    }

    private static int status(ServerWebExchange exchange) {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return status == null ? HttpStatus.OK.value() : status.value();
    }

    private Mono<Void> readKey(ServerWebExchange exchange, GatewayFilterChain chain) {
        Passage passage = exchange.getRequiredAttribute(attribute);
        if (passage.call != null) {
            // A Retry that stands before Ring.
            return chain.filter(exchange);
        }
        ExchangeView request = new ExchangeView(exchange, passage.originalPath, beans);
        // A bad request is answered here, or a client could open a CircuitBreaker that stands before Ring.
        return route.begin(
                request,
                call -> proceed(exchange, chain, passage, call),
                refusal -> refuse(exchange.getResponse(), refusal));
    }

    private Mono<Void> proceed(ServerWebExchange exchange, GatewayFilterChain chain, Passage passage, Call call) {
        passage.call = call;
        if (passage.over) {
            // The client went while another thread was reading the key.
            call.end();
            return Mono.empty();
        }
        passage.upgrade =
                "websocket".equalsIgnoreCase(exchange.getRequest().getHeaders().getFirst(HttpHeaders.UPGRADE));
        if (passage.upgrade) {
            call.probeWith(probe);
        }
        if (passage.upgrade || route.needsResponse()) {
            exchange.getResponse().beforeCommit(() -> beforeCommit(exchange, passage, call));
        }
        return chain.filter(exchange);
    }

    private static Mono<Void> beforeCommit(ServerWebExchange exchange, Passage passage, Call call) {
        HttpHeaders headers = exchange.getResponse().getHeaders();
        if (upgraded(exchange, passage)) {
            int switching = HttpStatus.SWITCHING_PROTOCOLS.value();
            return after(call.responded(switching).thenCompose(moved -> call.beforeCommit(switching, headers)));
        }
        return after(call.beforeCommit(status(exchange), headers));
    }

    private Mono<Void> attempt(ServerWebExchange exchange, GatewayFilterChain chain) {
        Call call = exchange.<Passage>getRequiredAttribute(attribute).call;
        if (call == null) {
            return Mono.error(new IllegalStateException("Ring must be ordered before the load-balancer filter"));
        }
        exchange.getAttributes().put(Call.ATTRIBUTE, call);
        call.attempt();
        URI balanced = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR);
        return send(exchange, chain, call, balanced).then(Mono.defer(() -> responded(exchange, call)));
    }

    private Mono<Void> responded(ServerWebExchange exchange, Call call) {
        int status = status(exchange);
        CompletableFuture<Void> moved = call.responded(status);
        if (!route.needsResponse()) {
            call.noteStream(status, exchange.getResponse().getHeaders());
        }
        return after(moved);
    }

    /** Nothing has read the body before a connection is made, so failing over needs no buffer. */
    private static Mono<Void> send(ServerWebExchange exchange, GatewayFilterChain chain, Call call, URI balanced) {
        Object earlierResponse = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        return chain.filter(exchange).onErrorResume(error -> {
            // Before the request is routed and after its response, an error is from another filter's own call.
            boolean fromInstance = ServerWebExchangeUtils.isAlreadyRouted(exchange)
                    && Objects.equals(
                            exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR), earlierResponse);
            if (fromInstance && call.failsOver(error)) {
                ServerWebExchangeUtils.reset(exchange);
                exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR, balanced);
                return send(exchange, chain, call, balanced);
            }
            RequestRejectedException refusal = call.refusal();
            return Mono.error(refusal != null ? refusal : error);
        });
    }

    private static Mono<Void> after(CompletableFuture<Void> future) {
        return future.isDone() && !future.isCompletedExceptionally() ? Mono.empty() : Mono.fromFuture(future, true);
    }
}
