package dev.gatewaylb.ring.internal.http;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/** Bounds the request bodies that are held while their keys are sought: each by {@code max-body}, and all together. */
public final class BodyBudget {

    /** The parser may hold twice as much again, as text. */
    private static final int HEAP_DIVISOR = 16;

    /** A quarter of the budget is kept for bodies up to this size, so that a few stalled uploads cannot shut them out. */
    private static final int SMALL = 64 * 1024;

    private final LongSupplier maxBody;
    private final long share;
    private final AtomicLong held = new AtomicLong();

    public BodyBudget(LongSupplier maxBody) {
        this(maxBody, Runtime.getRuntime().maxMemory() / HEAP_DIVISOR);
    }

    public BodyBudget(LongSupplier maxBody, long share) {
        this.maxBody = maxBody;
        this.share = share;
    }

    public long maxBody() {
        return maxBody.getAsLong();
    }

    /** One body of the largest size always fits. */
    public long total() {
        return Math.max(share, 2 * maxBody());
    }

    public long held() {
        return held.get();
    }

    /** Takes room for more bytes of a body that already has so many, if there is any. */
    public boolean take(long bytes, long soFar) {
        if (held.addAndGet(bytes) <= (soFar + bytes <= SMALL ? total() : total() / 4 * 3)) {
            return true;
        }
        giveBack(bytes);
        return false;
    }

    public void giveBack(long bytes) {
        held.addAndGet(-bytes);
    }
}
