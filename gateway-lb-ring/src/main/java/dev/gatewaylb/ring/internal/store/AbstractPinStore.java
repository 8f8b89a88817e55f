package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.ShardedCache;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What every store has: the pins that it holds in this process, in a sharded cache with expiry and one ceiling.
 *
 * <p>Caffeine's own bound does not fit: it holds for each shard, it can park a writer on its eviction lock, and once
 * full it refuses most new keys. Here every new pin gets in, and {@link EvictionOrder} says which one makes room. A hit
 * takes no lock and writes nothing.
 *
 * @param <E> a pin with whatever its store keeps beside it
 */
public abstract class AbstractPinStore<E extends PinEntry> implements ManagedPinStore {

    protected final RingClock clock;
    private final ShardedCache<Digest, E> cache;
    private final EvictionOrder order;
    private volatile Lifetime lifetime;
    private volatile @Nullable PinBudget budget;

    protected AbstractPinStore(int shards, Duration ttl, long maxPins, InstantSource clock) {
        this.cache = ShardedCache.of(shards);
        this.order = new EvictionOrder(maxPins);
        this.clock = new RingClock(clock);
        this.lifetime = Lifetime.of(ttl);
    }

    @Override
    public final @Nullable Pin cached(Digest key) {
        return cached(key, clock.millis());
    }

    @Override
    public final void renew(Digest key, Pin pin) {
        renew(key, pin, clock.millis());
    }

    protected final Lifetime lifetime() {
        return lifetime;
    }

    /** The key's entry, unless it has expired. */
    public final @Nullable E get(Digest key) {
        return get(key, clock.millis());
    }

    protected final @Nullable E get(Digest key, long now) {
        return live(cache.get(key), now);
    }

    /**
     * Replaces the key's entry atomically, and returns the new one.
     *
     * @param change gets the live entry or null, and returns that, a newly made entry, or null
     */
    protected final @Nullable E update(Digest key, Function<@Nullable E, @Nullable E> change) {
        long before = order.size();
        long now = clock.millis();
        E result = cache.update(key, old -> {
            E next = change.apply(live(old, now));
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

    /**
     * Records a use of the pin, if it is the session's second request or a renewal is due, and says whether it did.
     *
     * @param renewed makes the entry that follows the one held
     */
    protected final boolean recordUse(Digest key, Pin used, long now, UnaryOperator<E> renewed) {
        boolean due = needsRenewal(get(key, now), used, now);
        if (due) {
            update(key, entry -> entry != null && needsRenewal(entry, used, now) ? renewed.apply(entry) : entry);
        }
        return due;
    }

    private boolean needsRenewal(@Nullable E entry, Pin used, long now) {
        return entry != null && entry.isAt(used.instance()) && (!entry.returned() || lifetime.isDue(entry.pin(), now));
    }

    @Override
    public void limit(Duration ttl, long maxPins) {
        Lifetime next = lifetime.changeTo(ttl, clock.millis());
        order.limit(maxPins);
        lifetime = next;
    }

    @Override
    public void join(PinBudget shared) {
        budget = shared;
        shared.join(order);
    }

    @Override
    public long ceiling() {
        return order.ceiling();
    }

    @Override
    public void maintain() {
        long now = clock.millis();
        for (long left = size(); left > 0; left--) {
            PinEntry victim = order.takeVictim(lifetime, now);
            if (victim == null) {
                return;
            }
            evict(List.of(victim), order.size());
        }
    }

    @Override
    public void forEach(Consumer<Pin> visitor) {
        forEachEntry((key, entry) -> {
            if (!entry.isRemoval()) {
                visitor.accept(entry.pin());
            }
        });
    }

    /** Visits the live entries, holding no lock. */
    public final void forEachEntry(BiConsumer<Digest, E> visitor) {
        long now = clock.millis();
        cache.forEach((key, entry) -> {
            if (now < lifetime.expiry(entry.pin())) {
                visitor.accept(key, entry);
            }
        });
    }

    @Override
    public long size() {
        long before = order.size();
        evict(order.admitAll(lifetime, clock.millis()), before);
        return order.size();
    }

    @Override
    public long dropped() {
        return order.dropped();
    }

    @Override
    public void close() {
        cache.forEach((key, entry) -> update(key, old -> null));
        PinBudget shared = budget;
        if (shared != null) {
            shared.leave(order);
        }
    }

    private @Nullable E live(@Nullable E entry, long now) {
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
