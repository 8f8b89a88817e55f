package dev.gatewaylb.ring.internal.store;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds the pins of all groups together. A group may take all the room that the others leave. When there is none, the
 * largest groups give way, so no group loses a pin while it has less than an equal share.
 */
public final class PinBudget {

    /** A little more than the largest kind of pin takes, with its key and its place in the map. */
    private static final int BYTES_A_PIN = 170;

    private static final int HEAP_DIVISOR = 3;
    private static final int CHANGES_A_REVIEW = 256;

    private final long total;
    private final List<EvictionOrder> groups = new CopyOnWriteArrayList<>();
    private final AtomicLong changes = new AtomicLong();

    PinBudget(long total) {
        this.total = total;
    }

    /** A third of the heap. */
    public static PinBudget ofHeap() {
        return new PinBudget(Runtime.getRuntime().maxMemory() / HEAP_DIVISOR / BYTES_A_PIN);
    }

    public long total() {
        return total;
    }

    void join(EvictionOrder group) {
        groups.add(group);
        review();
    }

    void leave(EvictionOrder group) {
        groups.remove(group);
        review();
    }

    /** A group has gained or lost so many pins. */
    void changed(long pins) {
        if (changes.addAndGet(pins) % CHANGES_A_REVIEW < pins) {
            review();
        }
    }

    /** Finds the one ceiling under which the groups would just fill the room, if the largest kept growing. */
    private void review() {
        long[] sizes = groups.stream().mapToLong(EvictionOrder::size).sorted().toArray();
        long room = total;
        int sharing = sizes.length;
        for (int i = 0; sharing > 1 && sizes[i] <= room / sharing; i++) {
            room -= sizes[i];
            sharing--;
        }
        long share = Math.max(1, room / Math.max(1, sharing));
        groups.forEach(group -> group.share(share));
    }
}
