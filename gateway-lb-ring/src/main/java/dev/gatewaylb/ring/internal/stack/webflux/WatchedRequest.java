package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.request.Sent;
import java.util.concurrent.CancellationException;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Signal;

/**
 * Tells how far one pass got, by what it did with the body. The gateway asks for the body once it has a connection, and
 * subscribes as it writes the headers. That is surer than the type of an error, and needs no buffer.
 */
final class WatchedRequest extends ServerHttpRequestDecorator {

    private Sent sent = Sent.NOTHING;
    private boolean touched;
    private boolean abandoned;

    WatchedRequest(ServerHttpRequest request) {
        super(request);
    }

    /** Ends a pass that failed. Its connection may not know that yet, and must not go on to take the body. */
    synchronized Sent abandon() {
        abandoned = true;
        return sent;
    }

    @Override
    public Flux<DataBuffer> getBody() {
        reach(Sent.NOT_YET);
        return Flux.defer(() -> {
            reach(Sent.BODY);
            return super.getBody().doOnEach(this::note).doOnCancel(this::discard);
        });
    }

    private synchronized void reach(Sent stage) {
        if (abandoned) {
            throw new CancellationException("The request has gone on to another instance");
        }
        touched |= sent == Sent.BODY;
        sent = stage.compareTo(sent) > 0 ? stage : sent;
    }

    /** The server throws the rest away at a cancel, and may then report a normal end, as if there had been no body. */
    private synchronized void discard() {
        touched = true;
    }

    /** Only a body that its first reader found empty can be sent again. */
    private synchronized void note(Signal<DataBuffer> signal) {
        touched |= !signal.isOnComplete();
        sent = touched ? Sent.BODY : Sent.PERHAPS;
    }
}
