package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/** The balancer's lookup among 1,000 instances, with the weights and outages that make a walk long. */
@SuppressWarnings("NullAway.Init")
public class SkewBenchmark extends Timed {

    private static final int INSTANCES = 1000;

    /** The weights, and how many instances are unavailable, the heaviest first. */
    @Param({"equal-0", "equal-900", "giant-0", "giant-1", "giant-900", "spread-0", "spread-900", "vast-0", "vast-900"})
    public String scenario;

    private Placement placement;
    private IntToDoubleFunction factor;

    @Setup
    public void setUp() {
        String[] parts = scenario.split("-", 2);
        Map<String, Double> fleet = Inputs.weights(INSTANCES, rank -> weight(parts[0], rank));
        placement = Placements.ring(fleet, HashRing.DEFAULT_VIRTUAL_NODES);
        double[] factors = new double[INSTANCES];
        fleet.keySet().stream()
                .skip(Integer.parseInt(parts[1]))
                .forEach(name -> factors[placement.nodes().indexOf(name)] = 1);
        factor = node -> factors[node];
    }

    private static double weight(String weights, int rank) {
        double lightness = rank / (INSTANCES - 1.0);
        return switch (weights) {
            case "equal" -> 1;
            case "giant" -> rank == 0 ? 1e6 : 1;
            case "spread" -> Math.pow(10, 6 - 6 * lightness);
            case "vast" -> Math.pow(10, 15 - 30 * lightness);
            default -> throw new IllegalArgumentException("Unknown weights: " + weights);
        };
    }

    @Benchmark
    public int lookup(Keys keys) {
        return placement.owner(placement.position(keys.next()), factor);
    }
}
