package dev.gatewaylb.ring.internal.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Pins that belong to this process. Every future is complete when it is returned. */
public final class MemoryPinStore implements ManagedPinStore {

    private final PinTable<PinEntry> table;
    private final InstantSource clock;

    public MemoryPinStore(int shards, Duration ttl, long maxPins, InstantSource clock) {
        this.table = new PinTable<>(shards, ttl, maxPins, clock);
        this.clock = clock;
    }

    @Override
    public @Nullable Pin cached(Digest key) {
        return cached(key, clock.millis());
    }

    @Override
    public @Nullable Pin cached(Digest key, long now) {
        PinEntry entry = table.get(key, now);
        return entry == null ? null : entry.pin();
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        return completedFuture(Optional.ofNullable(cached(key)));
    }

    @Override
    public void renew(Digest key, Pin pin) {
        renew(key, pin, clock.millis());
    }

    @Override
    public void renew(Digest key, Pin pin, long now) {
        if (table.lifetime().isFresh(pin, now) || !table.needsRenewal(table.get(key, now), pin, now)) {
            return;
        }
        table.update(
                key,
                entry -> entry != null && table.needsRenewal(entry, pin, now)
                        ? new PinEntry(entry.pin().usedAt(now), true)
                        : entry);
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
        PinEntry result = Objects.requireNonNull(table.update(
                key,
                entry -> entry == null || entry.pin().instance().equals(from)
                        ? new PinEntry(pin, entry != null && entry.returned())
                        : entry));
        @SuppressWarnings("ReferenceEquality") // A racing caller's pin may be equal to this one.
        boolean written = result.pin() == pin;
        return new Result(result.pin(), written);
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        Pin pin = newPin(instance);
        table.update(key, entry -> new PinEntry(pin, entry != null && entry.returned()));
        return completedFuture(pin);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        table.update(key, entry -> null);
        return completedFuture(null);
    }

    private Pin newPin(String instance) {
        long now = clock.millis();
        return new Pin(instance, now, now);
    }

    @Override
    public void limit(Duration ttl, long maxPins) {
        table.limit(ttl, maxPins);
    }

    @Override
    public void maintain() {
        table.maintain();
    }

    @Override
    public long size() {
        return table.size();
    }

    @Override
    public void forEach(Consumer<Pin> visitor) {
        table.forEach((key, entry) -> visitor.accept(entry.pin()));
    }

    @Override
    public long dropped() {
        return table.dropped();
    }

    @Override
    public void close() {
        table.clear();
    }
}
