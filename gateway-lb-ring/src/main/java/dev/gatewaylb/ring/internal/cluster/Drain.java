package dev.gatewaylb.ring.internal.cluster;

/** When a drain began, and when it must be over, in epoch milliseconds. */
public record Drain(long began, long deadline) {

    public static final long NO_DEADLINE = Long.MAX_VALUE;

    public boolean hasDeadline() {
        return deadline != NO_DEADLINE;
    }

    /** Whether the session at this position must be elsewhere by now. Their turns come over the last tenth of the time. */
    boolean isOverFor(long position, long now) {
        return hasDeadline() && now >= deadline - Fraction.ofTime(position, Math.max(0, deadline - began) / 10);
    }
}
