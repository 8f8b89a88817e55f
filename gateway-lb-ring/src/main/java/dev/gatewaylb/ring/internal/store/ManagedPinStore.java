package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A store as its group sees it: with limits to change, figures to read and an end. */
public interface ManagedPinStore extends PinStore, AutoCloseable {

    /** {@link #cached(Digest)} for a caller that has just read the clock, which costs as much as the lookup. */
    @Nullable
    Pin cached(Digest key, long now);

    /** {@link #renew(Digest, Pin)} for a caller that has just read the clock. */
    void renew(Digest key, Pin pin, long now);

    /** What {@link #find} would yield, but it keeps no copy and writes nothing. */
    default CompletableFuture<Optional<Pin>> peek(Digest key, Duration timeout) {
        return find(key, timeout);
    }

    /** Applies new limits to the pins already held and to later ones. */
    void limit(Duration ttl, long maxPins);

    /** Counts the pins that this process holds against a bound that it shares with other groups, until it is closed. */
    void join(PinBudget budget);

    /** The most pins that this process may hold now: {@code maxPins}, or less if the budget is short. */
    long ceiling();

    /** Whether the store has yet to learn what a first decision needs, such as the drains that gateways share. */
    default boolean isStarting() {
        return false;
    }

    /** Completes when it is no longer starting, or the time is up. */
    default CompletableFuture<Void> started(Duration timeout) {
        return CompletableFuture.completedFuture(null);
    }

    /** Frees expired pins, so that an idle store shrinks too. Called about once a second, off the request path. */
    void maintain();

    /** About how many pins this process holds. */
    long size();

    /** Visits the live pins that this process holds. It takes time in their number: keep it off event loops. */
    void forEach(Consumer<Pin> visitor);

    /** How many pins were evicted at the ceiling. */
    long dropped();

    /**
     * About how many entries the server holds for this group, over all gateways; empty for a local store, and until
     * first counted. It answers at once with the last count, and asks for a new one if that is some seconds old.
     */
    default OptionalLong sharedSize() {
        return OptionalLong.empty();
    }

    /** The pins on the server, from all gateways. It fails if the server does, or if the store cannot list them. */
    default CompletableFuture<PinTally> sharedTally() {
        return CompletableFuture.failedFuture(new UnsupportedOperationException("This store cannot list shared pins"));
    }

    /** The ceiling of {@link #sharedSize()}; 0 for a local store. */
    default long sharedLimit() {
        return 0;
    }

    /** How many pins this gateway's writes evicted from the server at its ceiling. */
    default long sharedDropped() {
        return 0;
    }

    /** Frees what this process holds. Pins on a server stay. */
    @Override
    void close();
}
