package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import org.jspecify.annotations.Nullable;

/**
 * Which pin goes next. Three queues, each oldest first, keep a flood of one-off keys away from real sessions.
 *
 * <p>A new pin is on <i>trial</i>, and a second request makes it <i>returned</i>. While there is room, pins that outgrow
 * the trial queue are <i>waiting</i>. At the ceiling a flood only turns the trial queue over, which leaves a new
 * session time for its second request and leaves all older pins alone.
 *
 * <p>Every method takes constant time, so the one monitor is held for nanoseconds.
 */
final class EvictionOrder {

    private static final byte TRIAL = 0;
    private static final byte WAITING = 1;
    private static final byte RETURNED = 2;
    private static final Pin NO_PIN = new Pin("", 0, 0);

    // Each queue is a circle through its anchor.
    private final PinEntry[] anchors = {anchor(), anchor(), anchor()};
    private final long[] sizes = new long[anchors.length];
    private volatile long size;
    private volatile long maxPins;
    private volatile long share = Long.MAX_VALUE;
    private long dropped;

    EvictionOrder(long maxPins) {
        limit(maxPins);
    }

    void limit(long maxPins) {
        if (maxPins < 1) {
            throw new IllegalArgumentException("max-pins is " + maxPins + ", but must be at least 1");
        }
        this.maxPins = maxPins;
    }

    /** Sets a second ceiling: what the {@link PinBudget} allows. */
    void share(long pins) {
        share = pins;
    }

    long ceiling() {
        return Math.min(maxPins, share);
    }

    long size() {
        return size;
    }

    boolean isOverfull() {
        return size > ceiling();
    }

    synchronized long dropped() {
        return dropped;
    }

    synchronized void replace(Digest key, @Nullable PinEntry old, @Nullable PinEntry entry) {
        if (entry != null) {
            // The map keeps its first key object: a second would cost 32 bytes.
            entry.key = old == null ? key : old.key;
            if (old != null && isLinked(old) && ranksAlike(old, entry)) {
                link(entry, old, old.queue);
            } else {
                append(entry, entry.returned() ? RETURNED : TRIAL);
            }
        }
        if (old != null && isLinked(old)) {
            unlink(old);
        }
        size = sizes[TRIAL] + sizes[WAITING] + sizes[RETURNED];
        if (size <= ceiling() && sizes[TRIAL] > trialShare(4)) {
            PinEntry oldest = anchors[TRIAL].next;
            unlink(oldest);
            append(oldest, WAITING);
        }
    }

    /** Takes out an expired entry, or else the least valuable one if there are too many. */
    synchronized @Nullable PinEntry takeVictim(Lifetime lifetime, long now) {
        for (PinEntry anchor : anchors) {
            if (isLinked(anchor) && now >= lifetime.expiry(anchor.next.pin())) {
                return take(anchor.next);
            }
        }
        if (!isOverfull()) {
            return null;
        }
        dropped++;
        return take(anchors[queueToShorten()].next);
    }

    // Waiting pins give way until the trial queue has a quarter of the room, returned ones until it has a twentieth.
    private byte queueToShorten() {
        if (sizes[WAITING] > 0) {
            return sizes[TRIAL] > trialShare(4) ? TRIAL : WAITING;
        }
        return sizes[TRIAL] > trialShare(20) || sizes[RETURNED] == 0 ? TRIAL : RETURNED;
    }

    private long trialShare(int divisor) {
        return Math.max(1, ceiling() / divisor);
    }

    private PinEntry take(PinEntry entry) {
        unlink(entry);
        size = sizes[TRIAL] + sizes[WAITING] + sizes[RETURNED];
        return entry;
    }

    private void append(PinEntry entry, byte queue) {
        link(entry, anchors[queue], queue);
    }

    private void link(PinEntry entry, PinEntry before, byte queue) {
        entry.queue = queue;
        entry.next = before;
        entry.previous = before.previous;
        before.previous.next = entry;
        before.previous = entry;
        sizes[queue]++;
    }

    private void unlink(PinEntry entry) {
        entry.previous.next = entry.next;
        entry.next.previous = entry.previous;
        entry.next = entry;
        entry.previous = entry;
        sizes[entry.queue]--;
    }

    private static boolean isLinked(PinEntry entry) {
        return entry.next != entry;
    }

    private static boolean ranksAlike(PinEntry one, PinEntry other) {
        return one.returned() == other.returned()
                && one.pin().lastUsed() == other.pin().lastUsed();
    }

    private static PinEntry anchor() {
        return new PinEntry(NO_PIN, false);
    }
}
