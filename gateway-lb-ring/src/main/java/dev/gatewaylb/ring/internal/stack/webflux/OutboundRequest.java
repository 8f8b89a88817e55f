package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.request.Outbound;
import java.net.URI;
import java.util.ArrayList;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;

/** A request as the backend must see it. Spring's builder would also parse its path anew, and begin on its body. */
final class OutboundRequest extends ServerHttpRequestDecorator {

    private final HttpHeaders headers;

    private OutboundRequest(ServerHttpRequest request, HttpHeaders headers) {
        super(request);
        this.headers = headers;
    }

    static ServerHttpRequest of(ServerHttpRequest request, Outbound outbound) {
        URI uri = outbound.change(request.getURI());
        if (!uri.equals(request.getURI())) {
            return request.mutate().uri(uri).headers(outbound::change).build();
        }
        HttpHeaders headers = new HttpHeaders();
        request.getHeaders().forEach((name, values) -> headers.put(name, new ArrayList<>(values)));
        outbound.change(headers);
        return new OutboundRequest(request, HttpHeaders.readOnlyHttpHeaders(headers));
    }

    @Override
    public HttpHeaders getHeaders() {
        return headers;
    }
}
