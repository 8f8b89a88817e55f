package dev.gatewaylb.ring.internal.placement;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes placements from the nodes' names and weights. The order of the map does not matter. */
public final class Placements {

    private Placements() {}

    /**
     * This library's own placement, in which every node has {@code virtualNodes} points whatever its weight.
     *
     * @throws IllegalArgumentException if a weight is not finite and above 0, {@code virtualNodes} is below 1, or the
     *     points would exceed {@link Placement#MAX_POINTS}
     */
    public static Placement ring(Map<String, Double> weights, int virtualNodes) {
        return ring(weights, virtualNodes, null);
    }

    /** The same answers as {@link #ring(Map, int)}, built sooner if the previous placement shares most nodes. */
    public static Placement ring(Map<String, Double> weights, int virtualNodes, @Nullable Placement previous) {
        if (virtualNodes < 1 || virtualNodes > Placement.MAX_POINTS) {
            throw new IllegalArgumentException(String.format(
                    Locale.ROOT, "Virtual nodes must be from 1 to %,d, not %d", Placement.MAX_POINTS, virtualNodes));
        }
        requireWithinLimit(
                (double) weights.size() * virtualNodes,
                weights.size() + " nodes with " + virtualNodes + " virtual nodes each",
                "Use fewer virtual nodes");
        List<String> nodes = sortedNames(weights);
        return new RingPlacement(
                nodes,
                weightsOf(nodes, weights),
                all(nodes),
                virtualNodes,
                previous instanceof RingPlacement ring ? ring : null);
    }

    /**
     * The placement of nginx's {@code hash ... consistent}. A name is the address as nginx's {@code server} line has
     * it. A node has 160 points for each unit of weight, rounded, and at least one. Any factor above 0 counts as 1.
     *
     * @throws IllegalArgumentException if a weight is not finite and above 0, or the points would exceed {@link
     *     Placement#MAX_POINTS}
     */
    public static Placement nginx(Map<String, Double> weights) {
        List<String> nodes = sortedNames(weights);
        double[] byNode = weightsOf(nodes, weights);
        double points = Arrays.stream(byNode).map(NginxPlacement::pointsFor).sum();
        requireWithinLimit(
                points, "Under the nginx placement, these weights", "Use smaller weights, or the ring placement");
        return new NginxPlacement(nodes, byNode, all(nodes));
    }

    /** How many points {@link #nginx} gives a node of this weight. */
    public static double nginxPoints(double weight) {
        return NginxPlacement.pointsFor(weight);
    }

    private static int[] all(List<String> nodes) {
        return IntStream.range(0, nodes.size()).toArray();
    }

    private static List<String> sortedNames(Map<String, Double> weights) {
        return List.copyOf(weights.keySet().stream().sorted().toList());
    }

    private static double[] weightsOf(List<String> nodes, Map<String, Double> weights) {
        return nodes.stream()
                .mapToDouble(node -> {
                    double weight = Objects.requireNonNull(weights.get(node), "weight");
                    if (!Double.isFinite(weight) || weight <= 0) {
                        throw new IllegalArgumentException(
                                "The weight of '" + node + "' must be a finite number above 0, not " + weight);
                    }
                    return weight;
                })
                .toArray();
    }

    private static void requireWithinLimit(double points, String subject, String remedy) {
        if (points > Placement.MAX_POINTS) {
            throw new IllegalArgumentException(String.format(
                    Locale.ROOT,
                    "%s need %,.0f points, past the limit of %,d. %s",
                    subject,
                    points,
                    Placement.MAX_POINTS,
                    remedy));
        }
    }
}
