package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.request.RingRequest;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;

/**
 * Sets {@code Ring-Version}, after all other filters of headers. It removes a client's own at the server's door, because a
 * tracer would take that as baggage and pass it on.
 */
public final class VersionHeaderFilter implements HttpHeadersFilter, BeanPostProcessor, Ordered {

    /** Not an {@code HttpHandlerDecoratorFactory}: that is a {@code Function}, which Spring Cloud Stream would bind to a broker. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return bean instanceof HttpHandler server && name.equals("httpHandler")
                ? (HttpHandler) (request, response) -> server.handle(cleaned(request), response)
                : bean;
    }

    private static ServerHttpRequest cleaned(ServerHttpRequest request) {
        HttpHeaders sent = request.getHeaders();
        if (!RingHeaders.namesVersion(sent.getFirst(RingHeaders.VERSION), RequestText.all(sent, RingHeaders.BAGGAGE))) {
            return request;
        }
        HttpHeaders headers = HttpHeaders.readOnlyHttpHeaders(RingHeaders.withoutVersion(sent));
        return new ServerHttpRequestDecorator(request) {
            @Override
            public HttpHeaders getHeaders() {
                return headers;
            }
        };
    }

    @Override
    public HttpHeaders filter(HttpHeaders headers, ServerWebExchange exchange) {
        return RingHeaders.withVersion(
                headers,
                exchange.getAttribute(RingRequest.ATTRIBUTE) instanceof RingRequest request
                        ? request.instanceVersion()
                        : null);
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }
}
