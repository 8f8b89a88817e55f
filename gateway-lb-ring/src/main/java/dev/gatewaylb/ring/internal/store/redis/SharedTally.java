package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.PinTally;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * Counts a group's pins in Redis by instance, whichever gateway made them. That reads every pin, so a count serves for a
 * time in proportion to its size, and readers of the endpoint cannot keep Redis busy.
 */
final class SharedTally {
    private static final long REST_NANOS_PER_PIN = 50_000;

    private static final int PARTITIONS_AT_ONCE = 4;

    private record Count(PinTally tally, long endedAt) {}

    private final RemotePins remote;
    private final RingClock clock;
    private volatile @Nullable Count last;
    private CompletableFuture<PinTally> counting = CompletableFuture.failedFuture(new CancellationException());

    SharedTally(RemotePins remote, RingClock clock) {
        this.remote = remote;
        this.clock = clock;
    }

    /** Fails if Redis does. */
    synchronized CompletableFuture<PinTally> get(Lifetime lifetime) {
        Count known = last;
        long rest = known == null ? 0 : known.tally().total() * REST_NANOS_PER_PIN;
        long age = known == null ? 0 : clock.nanos() - known.endedAt();
        if (age >= rest && counting.isDone()) {
            counting = count(lifetime);
        }
        // The old count serves while the next is made.
        return known != null && age < 2 * rest ? CompletableFuture.completedFuture(known.tally()) : counting.copy();
    }

    /** A pin holds for as long as Redis keeps it, which is longer than the ttl if that has been shortened since. */
    private CompletableFuture<PinTally> count(Lifetime lifetime) {
        long now = clock.millis();
        return Flux.range(0, Layout.PARTITIONS)
                .flatMap(
                        partition -> remote.lives(partition)
                                .flatMapMany(lives -> remote.read(Flux.fromIterable(lives.keySet()))
                                        .filter(found -> !found.getValue().isRemoval())
                                        .map(found -> Map.entry(
                                                found.getValue().pin(), lives.getOrDefault(found.getKey(), 0L)))),
                        PARTITIONS_AT_ONCE)
                .collect(
                        () -> new PinTally(now),
                        (tally, each) -> tally.add(
                                each.getKey().instance(), expiry(each.getKey(), each.getValue(), lifetime, now)))
                .doOnNext(tally -> last = new Count(tally, clock.nanos()))
                .toFuture();
    }

    private static long expiry(Pin pin, long lifeInRedis, Lifetime lifetime, long now) {
        return Math.max(now + lifeInRedis, lifetime.expiry(lifetime.onOurClock(pin, now)));
    }
}
