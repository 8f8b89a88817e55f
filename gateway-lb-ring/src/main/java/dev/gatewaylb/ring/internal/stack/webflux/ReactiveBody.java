package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.http.Buffers;
import dev.gatewaylb.ring.internal.request.HeldBody;
import java.util.concurrent.CancellationException;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Reads a request's body for a {@link HeldBody}, one part for each subscription. As in {@link ScannedResponse}, a buffer is
 * copied and released in the call that delivers it, so only arrays are ever held.
 */
final class ReactiveBody extends BaseSubscriber<DataBuffer> {

    final HeldBody held;

    private final Flux<DataBuffer> body;
    private final Sinks.Empty<byte[]> end = Sinks.empty();
    private volatile Sinks.One<byte[]> next = Sinks.one();
    private boolean subscribed;

    ReactiveBody(Flux<DataBuffer> body, BodyBudget budget) {
        this.body = body;
        this.held = new HeldBody(Mono.defer(this::pull), budget);
    }

    /**
     * Yields the next part, or nothing at the end. It looks for a part first, since the last part and the end may have
     * arrived together.
     */
    private Mono<byte[]> pull() {
        Sinks.One<byte[]> part = Sinks.one();
        next = part;
        if (!subscribed) {
            subscribed = true;
            body.subscribe(this);
        } else {
            request(1);
        }
        return part.asMono().or(end.asMono());
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(DataBuffer buffer) {
        next.tryEmitValue(Buffers.take(buffer));
    }

    @Override
    protected void hookOnComplete() {
        end.tryEmitEmpty();
    }

    @Override
    protected void hookOnError(Throwable error) {
        end.tryEmitError(error);
    }

    @Override
    protected void hookOnCancel() {
        end.tryEmitError(new CancellationException("The request has ended"));
    }

    /** The exchange with its body from the start. */
    ServerWebExchange restore(ServerWebExchange exchange) {
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return Flux.defer(() -> held.isBegun()
                                ? super.getBody()
                                : held.rest()
                                        .doOnCancel(ReactiveBody.this::dispose)
                                        .map(exchange.getResponse().bufferFactory()::wrap));
                    }
                })
                .build();
    }

    void close() {
        held.close();
        dispose();
    }
}
