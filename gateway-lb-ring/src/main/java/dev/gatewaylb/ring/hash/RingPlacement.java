package dev.gatewaylb.ring.hash;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Placement version 1: a key probes three places, and the point with the least distance / weight wins.
 *
 * <p>A node's score for a key depends on no other node, which is why skipping a node equals removing it. The hashes,
 * the probes and the score are a stored format; tiers and shortcuts only find the same winner sooner.
 */
final class RingPlacement implements Placement {

    private static final Hasher64 HASHER = Hashing.xxh3_64();
    private static final int PROBES = 3;

    /** Each probe is the one before times this, a multiplier whose successive products are evenly spread. */
    private static final long NEXT_PROBE = 0xd1342543de82ef95L;

    /** Smaller weights count as this, so that no score overflows. */
    private static final double LEAST_WEIGHT = 0x1p-960;

    /** Within a tier, weights differ by at most this ratio, and so a walk grows by at most this ratio. */
    private static final double TIER_RATIO = 8;

    private static final IntToDoubleFunction ALL = node -> 1;

    /** Nodes of like weight on a circle of their own, so that one heavy node does not lengthen every walk. */
    private static final class Tier {
        final int[] nodes;
        final double heaviest;
        final Circle circle;

        Tier(int[] nodes, double heaviest, Circle circle) {
            this.nodes = nodes;
            this.heaviest = heaviest;
            this.circle = circle;
        }
    }

    private final List<String> nodes;
    private final double[] weights;
    private final int virtualNodes;
    private final Tier[] tiers;
    private final boolean equalWeights;

    RingPlacement(List<String> nodes, double[] weights, int virtualNodes) {
        this.nodes = nodes;
        this.weights = weights;
        this.virtualNodes = virtualNodes;
        this.equalWeights = Arrays.stream(weights).distinct().count() == 1;
        this.tiers = tiersHeaviestFirst();
    }

    private Tier[] tiersHeaviestFirst() {
        int[] byWeight = IntStream.range(0, weights.length)
                .boxed()
                .sorted(Comparator.comparingDouble(node -> -weights[node]))
                .mapToInt(Integer::intValue)
                .toArray();
        List<Tier> found = new ArrayList<>();
        int to = 0;
        while (to < byWeight.length) {
            int from = to;
            double heaviest = weights[byWeight[from]];
            while (to < byWeight.length && weights[byWeight[to]] * TIER_RATIO >= heaviest) {
                to++;
            }
            int[] members = Arrays.copyOfRange(byWeight, from, to);
            found.add(new Tier(members, heaviest, new Circle(pointsOf(members))));
        }
        return found.toArray(Tier[]::new);
    }

    /** A node's points are the SplitMix64 sequence that the hash of its name seeds. */
    private long[] pointsOf(int[] members) {
        long[] points = new long[members.length * virtualNodes];
        int count = 0;
        for (int node : members) {
            long state = HASHER.hashCharsToLong(nodes.get(node));
            for (int i = 0; i < virtualNodes; i++) {
                state += 0x9e3779b97f4a7c15L;
                long hash = (state ^ (state >>> 30)) * 0xbf58476d1ce4e5b9L;
                hash = (hash ^ (hash >>> 27)) * 0x94d049bb133111ebL;
                points[count++] = Circle.point(hash ^ (hash >>> 31), node);
            }
        }
        return points;
    }

    @Override
    public List<String> nodes() {
        return nodes;
    }

    @Override
    public int pointCount() {
        return nodes.size() * virtualNodes;
    }

    @Override
    public long position(String key) {
        return HASHER.hashCharsToLong(key);
    }

    @Override
    public int owner(long position) {
        return equalWeights ? nearest(position) : walk(position, ALL);
    }

    @Override
    public int owner(long position, IntToDoubleFunction factor) {
        if (equalWeights) {
            // Factors only weaken nodes, so a winner at full strength stays the winner.
            int nearest = nearest(position);
            if (factor.applyAsDouble(nearest) >= 1) {
                return nearest;
            }
        }
        return walk(position, factor);
    }

    private int nearest(long position) {
        Circle circle = tiers[0].circle;
        long first = nearestGap(circle, position);
        long second = nearestGap(circle, position * NEXT_PROBE);
        long third = nearestGap(circle, position * NEXT_PROBE * NEXT_PROBE);
        return Circle.node(min(first, min(second, third)));
    }

    private static long nearestGap(Circle circle, long probe) {
        long place = Circle.place(probe);
        return circle.gap(place, circle.next(place));
    }

    /** Unlike {@link Math#min(long, long)} on Java 17, never a branch, which would be mispredicted half the time. */
    private static long min(long a, long b) {
        return b + ((a - b) & ((a - b) >> 63));
    }

    /** Walks on from each probe until not even the tier's heaviest node could win from so far away. */
    private int walk(long position, IntToDoubleFunction factor) {
        int winner = -1;
        double best = Double.MAX_VALUE;
        for (Tier tier : tiers) {
            double heaviest = tier.heaviest;
            if (score(0, heaviest) > best) {
                break;
            }
            Circle circle = tier.circle;
            int patience = tier.nodes.length;
            long probe = position;
            for (int p = 0; p < PROBES && heaviest > 0; p++, probe *= NEXT_PROBE) {
                long place = Circle.place(probe);
                int slot = circle.next(place);
                for (int left = circle.size(); left > 0 && heaviest > 0; left--, slot = circle.after(slot)) {
                    long gap = circle.gap(place, slot);
                    if (score(gap, heaviest) > best) {
                        break;
                    }
                    int node = Circle.node(gap);
                    double strength = factor.applyAsDouble(node);
                    if (strength > 0) {
                        double score = score(gap, weights[node] * strength);
                        if (score < best || (score == best && node < winner)) {
                            best = score;
                            winner = node;
                        }
                    }
                    // A long walk suggests that the whole tier is weakened or skipped: ask each node once.
                    if (--patience == 0) {
                        heaviest = heaviest(tier, factor);
                    }
                }
            }
        }
        return winner;
    }

    /** The greatest weight in the tier once factors apply, or 0 if every node is skipped. */
    private double heaviest(Tier tier, IntToDoubleFunction factor) {
        double heaviest = 0;
        for (int node : tier.nodes) {
            double strength = factor.applyAsDouble(node);
            if (strength > 0) {
                heaviest = Math.max(heaviest, Math.max(weights[node] * strength, LEAST_WEIGHT));
            }
        }
        return heaviest;
    }

    /** The half keeps a score above 0, so that a far lighter tier can be ruled out unseen. */
    private static double score(long gap, double weight) {
        return (Circle.distance(gap) + 0.5) / (weight > LEAST_WEIGHT ? weight : LEAST_WEIGHT);
    }
}
