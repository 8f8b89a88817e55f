package dev.gatewaylb.ring.pin;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One group's pins. Implementations are thread-safe and never block. To use your own, see {@link PinStoreFactory}.
 *
 * <p>The library's stores complete each future normally, and within the caller's {@code timeout}: one that cannot reach
 * its server by then answers from the pins that it has seen, and later overwrites nothing newer on the strength of that
 * answer. The gateway does the same for a store from a factory, which should simply let its future fail.
 */
public interface PinStore {

    /** The pin, if this process can vouch for it without a round trip. Renews nothing. */
    @Nullable
    Pin cached(Digest key);

    /** The pin, wherever it is kept. Renews nothing. */
    CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout);

    /**
     * Records a use of a pin that this store returned. Cheap enough to call on every request. Do not call it for the
     * request that made the pin: a second use is what tells a session from a one-off key.
     */
    void renew(Digest key, Pin pin);

    /** Pins the key unless it has a pin, atomically. */
    CompletableFuture<Result> claim(Digest key, String instance, Duration timeout);

    /** Pins the key to {@code to} unless it has a pin to an instance other than {@code from}, atomically. */
    CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout);

    /** Pins the key, whatever pin it has. */
    CompletableFuture<Pin> put(Digest key, String instance, Duration timeout);

    /** Forgets the key's pin. */
    CompletableFuture<Void> remove(Digest key, Duration timeout);

    /**
     * What a conditional write left.
     *
     * @param pin the key's pin now
     * @param written whether this call made it, rather than found it
     */
    record Result(Pin pin, boolean written) {}
}
