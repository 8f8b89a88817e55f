package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.request.Admission;
import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.RequestRejectedException;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.route.Route;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * The three filters that one {@code Ring} becomes. The outermost sees a request's true end. The key is read where the
 * user put {@code Ring}, so it sees what earlier filters added. The innermost wraps Spring's load-balancer filter,
 * inside any {@code Retry}, and sees each attempt.
 */
final class RingFilters {

    private static final AtomicLong COUNT = new AtomicLong();

    /**
     * Extends the gateway's own class, because the gateway sorts a route's filters at each request, and that is
     * quickest if all have one class.
     */
    private static final class Named extends OrderedGatewayFilter {
        private final String name;

        Named(String name, int order, GatewayFilter filter) {
            super(filter, order);
            this.name = name;
        }

        @Override
        public String toString() {
            return "[" + name + ", order = " + getOrder() + "]";
        }
    }

    /** Each route has its own attribute, because a fallback runs a second route on the same exchange. */
    private final String attribute = RingFilters.class.getName() + '.' + COUNT.incrementAndGet();

    private final Route route;
    private final KeyBeans beans;
    private final TrustedProxies proxies;
    private final Function<ServiceInstance, Mono<Void>> probe;
    private final LoadBalancerShortcut shortcut;

    RingFilters(
            Route route,
            KeyBeans beans,
            TrustedProxies proxies,
            Function<ServiceInstance, Mono<Void>> probe,
            LoadBalancerShortcut shortcut) {
        this.route = route;
        this.beans = beans;
        this.proxies = proxies;
        this.probe = probe;
        this.shortcut = shortcut;
    }

    GatewayFilter outermost() {
        return new Named("Ring end of request", Ordered.HIGHEST_PRECEDENCE + 100, this::watch);
    }

    GatewayFilter keyReader(int order) {
        return new Named("Ring key = " + route.config().key(), order, this::readKey);
    }

    GatewayFilter failover() {
        return new Named(
                "Ring failover", ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER - 1, this::attempt);
    }

    private Mono<Void> watch(ServerWebExchange exchange, GatewayFilterChain chain) {
        KeySource carrier = route.affinity().carrier();
        boolean readsCookies = carrier != null && carrier.kind() == KeySource.Kind.COOKIE;
        IdPlaces ids = route.config().ids();
        ReactiveExchange view = new ReactiveExchange(exchange, readsCookies, route.bodies(), beans, proxies, probe);
        exchange.getAttributes().put(attribute, view);
        return chain.filter(
                        ids != null && ids.inBody()
                                ? exchange.mutate()
                                        .response(new ScannedResponse(exchange.getResponse(), view))
                                        .build()
                                : exchange)
                // Reactor looks its context up along the whole chain of operators, several times a request. This
                // operator caches it.
                .contextWrite(Function.identity())
                .onErrorResume(error -> fail(exchange.getResponse(), view, error))
                .doFinally(view::end);
    }

    /**
     * Answers in the event loop's next turn. Reactor Netty 1.2 stops reading a connection if a request that had to queue is
     * answered on the spot, and a quick client's request queues behind the end of the previous response.
     */
    private static Mono<Void> fail(ServerHttpResponse response, ReactiveExchange view, Throwable error) {
        return Mono.defer(() -> {
                    // Not Boot's error page, which hides the cause and repeats the path, where a key may be.
                    if (error instanceof RequestRejectedException rejection
                            && response.setStatusCode(rejection.getStatusCode())) {
                        byte[] body = rejection.render(response.getHeaders());
                        return response.writeWith(
                                Mono.just(response.bufferFactory().wrap(body)));
                    }
                    return Mono.<Void>error(error);
                })
                .subscribeOn(view.scheduler());
    }

    private Mono<Void> readKey(ServerWebExchange exchange, GatewayFilterChain chain) {
        ReactiveExchange view = exchange.getRequiredAttribute(attribute);
        if (view.request() != null) {
            // A Retry that stands before Ring.
            return chain.filter(view.withBody(exchange));
        }
        view.reachedRing(exchange);
        // A bad request is answered here, or a client could open a CircuitBreaker that stands before Ring.
        return Admission.admit(
                route,
                view,
                request -> proceed(exchange, chain, view, request),
                rejection -> fail(exchange.getResponse(), view, rejection));
    }

    private Mono<Void> proceed(
            ServerWebExchange exchange, GatewayFilterChain chain, ReactiveExchange view, RingRequest request) {
        if (!view.admitted(request)) {
            return Mono.empty();
        }
        hookCommit(exchange, view, request);
        return chain.filter(view.withBody(exchange));
    }

    /** Hooks the commit if that is needed by now, and says whether it is hooked. A hook costs time. */
    private static boolean hookCommit(ServerWebExchange exchange, ReactiveExchange view, RingRequest request) {
        if (!view.hooked && (view.isUpgrade() || request.needsResponse())) {
            view.hooked = true;
            exchange.getResponse().beforeCommit(() -> view.after(commit(exchange, view, request)));
        }
        return view.hooked;
    }

    private static CompletableFuture<Void> commit(
            ServerWebExchange exchange, ReactiveExchange view, RingRequest request) {
        HttpHeaders headers = exchange.getResponse().getHeaders();
        int handshake = HttpStatus.SWITCHING_PROTOCOLS.value();
        return view.upgraded()
                ? responded(request, handshake, headers).thenCompose(done -> request.beforeCommit(handshake, headers))
                : request.beforeCommit(ReactiveExchange.status(exchange), headers);
    }

    private static CompletableFuture<Void> responded(RingRequest request, int status, HttpHeaders headers) {
        CompletableFuture<Void> moved = request.responded(status, headers);
        RingHeaders.hideRelease(headers);
        return moved;
    }

    private static Mono<Void> answered(ServerWebExchange exchange, ReactiveExchange view, RingRequest request) {
        int status = ReactiveExchange.status(exchange);
        HttpHeaders headers = exchange.getResponse().getHeaders();
        CompletableFuture<Void> moved = responded(request, status, headers);
        return view.after(
                hookCommit(exchange, view, request)
                        ? moved
                        : moved.thenCompose(done -> request.beforeCommit(status, headers)));
    }

    private Mono<Void> attempt(ServerWebExchange exchange, GatewayFilterChain chain) {
        ReactiveExchange view = exchange.getRequiredAttribute(attribute);
        RingRequest request = view.request();
        if (request == null) {
            return Mono.error(new IllegalStateException("Ring must be ordered before the load-balancer filter"));
        }
        exchange.getAttributes().put(RingRequest.ATTRIBUTE, request);
        request.beginAttempt();
        URI balanced = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR);
        if ("https".equals(balanced.getScheme()) && !route.service().forcesTls()) {
            route.service().forceTls();
        }
        return Failover.send(
                        request, () -> new ReactivePass(exchange, view, request, sent -> shortcut.filter(sent, chain)))
                .then(Mono.defer(() -> answered(exchange, view, request)));
    }
}
