package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.request.RingRequest;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Passes a response's body through its request's {@link IdScanner}, if that has one. */
final class ScannedResponse extends ServerHttpResponseDecorator {

    private final ReactiveExchange view;

    ScannedResponse(ServerHttpResponse response, ReactiveExchange view) {
        super(response);
        this.view = view;
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        IdScanner scanner = scanner();
        return super.writeWith(scanner == null ? body : scanned(Flux.from(body), scanner));
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        IdScanner scanner = scanner();
        return super.writeAndFlushWith(
                scanner == null ? body : scanned(Flux.concat(body), scanner).map(Flux::just));
    }

    private @Nullable IdScanner scanner() {
        RingRequest request = view.request();
        HttpStatusCode status = getStatusCode();
        return request == null || status == null ? null : request.scanner(status.value(), getHeaders());
    }

    /** The response is committed only with its first bytes. */
    private Flux<DataBuffer> scanned(Flux<? extends DataBuffer> body, IdScanner scanner) {
        return body.<DataBuffer>concatMap(
                        buffer -> scanner.isDone() ? Mono.just(buffer) : passed(scanner.next(take(buffer))), 0)
                .concatWith(Mono.defer(() -> passed(scanner.end())))
                .doOnDiscard(DataBuffer.class, DataBufferUtils::release);
    }

    private Mono<DataBuffer> passed(CompletableFuture<byte[]> bytes) {
        return view.after(bytes)
                .then(Mono.fromSupplier(bytes::join))
                .filter(some -> some.length > 0)
                .map(bufferFactory()::wrap);
    }

    private static byte[] take(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        DataBufferUtils.release(buffer.read(bytes));
        return bytes;
    }
}
