package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.RingHeaders;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;

/** Shows the backend the headers of a move. They are known only once the balancer, further in, has chosen. */
class AnnouncedRequest extends ServerHttpRequestDecorator {

    private final Supplier<@Nullable String> previousInstance;

    AnnouncedRequest(ServerHttpRequest request, Supplier<@Nullable String> previousInstance) {
        super(request);
        this.previousInstance = previousInstance;
    }

    @Override
    public final HttpHeaders getHeaders() {
        HttpHeaders headers = super.getHeaders();
        String previous = previousInstance.get();
        if (!RingHeaders.mustTell(headers, previous)) {
            return headers;
        }
        HttpHeaders told = new HttpHeaders();
        headers.forEach((name, values) -> values.forEach(value -> told.add(name, value)));
        RingHeaders.tell(told, previous);
        return told;
    }
}
