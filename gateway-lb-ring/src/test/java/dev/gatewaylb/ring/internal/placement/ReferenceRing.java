package dev.gatewaylb.ring.internal.placement;

import com.dynatrace.hash4j.hashing.Hashing;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** Placement version 1 as docs/maintainers.md defines it, scoring every point for every key. */
final class ReferenceRing {

    private final Map<String, Double> weights;
    private final SortedMap<String, long[]> places = new TreeMap<>();

    ReferenceRing(Map<String, Double> weights, int virtualNodes) {
        this.weights = weights;
        for (String node : weights.keySet()) {
            // The JDK's SplitMix64.
            SplittableRandom sequence = new SplittableRandom(hash(node));
            places.put(node, sequence.longs(virtualNodes).map(h -> h >>> 26).toArray());
        }
    }

    static long hash(String text) {
        return Hashing.xxh3_64().hashBytesToLong(text.getBytes(StandardCharsets.UTF_16LE));
    }

    String owner(long position) {
        String winner = "nobody";
        double best = Double.POSITIVE_INFINITY;
        for (Map.Entry<String, long[]> node : places.entrySet()) {
            long distance = Long.MAX_VALUE;
            long probe = position;
            for (int p = 0; p < 4; p++, probe *= 0xd1342543de82ef95L) {
                for (long place : node.getValue()) {
                    distance = Math.min(distance, (place - (probe >>> 26)) & ((1L << 38) - 1));
                }
            }
            double score = (distance + 0.5) / Math.max(weights.get(node.getKey()), 0x1p-960);
            if (score < best) {
                best = score;
                winner = node.getKey();
            }
        }
        return winner;
    }
}
