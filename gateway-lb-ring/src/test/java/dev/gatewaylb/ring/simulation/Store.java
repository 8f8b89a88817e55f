package dev.gatewaylb.ring.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.store.CallThreads;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.internal.store.UserStoreLink;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** One gateway's way to the shared pins: a {@link TableLink}, or a user's store behind its guard, on one thread. */
record Store(Schedule schedule, Gateway gateway) implements Sharing, PinStore, CallThreads {

    @SuppressWarnings("StaticAssignmentOfThrowable") // Shared, as stack traces would take most of the time.
    private static final RuntimeException DOWN = new IllegalStateException("The store is out of reach");

    @Override
    public dev.gatewaylb.ring.internal.store.Link open(String service, String group, Replica replica) {
        if (schedule.sharing == Schedule.Sharing.BEAN) {
            return new UserStoreLink((s, g, life) -> this, service, group, replica, this);
        }
        gateway.table = new TableLink(schedule, gateway, replica);
        return gateway.table;
    }

    @Override
    public String mode() {
        return "redis";
    }

    @Override
    public void awaitTables() {}

    @Override
    public void close() {}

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
        return completedFuture(Optional.ofNullable(pins().get(key)));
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
