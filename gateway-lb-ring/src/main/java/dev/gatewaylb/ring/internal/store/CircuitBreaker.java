package dev.gatewaylb.ring.internal.store;

import java.util.concurrent.atomic.AtomicBoolean;

/** Opens after three failures one after another, and stays open: a store that is back gets a new one. */
public final class CircuitBreaker {

    private static final int FAILURES_TO_OPEN = 3;

    private final AtomicBoolean open = new AtomicBoolean();
    private int failures;
    private long lastFailure;

    public boolean isOpen() {
        return open.get();
    }

    public synchronized void succeeded() {
        failures = 0;
    }

    /** Counts a call that began and failed at these readings of a monotonic clock, and says whether that opened it. */
    public synchronized boolean failed(long start, long now) {
        // Calls that were under way together count once: one pause of this process times them all out.
        if (failures == 0 || start - lastFailure > 0) {
            failures++;
            lastFailure = now;
        }
        return failures >= FAILURES_TO_OPEN && open();
    }

    /** Opens it at once, and says whether it was closed. */
    public boolean open() {
        return open.compareAndSet(false, true);
    }
}
