package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * What Redis has yet to hear from one store: renewals, writes made while it did not answer, and pins that it may have
 * lost. The held pins themselves record what is owed, so the queue is only a shortcut: when it overflows or Redis fails,
 * a sweep of the pins finds the same work.
 */
final class Backlog {

    static final Duration INTERVAL = Duration.ofMillis(50);
    static final long ALL_PARTITIONS = -1;

    private static final int MAX_QUEUED = 10_000;
    // Few enough that a request's call never waits long behind them.
    private static final int CALLS_AT_ONCE = 64;
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final RedisPinStore store;
    private final Set<Digest> queue = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean incomplete = new AtomicBoolean();
    private final AtomicLong lostPartitions = new AtomicLong();
    private volatile boolean sending;

    Backlog(RedisPinStore store) {
        this.store = store;
    }

    void add(Digest id) {
        if (queue.size() < MAX_QUEUED) {
            queue.add(id);
        } else {
            incomplete.set(true);
        }
    }

    /** Has every pin offered again whose partition's bit is set. */
    void restore(long partitions) {
        lostPartitions.accumulateAndGet(partitions, (one, other) -> one | other);
    }

    boolean isEmpty() {
        return queue.isEmpty() && !incomplete.get() && lostPartitions.get() == 0 && !sending;
    }

    /** Begins to send what is owed. A sweep takes time in the number of pins. For one thread only. */
    void send(Duration timeout) {
        if (sending || isEmpty()) {
            return;
        }
        sending = true;
        long lost = lostPartitions.getAndSet(0);
        Set<Digest> ids = new LinkedHashSet<>(queue);
        ids.forEach(queue::remove);
        if (incomplete.getAndSet(false) || lost != 0) {
            store.forEachEntry((id, held) -> {
                if (isOwed(id, held, lost)) {
                    ids.add(id);
                }
            });
        }
        Flux.fromIterable(ids)
                .flatMap(id -> offer(id, lost, timeout), CALLS_AT_ONCE)
                .all(answered -> answered)
                .filter(answered -> !answered)
                .flatMap(redisFailed -> {
                    incomplete.set(true);
                    restore(lost);
                    return Mono.delay(RETRY);
                })
                .doFinally(end -> sending = false)
                .subscribe();
    }

    private Mono<Boolean> offer(Digest id, long lost, Duration timeout) {
        CachedPin held = store.get(id);
        return held != null && isOwed(id, held, lost)
                ? Mono.fromFuture(
                        store.offer(Operation.RENEW, id, held, timeout).handle((reply, error) -> error == null))
                : Mono.empty();
    }

    private static boolean isOwed(Digest id, CachedPin held, long lost) {
        return held.state != CachedPin.State.SAVED || (lost >>> Layout.partition(id) & 1) != 0;
    }
}
