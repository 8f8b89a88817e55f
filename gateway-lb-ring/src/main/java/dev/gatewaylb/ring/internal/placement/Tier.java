package dev.gatewaylb.ring.internal.placement;

import java.util.function.IntToDoubleFunction;

/** Some of a ring's nodes on a circle of their own, and the search for the best score among them. */
final class Tier {

    /** In place of a gap: no node wins. */
    static final long NONE = -1;

    private static final int PROBES = 4;

    /** Each probe is the one before times this, a multiplier whose successive products are evenly spread. */
    private static final long NEXT_PROBE = 0xd1342543de82ef95L;

    /** Smaller weights count as this, so that no score overflows. */
    private static final double LEAST_WEIGHT = 0x1p-960;

    private final int[] nodes;
    private final double[] weights;
    private final double heaviest;
    private final Circle circle;

    /**
     * Holds the nodes, heaviest first, whose points are on the circle.
     *
     * @param weights of all the ring's nodes, by number
     */
    Tier(int[] nodes, double[] weights, Circle circle) {
        this.nodes = nodes;
        this.weights = weights;
        this.heaviest = weights[nodes[0]];
        this.circle = circle;
    }

    int[] nodes() {
        return nodes;
    }

    Circle circle() {
        return circle;
    }

    /** The lowest wins. The half keeps a score above 0, so that a far lighter tier can be ruled out unseen. */
    static double score(long gap, double weight) {
        return (Points.distance(gap) + 0.5) / (weight > LEAST_WEIGHT ? weight : LEAST_WEIGHT);
    }

    /** The least gap from any probe to any point. Written out, so that the probes' cache misses overlap. */
    @SuppressWarnings("ConstantOverflow") // The probes are meant to wrap.
    long nearest(long position) {
        long first = circle.nextGap(Points.place(position));
        long second = circle.nextGap(Points.place(position * NEXT_PROBE));
        long third = circle.nextGap(Points.place(position * (NEXT_PROBE * NEXT_PROBE)));
        long fourth = circle.nextGap(Points.place(position * (NEXT_PROBE * NEXT_PROBE * NEXT_PROBE)));
        return Points.min(Points.min(first, second), Points.min(third, fourth));
    }

    /** The gap with the best score, or {@link #NONE} if no score is as low as the limit. */
    long winner(long position, IntToDoubleFunction factor, double limit) {
        if (score(0, heaviest) > limit) {
            return NONE;
        }
        long nearest = nearest(position);
        if (score(nearest, heaviest) > limit) {
            return NONE;
        }
        int node = Points.node(nearest);
        double strength = factor.applyAsDouble(node);
        if (weights[node] * strength >= heaviest) {
            return nearest;
        }
        return walk(position, factor, strength > 0 ? Math.min(limit, score(nearest, weights[node] * strength)) : limit);
    }

    /** Walks on from each probe until not even the heaviest node could win from so far away. */
    private long walk(long position, IntToDoubleFunction factor, double limit) {
        long winner = NONE;
        double best = limit;
        double bound = heaviest;
        int patience = 16 + nodes.length / 8;
        long probe = position;
        for (int p = 0; p < PROBES; p++, probe *= NEXT_PROBE) {
            long place = Points.place(probe);
            int slot = circle.next(place);
            for (int left = circle.lap(); left > 0; left--, slot = circle.after(slot)) {
                long gap = circle.gap(place, slot);
                if (score(gap, bound) > best) {
                    break;
                }
                int node = Points.node(gap);
                double strength = score(gap, weights[node]) > best ? 0 : factor.applyAsDouble(node);
                if (strength > 0 && beats(score(gap, weights[node] * strength), gap, best, winner)) {
                    best = score(gap, weights[node] * strength);
                    winner = gap;
                }
                // A long walk suggests that the heavy nodes are skipped or weakened, so that the bound is loose.
                if (--patience == 0) {
                    bound = heaviestWith(factor);
                    if (bound == 0) {
                        return winner;
                    }
                }
            }
        }
        return winner;
    }

    /** A tie goes to the lower node number. {@link #NONE} reads as the highest. */
    static boolean beats(double score, long gap, double best, long winner) {
        return score < best || (score == best && Points.node(gap) <= Points.node(winner));
    }

    /** The greatest weight once factors apply, or 0 if every node is skipped. */
    private double heaviestWith(IntToDoubleFunction factor) {
        double found = 0;
        for (int i = 0; i < nodes.length && weights[nodes[i]] > found; i++) {
            double strength = factor.applyAsDouble(nodes[i]);
            if (strength > 0) {
                found = Math.max(found, Math.max(weights[nodes[i]] * strength, LEAST_WEIGHT));
            }
        }
        return found;
    }
}
