package dev.gatewaylb.ring.pin;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Objects;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A thread-safe map made of Caffeine shards, so that growing one shard never holds up the others.
 *
 * <p>Reads take no lock, and a write locks little more than its key. The cache evicts nothing by itself: a limit for
 * each shard would drop entries long before the whole is full, so the owner decides what goes. Functions that run under
 * a key's lock must be short, and must not write to this cache.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public final class ShardedCache<K, V> {

    /** The most shards that a cache may have. */
    public static final int MAX_SHARDS = 1 << 16;

    // A shard is made by its first write, so an unused cache costs little.
    private final AtomicReferenceArray<ConcurrentMap<K, V>> shards;
    private final int mask;
    private final long seed = ThreadLocalRandom.current().nextLong();

    private ShardedCache(int count) {
        shards = new AtomicReferenceArray<>(count);
        mask = count - 1;
    }

    /**
     * An empty cache.
     *
     * @param shards from 0 to {@link #MAX_SHARDS}; rounded up to a power of two
     */
    public static <K, V> ShardedCache<K, V> of(int shards) {
        if (shards < 0 || shards > MAX_SHARDS) {
            throw new IllegalArgumentException("shards is " + shards + ", but must be from 0 to " + MAX_SHARDS);
        }
        return new ShardedCache<>(shards <= 1 ? 1 : Integer.highestOneBit(shards - 1) << 1);
    }

    /** The key's value, or null. */
    public @Nullable V get(K key) {
        ConcurrentMap<K, V> shard = shards.get(indexOf(key));
        return shard == null ? null : shard.get(key);
    }

    /** Whether the key has a value. */
    public boolean contains(K key) {
        return get(key) != null;
    }

    /** Sets the key's value, and returns the previous one or null. */
    public @Nullable V put(K key, V value) {
        return shardOf(key).put(key, value);
    }

    /** Sets the key's value unless it has one, atomically, and returns the value that it has now. */
    public V claim(K key, V value) {
        return Objects.requireNonNullElse(shardOf(key).putIfAbsent(key, value), value);
    }

    /**
     * Replaces the key's value atomically, and returns the new one.
     *
     * @param change runs once, under the key's lock; null stands for no value, as its argument and as its result
     */
    public @Nullable V update(K key, Function<? super @Nullable V, ? extends @Nullable V> change) {
        return shardOf(key).compute(key, (same, value) -> change.apply(value));
    }

    /** Reads the key's value under its lock, and returns what the reader returns; null if there is no value. */
    public <R> @Nullable R inspect(K key, Function<? super V, ? extends @Nullable R> reader) {
        AtomicReference<@Nullable R> result = new AtomicReference<>();
        shardOf(key).computeIfPresent(key, (same, value) -> {
            result.set(reader.apply(value));
            return value;
        });
        return result.get();
    }

    /** Removes the key, and returns the value that it had or null. */
    public @Nullable V remove(K key) {
        return shardOf(key).remove(key);
    }

    /** The number of entries: approximate while other threads write. */
    public long size() {
        long size = 0;
        for (int i = 0; i <= mask; i++) {
            size += sizeOf(i);
        }
        return size;
    }

    /** Whether there are no entries: approximate while other threads write. */
    public boolean isEmpty() {
        return size() == 0;
    }

    /** Removes all entries. One written meanwhile may stay. */
    public void clear() {
        forEachShard(ConcurrentMap::clear);
    }

    /** Visits the entries, holding no lock. One written meanwhile may be missed. */
    public void forEach(BiConsumer<? super K, ? super V> visitor) {
        forEachShard(shard -> shard.forEach(visitor));
    }

    /** The number of shards: a power of two. */
    public int shardCount() {
        return mask + 1;
    }

    int sizeOf(int index) {
        ConcurrentMap<K, V> shard = shards.get(index);
        return shard == null ? 0 : shard.size();
    }

    // The seed keeps clients from aiming at a shard.
    int indexOf(K key) {
        long hash = (key.hashCode() ^ seed) * 0x9E3779B97F4A7C15L;
        hash = (hash ^ (hash >>> 32)) * 0xBF58476D1CE4E5B9L;
        return (int) (hash >>> 48) & mask;
    }

    private ConcurrentMap<K, V> shardOf(K key) {
        int index = indexOf(key);
        if (shards.get(index) == null) {
            shards.compareAndSet(
                    index, null, Caffeine.newBuilder().<K, V>build().asMap());
        }
        return shards.get(index);
    }

    private void forEachShard(Consumer<ConcurrentMap<K, V>> visitor) {
        for (int i = 0; i <= mask; i++) {
            ConcurrentMap<K, V> shard = shards.get(i);
            if (shard != null) {
                visitor.accept(shard);
            }
        }
    }
}
