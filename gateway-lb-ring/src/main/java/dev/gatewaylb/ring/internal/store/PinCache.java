package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.ShardedCache;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A table's entries, in a sharded cache with expiry and one ceiling.
 *
 * <p>Caffeine's own bound does not fit: it holds for each shard, it can park a writer on its eviction lock, and once
 * full it refuses most new keys. Here every new pin gets in, and {@link EvictionOrder} says which one makes room. A hit
 * takes no lock and writes nothing.
 */
final class PinCache {

    private static final int SWEEPS_IN_A_LIFE = 32;

    final RingClock clock;
    final EvictionOrder order;
    private final ShardedCache<Digest, PinEntry> cache;
    private volatile Lifetime lifetime;
    private volatile @Nullable PinBudget budget;
    private long sweptAt;

    PinCache(int shards, Duration ttl, long maxPins, InstantSource clock) {
        this.cache = ShardedCache.of(shards);
        this.order = new EvictionOrder(maxPins);
        this.clock = new RingClock(clock);
        this.lifetime = Lifetime.of(ttl);
    }

    Lifetime lifetime() {
        return lifetime;
    }

    /** The key's entry, unless it has expired. */
    @Nullable
    PinEntry get(Digest key, long now) {
        return live(cache.get(key), now);
    }

    /**
     * Replaces the key's entry atomically, and returns the new one.
     *
     * @param change gets the live entry or null, and returns that, a newly made entry, or null
     */
    @Nullable
    PinEntry update(Digest key, Function<@Nullable PinEntry, @Nullable PinEntry> change) {
        long before = order.size();
        long now = clock.millis();
        PinEntry result = cache.update(key, old -> {
            PinEntry next = change.apply(live(old, now));
            if (old == null && next != null) {
                order.arrive(key, next);
            } else if (old != null && next != old) {
                order.replace(old, next);
            }
            return next;
        });
        evict(order.isBatchDue() ? order.admit(lifetime, now) : List.of(), before);
        return result;
    }

    void limit(Duration ttl, long maxPins) {
        Lifetime next = lifetime.changeTo(ttl, clock.millis());
        order.limit(maxPins);
        lifetime = next;
    }

    void join(PinBudget shared) {
        budget = shared;
        shared.join(order);
    }

    /** Frees what has expired, or is above a lowered ceiling. */
    void shrink() {
        long now = clock.millis();
        for (long left = size(); left > 0; left--) {
            PinEntry victim = order.takeVictim(lifetime, now);
            if (victim == null) {
                return;
            }
            evict(List.of(victim), order.size());
        }
    }

    /** Frees the expired entries that are not first in their queues, as other gateways' pins come in any order. */
    void sweep() {
        long now = clock.millis();
        if (Math.abs(now - sweptAt) >= lifetime.afterRenewal().toMillis() / SWEEPS_IN_A_LIFE) {
            sweptAt = now;
            cache.forEach((key, entry) -> {
                if (live(entry, now) == null) {
                    update(key, Function.identity());
                }
            });
        }
    }

    /** Visits the live entries, holding no lock. */
    void forEach(BiConsumer<Digest, PinEntry> visitor) {
        long now = clock.millis();
        cache.forEach((key, entry) -> {
            if (now < lifetime.expiry(entry.pin())) {
                visitor.accept(key, entry);
            }
        });
    }

    long size() {
        long before = order.size();
        evict(order.admitAll(lifetime, clock.millis()), before);
        return order.size();
    }

    void close() {
        cache.forEach((key, entry) -> update(key, old -> null));
        PinBudget shared = budget;
        if (shared != null) {
            shared.leave(order);
        }
    }

    private @Nullable PinEntry live(@Nullable PinEntry entry, long now) {
        return entry != null && now < lifetime.expiry(entry.pin()) ? entry : null;
    }

    /** Frees entries that have left the order, and tells the budget what has changed since it had that size. */
    private void evict(List<PinEntry> victims, long sizeBefore) {
        for (PinEntry victim : victims) {
            cache.update(victim.key(), entry -> entry == victim ? null : entry);
        }
        long changes = victims.size() + Math.abs(order.size() - sizeBefore);
        PinBudget shared = budget;
        if (shared != null && changes > 0) {
            shared.changed(changes);
        }
    }
}
