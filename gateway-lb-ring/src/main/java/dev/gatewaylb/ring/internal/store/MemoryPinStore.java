package dev.gatewaylb.ring.internal.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Pins that belong to this process. Every future is complete when it is returned. */
public final class MemoryPinStore extends AbstractPinStore<PinEntry> {

    public MemoryPinStore(int shards, Duration ttl, long maxPins, InstantSource clock) {
        super(shards, ttl, maxPins, clock);
    }

    @Override
    public @Nullable Pin cached(Digest key, long now) {
        PinEntry entry = get(key, now);
        return entry == null ? null : entry.pin();
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        return completedFuture(Optional.ofNullable(cached(key)));
    }

    @Override
    public void renew(Digest key, Pin pin, long now) {
        if (!lifetime().isFresh(pin, now)) {
            recordUse(key, pin, now, entry -> new PinEntry(entry.pin().usedAt(now), true));
        }
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        return completedFuture(write(key, null, instance));
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        return completedFuture(write(key, from, to));
    }

    private Result write(Digest key, @Nullable String from, String to) {
        Pin pin = newPin(to);
        boolean[] written = {false};
        PinEntry result = Objects.requireNonNull(update(key, entry -> {
            written[0] = entry == null || entry.isAt(from);
            return written[0] ? new PinEntry(pin, entry != null && entry.returned()) : entry;
        }));
        return new Result(result.pin(), written[0]);
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        Pin pin = newPin(instance);
        update(key, entry -> new PinEntry(pin, entry != null && entry.returned()));
        return completedFuture(pin);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        update(key, entry -> null);
        return completedFuture(null);
    }

    private Pin newPin(String instance) {
        long now = clock.millis();
        return new Pin(instance, now, now);
    }
}
