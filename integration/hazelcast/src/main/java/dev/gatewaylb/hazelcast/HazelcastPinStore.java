package dev.gatewaylb.hazelcast;

import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.EntryProcessor;
import com.hazelcast.map.ExtendedMapEntry;
import com.hazelcast.map.IMap;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.io.Serializable;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One group's pins in a Hazelcast map. The gateway supplies the timeouts, the local copies and the fallback. */
public final class HazelcastPinStore implements PinStore {

    /** What a key's pin becomes; null for no change. It runs on the member that owns the key, under the key's lock. */
    private interface Change extends UnaryOperator<@Nullable Pin>, Serializable {}

    private final IMap<UUID, Pin> pins;
    private final long seconds;

    private HazelcastPinStore(IMap<UUID, Pin> pins, Duration ttl) {
        this.pins = pins;
        // Hazelcast rounds down both the ttl and the time of a write, to whole seconds.
        this.seconds = ttl.toSeconds() + 2;
    }

    /** The bean to name in {@code sticky: bean:NAME}. */
    public static PinStoreFactory factory(HazelcastInstance hazelcast) {
        return (service, group, ttl) -> new HazelcastPinStore(hazelcast.getMap("pins/" + service + "/" + group), ttl);
    }

    @Override
    public @Nullable Pin cached(Digest key) {
        return null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        return pins.getAsync(id(key)).toCompletableFuture().thenApply(Optional::ofNullable);
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a renewal.
    public void renew(Digest key, Pin pin) {
        String instance = pin.instance();
        long now = System.currentTimeMillis();
        change(key, old -> old != null && old.instance().equals(instance) ? old.usedAt(now) : null);
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        long now = System.currentTimeMillis();
        return change(key, old -> old == null ? new Pin(instance, now, now) : null);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        long now = System.currentTimeMillis();
        return change(key, old -> old == null || old.instance().equals(from) ? new Pin(to, now, now) : null);
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        long now = System.currentTimeMillis();
        return change(key, old -> new Pin(instance, now, now)).thenApply(Result::pin);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        return pins.removeAsync(id(key)).toCompletableFuture().thenAccept(removed -> {});
    }

    private CompletableFuture<Result> change(Digest key, Change change) {
        long life = seconds;
        EntryProcessor<UUID, Pin, @Nullable Result> atomically = entry -> {
            Pin next = change.apply(entry.getValue());
            if (next != null) {
                ((ExtendedMapEntry<UUID, Pin>) entry).setValue(next, life, TimeUnit.SECONDS);
            }
            return entry.getValue() == null ? null : new Result(entry.getValue(), next != null);
        };
        return pins.submitToKey(id(key), atomically).toCompletableFuture();
    }

    private static UUID id(Digest key) {
        return new UUID(key.high(), key.low());
    }
}
