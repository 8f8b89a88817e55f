package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.route.RequestView;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A reactive request, as it is where {@code Ring} stands among the route's filters. */
record ExchangeView(ServerWebExchange exchange, String originalPath, KeyBeans beans) implements RequestView {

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

    /** The server has applied forwarding headers to this address, if it is configured to trust them. */
    @Override
    public @Nullable String ip() {
        InetSocketAddress remote = exchange.getRequest().getRemoteAddress();
        if (remote == null) {
            return null;
        }
        return remote.getAddress() == null
                ? remote.getHostString()
                : remote.getAddress().getHostAddress();
    }

    @Override
    public Mono<String> principal() {
        return exchange.<Principal>getPrincipal().flatMap(principal -> Mono.justOrEmpty(principal.getName()));
    }

    @Override
    public Mono<String> bean(String name) {
        return beans.resolve(name, exchange);
    }
}
