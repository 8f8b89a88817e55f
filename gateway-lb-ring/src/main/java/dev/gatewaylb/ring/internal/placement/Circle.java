package dev.gatewaylb.ring.internal.placement;

import java.util.Arrays;

/**
 * {@link Points} in clockwise order, in an array that is its own index, so that a search costs one cache miss.
 *
 * <p>The circle is cut into two arcs for each point, and each arc has a slot. A point sits in its arc's slot or, if
 * that is taken, in the next free one. A slot left free repeats the point after it. So the first point at or after a
 * place is always in the place's slot or a few slots on.
 */
final class Circle {

    private final int arcs;

    /** The slot of the last point. Those after it hold the first point, one lap on, so every search ends. */
    private final int last;

    private final long[] slots;

    /** Lays out at least one point. */
    Circle(long[] sorted) {
        arcs = 2 * sorted.length;
        int end = -1;
        for (long point : sorted) {
            end = slotFor(point, end);
        }
        last = end;
        slots = new long[Math.max(arcs, last + 1) + 1];
        Arrays.fill(slots, sorted[0] + Points.LAP);
        int slot = -1;
        for (long point : sorted) {
            slot = slotFor(point, slot);
            slots[slot] = point;
        }
        for (int i = last - 1; i >= 0; i--) {
            slots[i] = Points.min(slots[i], slots[i + 1]);
        }
    }

    private int slotFor(long point, int previousSlot) {
        return Math.max(Points.arc(point, arcs), previousSlot + 1);
    }

    /**
     * The points in order, under new node numbers.
     *
     * @param numbers for each node its new number, in the same order, or -1 to leave it out
     */
    long[] renumbered(int[] numbers) {
        long[] points = new long[arcs / 2 + 1];
        int count = 0;
        for (int slot = 0; slot <= last; slot++) {
            long point = slots[slot];
            int number = numbers[Points.node(point)];
            points[count] = Points.withNode(point, number);
            // Without a branch, which half the slots would take: count only a kept point, and only at its last copy.
            count += (int) (((point - slots[slot + 1]) & ~(long) number) >>> 63);
        }
        return Arrays.copyOf(points, count);
    }

    /** A walk of so many slots meets every point, wherever it starts. */
    int lap() {
        return last + 2;
    }

    /** The slot of the first point at or after the place. */
    int next(long place) {
        int slot = Points.arc(place, arcs);
        // A binary search of four slots by sign bits, with no branch to mispredict. Once in 70 times it falls short.
        slot += (int) ((slots[slot + 1] - place) >>> 63) << 1;
        slot += (int) ((slots[slot] - place) >>> 63);
        while (slots[slot] < place) {
            slot++;
        }
        return slot;
    }

    /** The gap from the place to the next point. */
    long nextGap(long place) {
        return slots[next(place)] - place;
    }

    /** The slot that follows clockwise, which may hold the same point again. */
    int after(int slot) {
        return slot < last ? slot + 1 : 0;
    }

    /** The gap from the place, clockwise, to the point in the slot. */
    long gap(long place, int slot) {
        return (slots[slot] - place) & (Points.LAP - 1);
    }
}
