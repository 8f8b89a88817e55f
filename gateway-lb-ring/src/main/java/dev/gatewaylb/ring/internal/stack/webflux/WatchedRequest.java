package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.request.Sent;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.core.publisher.Flux;

/**
 * Tells how far one pass got, by what it did with the body. The gateway asks for the body once it has a connection, and
 * subscribes as it writes the headers. That is surer than the type of an error, and needs no buffer.
 */
final class WatchedRequest extends ServerHttpRequestDecorator {

    private volatile Sent sent = Sent.NOTHING;
    private volatile boolean hasBytes;

    WatchedRequest(ServerHttpRequest request) {
        super(request);
    }

    Sent sent() {
        return sent;
    }

    @Override
    public Flux<DataBuffer> getBody() {
        if (sent == Sent.NOTHING) {
            sent = Sent.NOT_YET;
        }
        return super.getBody()
                .doOnSubscribe(subscription -> sent = Sent.BODY)
                .doOnNext(bytes -> hasBytes = true)
                // Only a body that proved empty can be sent again.
                .doOnComplete(() -> sent = hasBytes ? Sent.BODY : Sent.PERHAPS);
    }
}
