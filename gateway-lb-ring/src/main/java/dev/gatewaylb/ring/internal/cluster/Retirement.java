package dev.gatewaylb.ring.internal.cluster;

import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A member's way out of service at an operator's wish: a drain, whatever its cause, or a recall. */
final class Retirement {

    private static final long NEVER = Long.MAX_VALUE;

    /** All causes together. */
    volatile @Nullable Drain drain;

    volatile boolean recalled;

    /** The drain that was asked for at the endpoint. */
    volatile @Nullable Drain requested;

    /** Whether the split gives its version no new sessions. */
    volatile boolean shareless;

    /** Since when the registry or the split drains it. */
    private long declaredAt = NEVER;

    /** A linger is a drain too, for as far as it needs a deadline. */
    synchronized void review(Member member, Duration timeout, long now) {
        boolean byRegistry = member.instance().draining() || (!member.listed() && !timeout.isZero());
        declaredAt = byRegistry || shareless ? Math.min(declaredAt, now) : NEVER;
        Drain asked = requested;
        long began = Math.min(declaredAt, asked == null ? NEVER : asked.began());
        if (asked != null && asked.hasDeadline()) {
            drain = asked;
        } else {
            drain = began == NEVER
                    ? null
                    : new Drain(began, timeout.isZero() ? Drain.NO_DEADLINE : began + timeout.toMillis());
        }
    }

    synchronized void declaredAt(long earlier) {
        declaredAt = declaredAt == NEVER ? NEVER : Math.min(declaredAt, earlier);
    }

    synchronized OptionalLong declaredAt() {
        return declaredAt == NEVER ? OptionalLong.empty() : OptionalLong.of(declaredAt);
    }

    boolean isUnderWay() {
        return recalled || drain != null;
    }

    /** Why the session at this position must be elsewhere by now; null if it may stay. */
    @Nullable
    Reason evicts(long position, long now) {
        Drain current = drain;
        return recalled ? Reason.RECALLED : current != null && current.isOverFor(position, now) ? Reason.DRAINED : null;
    }
}
