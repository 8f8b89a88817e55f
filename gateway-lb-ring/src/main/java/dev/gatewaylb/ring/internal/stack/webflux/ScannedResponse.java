package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.Buffers;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.request.RingRequest;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Passes a response's body through its request's {@link IdScanner}, if that has one.
 *
 * <p>A pooled buffer belongs to Reactor Netty until it is delivered here, and is copied and released in the call that
 * delivers it. Only arrays wait or travel on, so a cancel has nothing of ours to release. A discard hook must not be
 * added: it would also release buffers that are already passed on, and the pool would lend them to two requests at once.
 */
final class ScannedResponse extends ServerHttpResponseDecorator {

    private final ReactiveExchange view;

    ScannedResponse(ServerHttpResponse response, ReactiveExchange view) {
        super(response);
        this.view = view;
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        IdScanner scanner = scanner();
        return super.writeWith(scanner == null ? body : scanned(taken(body), scanner));
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        IdScanner scanner = scanner();
        if (scanner == null) {
            return super.writeAndFlushWith(body);
        }
        // Each part is read as it is delivered. One that waited for demand would hold its buffer through a cancel.
        Flux<byte[]> bytes = Flux.from(body)
                .map(part -> taken(part).collectList().toFuture())
                .concatMap(part -> Mono.fromFuture(part, true).flatMapIterable(Function.identity()), 0);
        return super.writeAndFlushWith(scanned(bytes, scanner).map(Flux::just));
    }

    private @Nullable IdScanner scanner() {
        RingRequest request = view.request();
        HttpStatusCode status = getStatusCode();
        return request == null || status == null ? null : request.scanner(status.value(), getHeaders());
    }

    /** The response is committed only with its first bytes. */
    private Flux<DataBuffer> scanned(Flux<byte[]> body, IdScanner scanner) {
        return body.concatMap(bytes -> scanner.isDone() ? Mono.just(bytes) : passed(scanner.next(bytes)), 0)
                .concatWith(Mono.defer(() -> passed(scanner.end())))
                .map(bufferFactory()::wrap);
    }

    private Mono<byte[]> passed(CompletableFuture<byte[]> bytes) {
        return view.after(bytes).then(Mono.fromSupplier(bytes::join)).filter(some -> some.length > 0);
    }

    private static Flux<byte[]> taken(Publisher<? extends DataBuffer> buffers) {
        return Flux.from(buffers).map(Buffers::take);
    }
}
