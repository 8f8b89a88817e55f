package dev.gatewaylb.ring.gateway;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Reads a key for the source {@code bean:NAME}, where NAME is this bean's name. It must not block. */
@FunctionalInterface
public interface RingKeyResolver {

    /** The request's key; empty or blank if it has none. */
    Mono<String> resolve(ServerWebExchange exchange);
}
