package dev.gatewaylb.ring.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.store.CallThreads;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.GuardedPinStore;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** One gateway's way to the shared pins: a user's store behind the guard of {@code sticky: bean:NAME}, on one thread. */
record Store(Schedule schedule, Gateway gateway) implements SharedPinStores, PinStore, CallThreads {

    @SuppressWarnings("StaticAssignmentOfThrowable") // Shared, as stack traces would take most of the time.
    private static final RuntimeException DOWN = new IllegalStateException("The store is out of reach");

    @Override
    public ManagedPinStore open(String service, String group, Duration ttl, long maxPins) {
        return new GuardedPinStore((s, g, life) -> this, service, group, 1, ttl, maxPins, gateway.clock, this);
    }

    private Map<Digest, Pin> pins() {
        if (!gateway.reachesStore) {
            throw DOWN;
        }
        return schedule.pins;
    }

    @Override
    public Pin cached(Digest key) {
        return null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        Optional<Pin> found = Optional.ofNullable(pins().get(key));
        found.ifPresent(pin -> gateway.read(key, schedule.host(pin.instance())));
        return completedFuture(found);
    }

    @Override
    public void renew(Digest key, Pin pin) {
        pins().computeIfPresent(key, (same, held) -> held.usedAt(gateway.clock.millis()));
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        return move(key, null, instance, timeout);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        Pin held = pins().get(key);
        boolean free = held == null || held.instance().equals(from);
        return completedFuture(new Result(free ? put(key, to, timeout).join() : held, free));
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        Pin pin = new Pin(instance, gateway.clock.millis(), gateway.clock.millis());
        pins().put(key, pin);
        return completedFuture(pin);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        pins().remove(key);
        return completedFuture(null);
    }

    @Override
    public Future<?> submit(Runnable call) {
        call.run();
        return completedFuture(null);
    }

    /** Every call has ended by the time it returns, so no timeout has anything left to end. */
    @Override
    public void after(Duration delay, Runnable task) {}

    @Override
    public Duration timeout() {
        return Duration.ofSeconds(1);
    }

    @Override
    public boolean inUse() {
        return true;
    }

    @Override
    public boolean available() {
        return gateway.reachesStore;
    }

    @Override
    public void observe(StoreObserver observer) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Roster roster() {
        throw new UnsupportedOperationException();
    }

    @Override
    public DrainBoard drains() {
        throw new UnsupportedOperationException();
    }
}
