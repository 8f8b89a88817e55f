package dev.gatewaylb.ring.hash;

import java.util.Arrays;

/**
 * Points in clockwise order, with an index that finds the next point without a binary search.
 *
 * <p>A point is one {@code long}: 38 bits of place above 24 bits of node number. So is a gap, with a distance for the
 * place. Comparing two of them therefore breaks a tie by node number, which is by name.
 */
final class Circle {

    private static final int NODE_BITS = 24;
    private static final int PLACE_BITS = 38;
    private static final long LAP = 1L << (PLACE_BITS + NODE_BITS);
    private static final int LOOK_AHEAD = 3;

    private final int size;

    /** Ends with copies of the first point, one lap on, so that a search needs no test for the end. */
    private final long[] points;

    /** For each of {@code size} equal arcs, the first point in or after it. */
    private final int[] index;

    /** Sorts at least one point, in linear time if they are evenly spread. */
    Circle(long[] unsorted) {
        size = unsorted.length;
        points = new long[size + LOOK_AHEAD];
        index = new int[size];
        for (long point : unsorted) {
            index[arc(point)]++;
        }
        for (int arc = 1; arc < size; arc++) {
            index[arc] += index[arc - 1];
        }
        for (long point : unsorted) {
            points[--index[arc(point)]] = point;
        }
        sortWithinArcs();
        Arrays.fill(points, size, points.length, points[0] + LAP);
    }

    /** An insertion sort, as an arc holds one point on average. */
    private void sortWithinArcs() {
        for (int i = 1; i < size; i++) {
            long point = points[i];
            int to = i;
            for (; to > 0 && points[to - 1] > point; to--) {
                points[to] = points[to - 1];
            }
            points[to] = point;
        }
    }

    /** The place that the top bits of a hash stand for. */
    static long place(long hash) {
        return hash >>> (Long.SIZE - PLACE_BITS) << NODE_BITS;
    }

    static long point(long hash, int node) {
        return place(hash) | node;
    }

    static int node(long gap) {
        return (int) gap & ((1 << NODE_BITS) - 1);
    }

    static long distance(long gap) {
        return gap >>> NODE_BITS;
    }

    int size() {
        return size;
    }

    /** The slot of the first point at or after the place. */
    int next(long place) {
        int slot = index[arc(place)];
        // Adding sign bits passes up to three points with no branch to mispredict; the loop rarely runs.
        slot += (int) (((points[slot] - place) >>> 63)
                + ((points[slot + 1] - place) >>> 63)
                + ((points[slot + 2] - place) >>> 63));
        while (points[slot] < place) {
            slot++;
        }
        return slot;
    }

    /** The slot that follows clockwise. Slot {@code size} stands for slot 0. */
    int after(int slot) {
        return slot < size ? slot + 1 : 1;
    }

    /** The gap from the place, clockwise, to the point in the slot. */
    long gap(long place, int slot) {
        return (points[slot] - place) & (LAP - 1);
    }

    private int arc(long place) {
        return (int) ((place >>> (PLACE_BITS + NODE_BITS - 32)) * size >>> 32);
    }
}
