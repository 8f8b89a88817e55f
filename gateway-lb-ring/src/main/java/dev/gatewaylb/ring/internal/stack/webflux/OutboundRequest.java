package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.request.Outbound;
import dev.gatewaylb.ring.internal.request.RingRequest;
import java.net.URI;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;

/** A request as the backend must see it. Spring's builder would also parse its path anew, and begin on its body. */
final class OutboundRequest extends ServerHttpRequestDecorator {

    private final RingRequest ring;

    /** Null if they are the client's. */
    private final @Nullable HttpHeaders changed;

    /** Whether the client sent what only the gateway may. */
    private final boolean forged;

    private OutboundRequest(ServerHttpRequest request, RingRequest ring, @Nullable HttpHeaders changed) {
        super(request);
        this.ring = ring;
        this.changed = changed;
        this.forged = RingHeaders.mustTell(request.getHeaders(), null);
    }

    static OutboundRequest of(ServerHttpRequest request, RingRequest ring) {
        Outbound outbound = ring.outbound();
        if (outbound == null) {
            return new OutboundRequest(request, ring, null);
        }
        HttpHeaders headers = copy(request.getHeaders());
        outbound.change(headers);
        URI uri = outbound.change(request.getURI());
        return new OutboundRequest(
                uri.equals(request.getURI())
                        ? request
                        : request.mutate().uri(uri).build(),
                ring,
                HttpHeaders.readOnlyHttpHeaders(headers));
    }

    /** A move is known only once the balancer, further in, has chosen. */
    @Override
    public HttpHeaders getHeaders() {
        HttpHeaders headers = changed != null ? changed : super.getHeaders();
        String previous = ring.previousInstance();
        if (forged || previous != null) {
            headers = copy(headers);
            RingHeaders.tell(headers, previous);
        }
        return headers;
    }

    private static HttpHeaders copy(HttpHeaders headers) {
        HttpHeaders copy = new HttpHeaders();
        headers.forEach((name, values) -> copy.put(name, new ArrayList<>(values)));
        return copy;
    }
}
