package dev.gatewaylb.ring.internal.placement;

import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Packs and sorts points. A point is one {@code long}: 38 bits of place above 24 bits of node number. So is a gap,
 * with a distance for the place. Comparing two of them therefore breaks a tie by node number, which is by name.
 */
final class Points {

    private static final int NODE_BITS = 24;
    private static final int PLACE_BITS = 38;

    /** Once round the circle. */
    static final long LAP = 1L << (PLACE_BITS + NODE_BITS);

    /** About this many points are sorted at a time, so that the work stays in the processor's cache. */
    private static final int BATCH = 8192;

    private Points() {}

    /** The place that the top bits of a hash stand for. */
    static long place(long hash) {
        return hash >>> (Long.SIZE - PLACE_BITS) << NODE_BITS;
    }

    static long of(long hash, int node) {
        return place(hash) | node;
    }

    static int node(long pointOrGap) {
        return (int) pointOrGap & ((1 << NODE_BITS) - 1);
    }

    static long withNode(long point, int node) {
        return point - node(point) + node;
    }

    static long distance(long gap) {
        return gap >>> NODE_BITS;
    }

    /** Which of so many equal arcs the point lies in. */
    static int arc(long point, int arcs) {
        return (int) (((point >>> (PLACE_BITS + NODE_BITS - 32)) * arcs) >>> 32);
    }

    /**
     * Sorts by counting, in linear time for points that a hash has spread.
     *
     * @param source gives the same {@code count} points each time; running it twice saves holding them twice
     */
    static long[] sorted(int count, Consumer<LongConsumer> source) {
        int batches = count / BATCH + 1;
        int[] next = new int[batches];
        source.accept(point -> next[arc(point, batches)]++);
        countsToStarts(next, 0);
        long[] points = new long[count];
        source.accept(point -> points[next[arc(point, batches)]++] = point);
        for (int batch = 0; batch < batches; batch++) {
            sortRoughly(points, batch == 0 ? 0 : next[batch - 1], next[batch], batches * BATCH);
        }
        finishSort(points);
        return points;
    }

    /** Orders one batch by finer arcs, which hold about one point each. */
    private static void sortRoughly(long[] points, int from, int to, int arcs) {
        long[] batch = Arrays.copyOfRange(points, from, to);
        int[] next = new int[BATCH];
        for (long point : batch) {
            next[arc(point, arcs) & (BATCH - 1)]++;
        }
        countsToStarts(next, from);
        for (long point : batch) {
            points[next[arc(point, arcs) & (BATCH - 1)]++] = point;
        }
    }

    private static void countsToStarts(int[] counts, int first) {
        int start = first;
        for (int i = 0; i < counts.length; i++) {
            int count = counts[i];
            counts[i] = start;
            start += count;
        }
    }

    /** An insertion sort, as every point is already next to where it belongs. */
    private static void finishSort(long[] points) {
        for (int i = 1; i < points.length; i++) {
            long point = points[i];
            int to = i;
            for (; to > 0 && points[to - 1] > point; to--) {
                points[to] = points[to - 1];
            }
            points[to] = point;
        }
    }

    /** Both sorted arrays in one. */
    static long[] merged(long[] many, long[] few) {
        long[] all = new long[many.length + few.length];
        int from = 0;
        int to = 0;
        for (long point : few) {
            while (from < many.length && many[from] < point) {
                all[to++] = many[from++];
            }
            all[to++] = point;
        }
        System.arraycopy(many, from, all, to, many.length - from);
        return all;
    }

    /** Unlike {@link Math#min(long, long)} on Java 17, never a branch, which would often be mispredicted. */
    static long min(long a, long b) {
        return b + ((a - b) & ((a - b) >> 63));
    }
}
