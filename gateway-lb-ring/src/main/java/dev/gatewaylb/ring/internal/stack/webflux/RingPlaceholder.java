package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.context.ApplicationContext;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A {@code Ring} as it was written. A filter does not know its route, so {@link RingRouteLocator} replaces it. */
public final class RingPlaceholder implements GatewayFilter {

    private static final AtomicLong COUNT = new AtomicLong();

    /** The gateway makes a route's default filters before its own, and then sorts them all. */
    final long number = COUNT.incrementAndGet();

    final Map<String, String> arguments;
    final boolean inJava;

    public RingPlaceholder(Map<String, String> arguments, boolean inJava) {
        this.arguments = arguments;
        this.inJava = inJava;
    }

    static @Nullable RingPlaceholder in(GatewayFilter filter) {
        if (filter instanceof OrderedGatewayFilter ordered) {
            return in(ordered.getDelegate());
        }
        return filter instanceof RingPlaceholder ring ? ring : null;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ApplicationContext context = exchange.getApplicationContext();
        if (context != null && !context.getBean(RouteRegistry.class).settings().enabled()) {
            return chain.filter(exchange);
        }
        return Mono.error(new IllegalStateException("Ring works only as a route's own filter or in default-filters, and"
                + " not inside another filter or under an application's own cachedCompositeRouteLocator bean"));
    }

    @Override
    public String toString() {
        return "[Ring " + new TreeMap<>(arguments) + "]";
    }
}
