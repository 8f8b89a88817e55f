package dev.gatewaylb.ring.internal.store.redis;

import static java.util.stream.Collectors.groupingBy;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * What Redis has yet to hear from one store. <i>Sending</i> is for renewals, and writes made while Redis did not answer.
 * <i>Restoring</i> is for pins that Redis may have lost: it reads them in bulk, and writes only those that differ.
 *
 * <p>The held pins themselves record what is owed, so the queue is only a shortcut: when it overflows or Redis fails, a
 * sweep of a partition's pins finds the same work. A set of partitions is the bits of a {@code long}.
 */
final class Backlog {

    static final Duration INTERVAL = Duration.ofMillis(50);

    private static final int MAX_QUEUED = 10_000;
    // Few enough that a request's call never waits long behind them.
    private static final int CALLS_AT_ONCE = 64;
    private static final int READ_AT_ONCE = 256;
    private static final Duration RETRY = Duration.ofSeconds(1);
    // While Redis evicts, each pin that is restored evicts another. This makes it 100 a second.
    private static final Duration PAUSE = Duration.ofMillis(10L * CALLS_AT_ONCE);

    private final RedisPinStore store;
    private final Set<Digest> queue = ConcurrentHashMap.newKeySet();
    private final AtomicLong unsent = new AtomicLong();
    private final AtomicLong lost = new AtomicLong();
    private final AtomicLong outdated = new AtomicLong();
    private volatile boolean sending;
    private volatile boolean restoring;

    Backlog(RedisPinStore store) {
        this.store = store;
    }

    void add(Digest id) {
        if (queue.size() < MAX_QUEUED) {
            queue.add(id);
        } else {
            mark(unsent, bit(id));
        }
    }

    /** Redis may have lost pins of this partition. */
    void restore(int partition) {
        mark(lost, 1L << partition);
    }

    /** Has every pin written again, as after a change of ttl. */
    void rewriteAll() {
        mark(outdated, -1L);
    }

    boolean isEmpty() {
        return queue.isEmpty() && (unsent.get() | lost.get() | outdated.get()) == 0 && !sending && !restoring;
    }

    /** Begins the work of the partitions that are up. A sweep takes time in the number of pins. For one thread only. */
    void send(long up, Duration timeout, BooleanSupplier evicting) {
        if (!sending && (!queue.isEmpty() || (unsent.get() & up) != 0)) {
            sending = true;
            Set<Digest> ids = new LinkedHashSet<>(queue);
            ids.forEach(queue::remove);
            ids.addAll(sweep(take(unsent, up), held -> !held.isSaved()));
            Run run = new Run(~up, timeout);
            run.finish(
                            Flux.fromIterable(ids).flatMap(id -> run.offer(id, held -> !held.isSaved()), CALLS_AT_ONCE),
                            unsent)
                    .subscribe(null, null, () -> sending = false);
        }
        if (!restoring && ((lost.get() | outdated.get()) & up) != 0) {
            restoring = true;
            long rewritten = take(outdated, up);
            Run run = new Run(0, timeout);
            Flux<Digest> ids = rewritten != 0
                    ? Flux.fromIterable(sweep(rewritten, CachedPin::isSaved))
                    : run.differing(sweep(take(lost, up), CachedPin::isSaved));
            Mono<?> turn = Mono.defer(() -> evicting.getAsBoolean() ? Mono.delay(PAUSE) : Mono.empty());
            run.finish(
                            ids.flatMap(id -> turn.then(Mono.defer(() -> run.offer(id, held -> true))), CALLS_AT_ONCE),
                            rewritten != 0 ? outdated : lost)
                    .subscribe(null, null, () -> restoring = false);
        }
    }

    private List<Digest> sweep(long partitions, Predicate<CachedPin> wanted) {
        List<Digest> ids = new ArrayList<>();
        if (partitions != 0) {
            store.forEachEntry((id, held) -> {
                if ((partitions & bit(id)) != 0 && wanted.test(held)) {
                    ids.add(id);
                }
            });
        }
        return ids;
    }

    /** One pass over some pins. After a failure it leaves the rest of that partition for a later pass. */
    private final class Run {
        private final long down;
        private final Duration timeout;
        private final AtomicLong left = new AtomicLong();

        Run(long down, Duration timeout) {
            this.down = down;
            this.timeout = timeout;
        }

        Flux<Digest> differing(Collection<Digest> ids) {
            return Flux.fromIterable(
                            ids.stream().collect(groupingBy(Layout::partition)).values())
                    .concatMap(ofPartition -> Flux.fromIterable(ofPartition).buffer(READ_AT_ONCE))
                    .concatMap(some -> attempt(some.get(0), Mono.fromFuture(() -> store.differing(some), true))
                            .flatMapIterable(found -> found));
        }

        Mono<?> offer(Digest id, Predicate<CachedPin> wanted) {
            CachedPin held = store.get(id);
            return held == null || !wanted.test(held)
                    ? Mono.empty()
                    : attempt(id, Mono.fromFuture(() -> store.offer(Operation.RENEW, id, held, timeout), true));
        }

        private <T> Mono<T> attempt(Digest id, Mono<T> call) {
            Mono<T> leave = Mono.fromRunnable(() -> mark(left, bit(id)));
            return ((down | left.get()) & bit(id)) != 0 ? leave : call.onErrorResume(error -> leave);
        }

        Mono<?> finish(Flux<?> calls, AtomicLong again) {
            return calls.then(Mono.defer(() -> {
                mark(again, left.get());
                return (left.get() & ~down) == 0 ? Mono.empty() : Mono.delay(RETRY);
            }));
        }
    }

    private static long bit(Digest id) {
        return 1L << Layout.partition(id);
    }

    private static void mark(AtomicLong partitions, long more) {
        partitions.accumulateAndGet(more, (one, other) -> one | other);
    }

    private static long take(AtomicLong partitions, long up) {
        return partitions.getAndUpdate(all -> all & ~up) & up;
    }
}
