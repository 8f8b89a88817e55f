package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.ShardedCache;
import java.time.Duration;
import java.time.InstantSource;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The pins that one group holds in this process: a sharded cache with expiry and one ceiling over all shards.
 *
 * <p>Caffeine's own bound does not fit: it holds for each shard, it can park a writer on its eviction lock, and once
 * full it refuses most new keys. Here every new pin gets in, and {@link EvictionOrder} says which one makes room. A hit
 * takes no lock and writes nothing.
 *
 * @param <E> a pin with whatever its store keeps beside it
 */
public final class PinTable<E extends PinEntry> {

    // A lowered ceiling is reached by maintain(); one write does only its share.
    private static final int EVICTIONS_PER_WRITE = 4;

    private final ShardedCache<Digest, E> cache;
    private final EvictionOrder order;
    private final InstantSource clock;
    private volatile Lifetime lifetime;

    public PinTable(int shards, Duration ttl, long maxPins, InstantSource clock) {
        this.cache = ShardedCache.of(shards);
        this.order = new EvictionOrder(maxPins);
        this.clock = clock;
        this.lifetime = Lifetime.of(ttl);
    }

    public Lifetime lifetime() {
        return lifetime;
    }

    /** The key's entry, unless it has expired. */
    public @Nullable E get(Digest key) {
        return get(key, clock.millis());
    }

    @Nullable
    E get(Digest key, long now) {
        return live(cache.get(key), now);
    }

    /**
     * Replaces the key's entry atomically, and returns the new one.
     *
     * @param change gets the live entry or null, and returns that, a newly made entry, or null
     */
    public @Nullable E update(Digest key, Function<@Nullable E, @Nullable E> change) {
        E result = cache.update(key, old -> {
            E next = change.apply(live(old, clock.millis()));
            if (next != old) {
                order.replace(key, old, next);
            }
            return next;
        });
        if (order.isOverfull()) {
            evict(EVICTIONS_PER_WRITE);
        }
        return result;
    }

    /** Whether a use of {@code used} changes the entry: it is the session's second request, or a renewal is due. */
    public boolean needsRenewal(@Nullable E entry, Pin used, long now) {
        return entry != null
                && entry.pin().instance().equals(used.instance())
                && (!entry.returned() || lifetime.isDue(entry.pin(), now));
    }

    public void limit(Duration ttl, long maxPins) {
        Lifetime next = lifetime.changeTo(ttl, clock.millis());
        order.limit(maxPins);
        lifetime = next;
    }

    /** Frees what has expired or lies above the ceiling, in time proportional to that. */
    public void maintain() {
        evict(order.size());
    }

    /** Visits the live entries, holding no lock. */
    public void forEach(BiConsumer<Digest, E> visitor) {
        long now = clock.millis();
        cache.forEach((key, entry) -> {
            if (now < lifetime.expiry(entry.pin())) {
                visitor.accept(key, entry);
            }
        });
    }

    public long size() {
        return order.size();
    }

    /** How many live pins made room for others. */
    public long dropped() {
        return order.dropped();
    }

    public void clear() {
        cache.forEach((key, entry) -> update(key, old -> null));
    }

    private @Nullable E live(@Nullable E entry, long now) {
        return entry != null && now < lifetime.expiry(entry.pin()) ? entry : null;
    }

    private void evict(long most) {
        long now = clock.millis();
        for (long i = 0; i < most; i++) {
            PinEntry victim = order.takeVictim(lifetime, now);
            if (victim == null) {
                return;
            }
            cache.update(victim.key(), entry -> entry == victim ? null : entry);
        }
    }
}
