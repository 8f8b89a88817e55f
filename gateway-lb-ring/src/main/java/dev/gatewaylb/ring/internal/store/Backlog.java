package dev.gatewaylb.ring.internal.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * The keys whose entries the other gateways have yet to hear of. The entries themselves record that too, so the queue is
 * only a shortcut: when it overflows or a call fails, a sweep of the table finds the same work.
 */
final class Backlog {

    private static final int MAX_QUEUED = 10_000;
    private static final long RETRY = Duration.ofSeconds(1).toNanos();

    private final PinCache cache;
    private final Set<Digest> queue = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean sending = new AtomicBoolean();
    private volatile boolean sweepIsDue;
    private volatile long sweptAt;

    Backlog(PinCache cache) {
        this.cache = cache;
        this.sweptAt = cache.clock.nanos() - RETRY;
    }

    void add(Digest id) {
        if (queue.size() < MAX_QUEUED) {
            queue.add(id);
        } else {
            sweepIsDue = true;
        }
    }

    boolean isEmpty() {
        return queue.isEmpty() && !sweepIsDue && !sending.get();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A failure is made up for by the next sweep.
    void send(int batch, Predicate<Digest> reachable, Function<List<Replica.Row>, CompletableFuture<?>> sender) {
        boolean sweeps = sweepIsDue && cache.clock.nanos() - sweptAt >= RETRY;
        if ((queue.isEmpty() && !sweeps) || !sending.compareAndSet(false, true)) {
            return;
        }
        List<Digest> ids = take(sweeps);
        CompletableFuture<?> sent = completedFuture(null);
        for (int i = 0; i < ids.size(); i += batch) {
            List<Digest> some = ids.subList(i, Math.min(i + batch, ids.size()));
            sent = sent.thenCompose(before -> sender.apply(rows(some, reachable)))
                    .handle((done, error) -> {
                        if (error != null) {
                            sweepIsDue = true;
                        }
                        return null;
                    });
        }
        sent.thenRun(() -> sending.set(false));
    }

    private List<Digest> take(boolean sweeps) {
        Set<Digest> ids = new LinkedHashSet<>(queue);
        ids.forEach(queue::remove);
        if (sweeps) {
            sweepIsDue = false;
            sweptAt = cache.clock.nanos();
            cache.forEach((id, entry) -> {
                if (entry.state() != PinEntry.State.SAVED) {
                    ids.add(id);
                }
            });
        }
        return List.copyOf(ids);
    }

    private List<Replica.Row> rows(List<Digest> ids, Predicate<Digest> reachable) {
        List<Replica.Row> rows = new ArrayList<>();
        long now = cache.clock.millis();
        for (Digest id : ids) {
            PinEntry entry = cache.get(id, now);
            if (entry != null && reachable.test(id)) {
                rows.add(new Replica.Row(id, entry));
            } else if (entry != null) {
                sweepIsDue = true;
            }
        }
        return rows;
    }
}
