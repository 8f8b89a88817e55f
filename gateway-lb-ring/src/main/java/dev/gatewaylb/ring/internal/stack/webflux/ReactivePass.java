package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.request.Sent;
import java.net.URI;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** One way through the rest of the reactive gateway's chain: Spring's load-balancer filter, and its routing filter. */
final class ReactivePass implements Failover.Pass<Void> {

    private final ServerWebExchange exchange;
    private final ReactiveExchange view;
    private final Function<ServerWebExchange, Mono<Void>> chain;
    private final WatchedRequest watched;
    private final URI balanced;
    private final @Nullable Object earlierResponse;
    private final Sinks.Empty<Void> interrupted = Sinks.unsafe().empty();
    private volatile boolean lost;

    ReactivePass(
            ServerWebExchange exchange,
            ReactiveExchange view,
            RingRequest request,
            Function<ServerWebExchange, Mono<Void>> chain) {
        this.exchange = exchange;
        this.view = view;
        this.chain = chain;
        this.watched = new WatchedRequest(OutboundRequest.of(exchange.getRequest(), request));
        this.balanced = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        this.earlierResponse = exchange.getAttribute(CLIENT_RESPONSE_ATTR);
    }

    @Override
    public Mono<Void> send() {
        view.connectError = null;
        Mono<Void> sent = chain.apply(exchange.mutate().request(watched).build());
        return interrupted
                .asMono()
                .or(
                        view.isUpgrade()
                                ? sent.onErrorMap(error -> requireNonNullElse(view.connectError, error))
                                        .contextWrite(context -> context.put(ReactiveExchange.class, view))
                                : sent);
    }

    @Override
    public void interrupt(Exception error) {
        lost = true;
        view.scheduler().schedule(() -> interrupted.tryEmitError(error));
    }

    /** Before the request is routed and after its response, an error is from another filter's own call. */
    @Override
    public @Nullable Sent abandon() {
        boolean fromInstance = (lost || view.connectError != null || ServerWebExchangeUtils.isAlreadyRouted(exchange))
                && Objects.equals(exchange.getAttribute(CLIENT_RESPONSE_ATTR), earlierResponse);
        return fromInstance ? watched.abandon() : null;
    }

    @Override
    public void reset() {
        ServerWebExchangeUtils.reset(exchange);
        exchange.getAttributes().put(GATEWAY_REQUEST_URL_ATTR, balanced);
    }
}
