package dev.gatewaylb.ring.internal.stack.webflux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.internal.request.Sent;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** The orders of events that a real connection shows only now and then. */
class WatchedRequestTest {

    static WatchedRequest watching(Publisher<DataBuffer> body) {
        return new WatchedRequest((ServerHttpRequest) Proxy.newProxyInstance(
                ServerHttpRequest.class.getClassLoader(),
                new Class<?>[] {ServerHttpRequest.class},
                (self, getBody, none) -> Flux.from(body)));
    }

    @Test
    void onlyAnEmptyBodyCanBeSentAgain() {
        WatchedRequest empty = watching(Flux.empty());
        WatchedRequest full = watching(Flux.just(DefaultDataBufferFactory.sharedInstance.wrap(new byte[1])));
        List.of(empty, full).forEach(request -> request.getBody().blockLast());

        assertThat(List.of(empty.abandon(), full.abandon())).containsExactly(Sent.PERHAPS, Sent.BODY);
    }

    @Test
    void aBodyThatEndsBecauseItWasCancelledIsNotEmpty() {
        WatchedRequest request = watching(Operators::complete);
        request.getBody().subscribe(new BaseSubscriber<DataBuffer>() {
            @Override
            protected void hookOnSubscribe(Subscription subscription) {
                cancel();
            }
        });

        assertThat(request.abandon()).isEqualTo(Sent.BODY);
    }

    @Test
    void aPassThatFailedOverCannotTakeTheBodyLater() {
        WatchedRequest request = watching(Flux.empty());
        Flux<DataBuffer> body = request.getBody();

        assertThat(request.abandon()).isEqualTo(Sent.NOT_YET);
        assertThatThrownBy(body::blockLast).isInstanceOf(CancellationException.class);
    }
}
