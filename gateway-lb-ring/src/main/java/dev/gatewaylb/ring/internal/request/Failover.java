package dev.gatewaylb.ring.internal.request;

import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Sends a request through its stack's load balancer and proxy, and again for as long as nothing of it has been sent. */
public final class Failover {

    /** One way through the stack. */
    public interface Pass<T> {

        /** Ends with the response's headers. */
        Mono<T> send();

        /** Makes {@link #send} fail with this error, if it still waits. Any thread may call it. */
        void interrupt(Exception error);

        /** Ends a pass that failed, and says how far it got; null if the error is not of the instance's making. */
        @Nullable
        Sent abandon();

        /** Undoes what would be in the next pass's way. */
        default void reset() {}
    }

    private Failover() {}

    public static <T> Mono<T> send(RingRequest request, Supplier<Pass<T>> passes) {
        Pass<T> pass = passes.get();
        request.ifInstanceIsLost(() -> pass.interrupt(RequestRejectedException.lost()));
        return pass.send().onErrorResume(error -> {
            Sent sent = pass.abandon();
            if (sent != null && request.failed(error, sent)) {
                pass.reset();
                return send(request, passes);
            }
            return Mono.error(Objects.requireNonNullElse(request.rejection(), error));
        });
    }
}
