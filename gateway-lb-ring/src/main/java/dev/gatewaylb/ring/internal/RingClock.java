package dev.gatewaylb.ring.internal;

import java.time.Instant;
import java.time.InstantSource;
import java.util.function.LongSupplier;

/**
 * The library's one source of time. Whatever is stored, shown or compared between gateways is in the application's wall
 * time. Waits for I/O are measured with {@link #nanos}, so that a step of that time does not stretch or cut them.
 */
public record RingClock(InstantSource wall, LongSupplier ticker) implements InstantSource {

    public RingClock(InstantSource wall) {
        this(wall, wall instanceof RingClock given ? given.ticker : System::nanoTime);
    }

    @Override
    public long millis() {
        return wall.millis();
    }

    @Override
    public Instant instant() {
        return wall.instant();
    }

    /** A monotonic reading. Only differences mean anything. */
    public long nanos() {
        return ticker.getAsLong();
    }
}
