package dev.gatewaylb.ring.internal.placement;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Placement version 1: a key probes four places, and the point with the least distance / weight wins.
 *
 * <p>A node's score for a key depends on no other node, which is why skipping a node equals removing it. The hashes,
 * the probes and the score are a stored format; tiers and shortcuts only find the same winner sooner.
 */
final class RingPlacement implements Placement {

    private static final Hasher64 HASHER = Hashing.xxh3_64();

    /** A walk's length grows with heaviest / mean weight. A tier ends where that ratio would pass this. */
    private static final double MOST_SKEW = 8;

    private final List<String> nodes;
    private final double[] weights;
    private final int virtualNodes;
    private final int pointCount;
    private final boolean equalWeights;

    /** Heaviest first. Most rings have one. */
    private final Tier[] tiers;

    /** Only the {@code placed} nodes get points. */
    RingPlacement(
            List<String> nodes, double[] weights, int[] placed, int virtualNodes, @Nullable RingPlacement previous) {
        this.nodes = nodes;
        this.weights = weights;
        this.virtualNodes = virtualNodes;
        this.pointCount = placed.length * virtualNodes;
        this.equalWeights = Arrays.stream(placed)
                        .mapToDouble(node -> weights[node])
                        .distinct()
                        .count()
                == 1;
        List<int[]> groups = groupByWeight(placed, weights);
        this.tiers = new Tier[groups.size()];
        for (int i = 0; i < tiers.length; i++) {
            int[] members = groups.get(i);
            long[] points = previous != null && previous.virtualNodes == virtualNodes && i < previous.tiers.length
                    ? pointsOf(members, previous.nodes, previous.tiers[i])
                    : pointsOf(members);
            tiers[i] = new Tier(members, weights, new Circle(points));
        }
    }

    private static List<int[]> groupByWeight(int[] placed, double[] weights) {
        int[] byWeight = Arrays.stream(placed)
                .boxed()
                .sorted(Comparator.comparingDouble(node -> -weights[node]))
                .mapToInt(Integer::intValue)
                .toArray();
        List<int[]> groups = new ArrayList<>();
        int to = 0;
        while (to < byWeight.length) {
            int from = to;
            double heaviest = weights[byWeight[from]];
            double sum = 0;
            for (; to < byWeight.length; to++) {
                sum += weights[byWeight[to]] / heaviest;
                if (to - from + 1 > sum * MOST_SKEW) {
                    break;
                }
            }
            groups.add(Arrays.copyOfRange(byWeight, from, to));
        }
        return groups;
    }

    /** Takes the points that an older tier has sorted already, and merges the others in. */
    private long[] pointsOf(int[] members, List<String> oldNames, Tier old) {
        BitSet missing = new BitSet();
        Arrays.stream(members).forEach(missing::set);
        int[] numbers = new int[oldNames.size()];
        for (int oldNode : old.nodes()) {
            int node = Collections.binarySearch(nodes, oldNames.get(oldNode));
            if (node >= 0 && missing.get(node)) {
                missing.clear(node);
                numbers[oldNode] = node;
            } else {
                numbers[oldNode] = -1;
            }
        }
        return Points.merged(
                old.circle().renumbered(numbers), pointsOf(missing.stream().toArray()));
    }

    private long[] pointsOf(int[] members) {
        return Points.sorted(members.length * virtualNodes, sink -> {
            for (int node : members) {
                generate(node, sink);
            }
        });
    }

    /** A node's points are the SplitMix64 sequence that the hash of its name seeds. */
    private void generate(int node, LongConsumer sink) {
        long state = HASHER.hashCharsToLong(nodes.get(node));
        for (int i = 0; i < virtualNodes; i++) {
            state += 0x9e3779b97f4a7c15L;
            long hash = (state ^ (state >>> 30)) * 0xbf58476d1ce4e5b9L;
            hash = (hash ^ (hash >>> 27)) * 0x94d049bb133111ebL;
            sink.accept(Points.of(hash ^ (hash >>> 31), node));
        }
    }

    @Override
    public List<String> nodes() {
        return nodes;
    }

    @Override
    public int pointCount() {
        return pointCount;
    }

    @Override
    public long position(String key) {
        return HASHER.hashCharsToLong(key);
    }

    @Override
    public int owner(long position) {
        return equalWeights ? Points.node(tiers[0].nearest(position)) : owner(position, node -> 1);
    }

    @Override
    public int owner(long position, IntToDoubleFunction factor) {
        long winner = Tier.NONE;
        double best = Double.MAX_VALUE;
        for (Tier tier : tiers) {
            long gap = tier.winner(position, factor, best);
            if (gap != Tier.NONE) {
                int node = Points.node(gap);
                double score = Tier.score(gap, weights[node] * factor.applyAsDouble(node));
                if (Tier.beats(score, gap, best, winner)) {
                    best = score;
                    winner = gap;
                }
            }
        }
        return winner == Tier.NONE ? -1 : Points.node(winner);
    }

    @Override
    public Placement only(int[] kept) {
        return new RingPlacement(nodes, weights, kept, virtualNodes, null);
    }
}
