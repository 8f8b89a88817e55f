package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.gateway.RingKeyResolver;
import dev.gatewaylb.ring.internal.route.RouteErrors;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The application's resolvers, for {@code bean:NAME}. A rate limiter's {@link KeyResolver} serves as well. */
final class KeyBeans {

    private final BeanFactory beans;

    /** Only names from route definitions get here, and only if a bean has them. */
    private final Map<String, RingKeyResolver> resolvers = new ConcurrentHashMap<>();

    KeyBeans(BeanFactory beans) {
        this.beans = beans;
    }

    void check(String name) {
        Object bean = beans.containsBean(name) ? beans.getBean(name) : null;
        if (bean instanceof RingKeyResolver resolver) {
            resolvers.put(name, resolver);
        } else if (bean instanceof KeyResolver resolver) {
            resolvers.put(name, resolver::resolve);
        } else {
            throw RouteErrors.noResolver(name, bean, RingKeyResolver.class);
        }
    }

    Mono<String> resolve(String name, ServerWebExchange exchange) {
        return requireNonNull(resolvers.get(name)).resolve(exchange);
    }
}
