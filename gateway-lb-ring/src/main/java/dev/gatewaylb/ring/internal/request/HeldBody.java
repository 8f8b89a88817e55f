package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.http.JsonField;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A request's body, held from its start up to its key. It is then read once more from the start, and the rest streams. */
public final class HeldBody {

    /** What an array costs beyond its bytes. A client can send them one at a time. */
    private static final int OVERHEAD = 24;

    private final Mono<byte[]> source;
    private final BodyBudget budget;
    private final Queue<byte[]> held = new ArrayDeque<>();
    private long charged;
    private boolean closed;
    private volatile boolean ended;
    private volatile boolean begun;

    /** Each subscription to {@code source} yields the body's next bytes, or nothing at its end. */
    public HeldBody(Mono<byte[]> source, BodyBudget budget) {
        this.source = Mono.defer(() -> ended ? Mono.empty() : source.doOnSuccess(bytes -> ended = bytes == null));
        this.budget = budget;
    }

    /** The value at the pointer, if there is one. It fails with a {@link RequestRejectedException} at a limit. */
    public Mono<String> find(String pointer) {
        JsonField field = JsonField.inRequest(pointer);
        long most = budget.maxBody();
        long[] read = {0};
        return Flux.concat(
                        Flux.fromIterable(soFar()), source.doOnNext(this::hold).repeat(() -> !ended))
                .takeUntil(bytes -> {
                    field.read(bytes, 0, (int) Math.min(bytes.length, most - read[0]));
                    read[0] += bytes.length;
                    if (!field.isDone() && read[0] >= most) {
                        throw RequestRejectedException.tooLarge("The session key is not within the first " + most
                                + " bytes of the body, which is gateway.ring.max-body.");
                    }
                    return field.isDone();
                })
                .then(Mono.fromSupplier(field::value));
    }

    private synchronized List<byte[]> soFar() {
        return List.copyOf(held);
    }

    private synchronized void hold(byte[] bytes) {
        if (closed) {
            return;
        }
        if (!budget.take(bytes.length + OVERHEAD, charged)) {
            throw RequestRejectedException.unavailable(
                    "The gateway holds too many request bodies just now. Together they may have " + budget.total()
                            + " bytes.",
                    null);
        }
        charged += bytes.length + OVERHEAD;
        held.add(bytes);
    }

    /** Whether somebody has begun to send it on. A later reader needs the copy that a retry keeps. */
    public boolean isBegun() {
        return begun;
    }

    /** All that is left to send on. */
    public Flux<byte[]> rest() {
        return Flux.<byte[]>generate(sink -> {
                    byte[] bytes = poll();
                    if (bytes == null) {
                        sink.complete();
                    } else {
                        sink.next(bytes);
                    }
                })
                .concatWith(source.repeat(() -> !ended));
    }

    /** The next held bytes to send on; null once the rest must come from the source. */
    public synchronized byte @Nullable [] poll() {
        begun = true;
        byte[] bytes = held.poll();
        if (bytes != null) {
            charged -= bytes.length + OVERHEAD;
            budget.giveBack(bytes.length + OVERHEAD);
        } else if (closed) {
            // A clean end would pass off a cut body as whole.
            throw new CancellationException("The request has ended");
        }
        return bytes;
    }

    /** The request is over. */
    public synchronized void close() {
        closed = true;
        held.clear();
        budget.giveBack(charged);
        charged = 0;
    }
}
