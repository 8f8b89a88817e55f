package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** How evenly keys spread. It counts and does not time, so every machine prints the same. */
final class EvennessReport {

    private static final int FLEETS = 10;
    private static final int POSITIONS_PER_INSTANCE = 50_000;

    private EvennessReport() {}

    static void print() {
        System.out.println("Busiest / mean over " + FLEETS + " fleets: best, average, worst");
        for (int instances : new int[] {10, 100, 1000}) {
            DoubleSummaryStatistics ratios = IntStream.range(0, FLEETS)
                    .mapToDouble(fleet -> busiestOverMean(Inputs.addresses(instances, 8080 + fleet)))
                    .summaryStatistics();
            System.out.printf(
                    "%6d instances  %.3f  %.3f  %.3f%n",
                    instances, ratios.getMin(), ratios.getAverage(), ratios.getMax());
        }

        String[] keys = Inputs.uuids(100_000);
        List<String> ten = Inputs.addresses(10);
        System.out.println("Largest and smallest share of 100,000 UUIDs on 10 instances");
        for (int virtualNodes : new int[] {10, 50, 200, HashRing.DEFAULT_VIRTUAL_NODES}) {
            HashRing ring = HashRing.of(Inputs.weights(10, rank -> 1), virtualNodes);
            printShares(virtualNodes + " virtual nodes", keys, key -> String.valueOf(ring.owner(key)));
        }
        printShares("Dubbo", keys, Peers.dubbo(ten));
        printShares("Ketama", keys, Peers.ketama(ten));
        printShares("Armeria", keys, Peers.armeria(ten));
    }

    private static double busiestOverMean(List<String> addresses) {
        Map<String, Double> weights = addresses.stream().collect(Collectors.toMap(name -> name, name -> 1.0));
        Placement placement = Placements.ring(weights, HashRing.DEFAULT_VIRTUAL_NODES);
        int[] counts = new int[addresses.size()];
        new SplittableRandom(1)
                .longs((long) POSITIONS_PER_INSTANCE * counts.length)
                .forEach(position -> counts[placement.owner(position)]++);
        return (double) Arrays.stream(counts).max().orElseThrow() / POSITIONS_PER_INSTANCE;
    }

    private static void printShares(String subject, String[] keys, Function<String, Object> owner) {
        Map<Object, Integer> counts = new HashMap<>();
        for (String key : keys) {
            counts.merge(owner.apply(key), 1, Integer::sum);
        }
        DoubleSummaryStatistics shares = counts.values().stream()
                .mapToDouble(count -> 100.0 * count / keys.length)
                .summaryStatistics();
        System.out.printf("%20s  %5.2f%%  %5.2f%%%n", subject, shares.getMax(), shares.getMin());
    }
}
