package dev.gatewaylb.ring.internal.cluster;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Tells a broken instance from a broken kind of request, such as one slow path.
 *
 * <p>A failure counts against an instance only if the service has answered that kind of request, and no other instance
 * has failed it since. The table is lossy: a kind that is overwritten counts again after its next answer.
 */
final class RequestKinds {

    private static final int SLOTS = 256;
    private static final int ANSWERED = 2;
    private static final int FAILS_ANYWHERE = 4;

    /** The kind in the upper half. In the lower, one of the states above or the odd number of the one that failed it. */
    private final AtomicLongArray kinds = new AtomicLongArray(SLOTS);

    void answered(int kind) {
        long entry = entry(kind, ANSWERED);
        if (kinds.get(slot(kind)) != entry) {
            kinds.set(slot(kind), entry);
        }
    }

    boolean blames(Member member, int kind) {
        long answered = entry(kind, ANSWERED);
        long failedHere = entry(kind, System.identityHashCode(member) | 1);
        long after = kinds.updateAndGet(slot(kind), before -> {
            if (before == answered || before == failedHere) {
                return failedHere;
            }
            return (int) (before >> 32) == kind ? entry(kind, FAILS_ANYWHERE) : before;
        });
        return after == failedHere;
    }

    private static int slot(int kind) {
        return (kind ^ (kind >>> 16)) & (SLOTS - 1);
    }

    private static long entry(int kind, int state) {
        return ((long) kind << 32) | Integer.toUnsignedLong(state);
    }
}
