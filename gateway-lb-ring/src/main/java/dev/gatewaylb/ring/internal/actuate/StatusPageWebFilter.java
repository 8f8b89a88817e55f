package dev.gatewaylb.ring.internal.actuate;

import java.net.URI;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Redirects {@code ui/} to the status page, in WebFlux. */
public final class StatusPageWebFilter implements WebFilter {

    private final @Nullable String path;

    public StatusPageWebFilter(PathMappedEndpoints endpoints) {
        this.path = StatusPage.slashedPath(endpoints);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!exchange.getRequest().getPath().pathWithinApplication().value().equals(path)) {
            return chain.filter(exchange);
        }
        ServerHttpResponse response = exchange.getResponse();
        response.setStatusCode(HttpStatus.FOUND);
        response.getHeaders().setLocation(URI.create(StatusPage.WITHOUT_SLASH));
        return response.setComplete();
    }
}
