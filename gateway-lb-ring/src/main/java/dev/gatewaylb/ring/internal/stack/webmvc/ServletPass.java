package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.Sent;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerResponse;
import reactor.core.publisher.Mono;

/** One way through the servlet gateway's load-balancer filter and proxy, on the request's own thread. */
final class ServletPass implements Failover.Pass<ServerResponse> {

    private final ServletExchange exchange;
    private final WatchedBody body;
    private final HandlerFunction<ServerResponse> balanced;
    private @Nullable Thread waiting = Thread.currentThread();
    private @Nullable Exception interruption;

    ServletPass(ServletExchange exchange, WatchedBody body, HandlerFunction<ServerResponse> balanced) {
        this.exchange = exchange;
        this.body = body;
        this.balanced = balanced;
    }

    @Override
    public Mono<ServerResponse> send() {
        try {
            ServerResponse response = balanced.handle(body.fromTheStart());
            endWait();
            return Mono.just(response);
        } catch (Exception e) {
            Exception cause = endWait();
            return Mono.error(cause != null ? cause : e);
        }
    }

    /** Returns why this pass interrupted its thread, if it did. The thread has other work to do, so that is undone. */
    private synchronized @Nullable Exception endWait() {
        waiting = null;
        if (interruption != null) {
            Thread.interrupted();
        }
        return interruption;
    }

    @Override
    public synchronized void interrupt(Exception error) {
        if (waiting != null) {
            interruption = error;
            waiting.interrupt();
        }
    }

    /** A blocking client does not tell whether it has connected. */
    @Override
    public @Nullable Sent abandon() {
        return exchange.ended() || body.failed() ? null : body.replayable() ? Sent.PERHAPS : Sent.BODY;
    }
}
