package dev.gatewaylb.ring.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.sun.management.ThreadMXBean;
import dev.gatewaylb.ring.hash.HashRing;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RingPlacementTest extends PlacementContract {

    @Override
    Placement place(Map<String, Double> weights) {
        return Placements.ring(weights, 64);
    }

    @Override
    Map<String, Double> fleet(Random random) {
        int kind = random.nextInt(5);
        Map<String, Double> weights = new LinkedHashMap<>();
        for (int left = random.nextInt(1, 40); left > 0; left--) {
            weights.put(
                    randomName(random),
                    switch (kind) {
                        case 0 -> 1.0;
                        case 1 -> (double) random.nextInt(1, 20);
                        case 2 -> Math.pow(10, random.nextDouble(-3, 3));
                        case 3 -> left == 1 ? Math.pow(10, random.nextInt(1, 7)) : 1.0;
                        default -> Math.pow(10, random.nextDouble(-320, 300));
                    });
        }
        return weights;
    }

    @Test
    void theOwnerHasTheBestScoreOfAllPoints() {
        forSeeds(random -> {
            Map<String, Double> fleet = fleet(random);
            int virtualNodes = 1 << random.nextInt(6);

            assertSameOwners(
                    random,
                    owners(Placements.ring(fleet, virtualNodes)),
                    new ReferenceRing(fleet, virtualNodes)::owner);
        });
    }

    @Test
    void aFactorEqualsThatMuchWeight() {
        forSeeds(random -> {
            Map<String, Double> fleet = fleet(random);
            fleet.replaceAll((name, weight) -> Math.max(weight, 1e-300));
            Placement whole = Placements.ring(fleet, 8);
            double[] factors = random.doubles(fleet.size())
                    .map(draw -> draw < 0.1 ? 1 : Math.pow(draw, 8))
                    .toArray();
            fleet.replaceAll((name, weight) -> weight * factors[whole.nodes().indexOf(name)]);

            assertSameOwners(
                    random,
                    position -> name(whole, whole.owner(position, node -> factors[node])),
                    new ReferenceRing(fleet, 8)::owner);
        });
    }

    @Test
    void aRingBuiltFromAnotherForgetsItsHistory() {
        forSeeds(random -> {
            Map<String, Double> fleet = fleet(random);
            Placement changed = random.nextBoolean() ? Placements.ring(fleet, 63) : Placements.nginx(Map.of());
            for (int change = 0; change < 4; change++) {
                double leaving = random.nextDouble();
                fleet.keySet().removeIf(name -> random.nextDouble() < leaving);
                fleet.replaceAll((name, weight) -> random.nextInt(8) == 0 ? random.nextInt(1, 1000) : weight);
                fleet.putAll(random.nextBoolean() ? fleet(random) : Map.of());
                changed = Placements.ring(fleet, 64, changed);

                assertSameOwners(random, owners(changed), owners(place(fleet)));
            }
        });
    }

    /** A weight can be chosen so that two scores are exactly equal. */
    @ParameterizedTest
    @CsvSource({"a, b, 0", "b, a, 0", "a, b, 20", "b, a, 20"})
    void aTieGoesToTheFirstName(String near, String far, int bystanders) {
        long position = onlyPoint(near);
        long distance = 1L << 38;
        long probe = position;
        for (int p = 0; p < 4; p++, probe *= 0xd1342543de82ef95L) {
            distance = Math.min(distance, ((onlyPoint(far) >>> 26) - (probe >>> 26)) & ((1L << 38) - 1));
        }
        Map<String, Double> weights = new HashMap<>(Map.of(near, 0.5, far, distance + 0.5));
        // These push the two into different tiers.
        equalNodes(bystanders).keySet().forEach(name -> weights.put(name, 0.5));
        Placement placement = Placements.ring(weights, 1);

        assertThat(name(placement, placement.owner(position))).isEqualTo("a");
    }

    private static long onlyPoint(String node) {
        return new SplittableRandom(ReferenceRing.hash(node)).nextLong();
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"10, 50000", "100, 20000", "1000, 15000"})
    void theBusiestNodeHasAtMostFivePercentOverTheMean(int nodes, int mean) {
        int[] counts = counts(Placements.ring(equalNodes(nodes), HashRing.DEFAULT_VIRTUAL_NODES), nodes * mean);

        assertThat(Arrays.stream(counts).max().orElseThrow()).isLessThanOrEqualTo(mean * 105 / 100);
    }

    @Test
    void sharesFollowWeights() {
        Map<String, Double> weights = Map.of("a", 0.5, "b", 2.0, "c", 3.0, "d", 7.0, "e", 37.5);
        Placement placement = Placements.ring(weights, HashRing.DEFAULT_VIRTUAL_NODES);

        int[] counts = counts(placement, 500_000);

        for (int node = 0; node < counts.length; node++) {
            assertThat(counts[node] / 10_000.0).isCloseTo(weights.get(name(placement, node)), withinPercentage(5));
        }
    }

    @Test
    void aGiantWeightCostsNoMemory() {
        Map<String, Double> even = Map.of("a", 1.0, "b", 1.0);
        Map<String, Double> skewed = Map.of("a", 1e6, "b", 1.0);

        assertThat(Placements.ring(skewed, 1024).pointCount()).isEqualTo(2048);
        assertThat(allocatedBy(() -> Placements.ring(skewed, 1024)))
                .isCloseTo(allocatedBy(() -> Placements.ring(even, 1024)), withinPercentage(1));
    }

    @Test
    void aLookupAllocatesNothing() {
        Placement equal = place(equalNodes(100));
        Placement weighted = place(Map.of("a", 1.0, "b", 3.0));
        IntToDoubleFunction factor = node -> node % 2;
        String[] keys = new Random(1).longs(10_000).mapToObj(Long::toString).toArray(String[]::new);

        long bytes = allocatedBy(() -> {
            for (String key : keys) {
                equal.owner(equal.position(key));
                equal.owner(equal.position(key), factor);
                weighted.owner(weighted.position(key));
            }
        });

        assertThat(bytes).isLessThan(keys.length);
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 3", "1000000, 1, 10", "1000000, 0, 40", "1000000, 0.000001, 40", "500, 1, 10"})
    void oneHeavyNodeAmongAThousandKeepsWalksShort(double weight, double itsFactor, int mostQuestions) {
        Map<String, Double> weights = equalNodes(999);
        weights.put("0-heavy", weight);
        Placement placement = place(weights);
        AtomicInteger asked = new AtomicInteger();

        new Random(1)
                .longs(1000)
                .forEach(position -> placement.owner(position, node -> {
                    asked.incrementAndGet();
                    return node == 0 ? itsFactor : 1;
                }));

        assertThat(asked.get() / 1000.0).isLessThan(mostQuestions);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, -1, Placement.MAX_POINTS + 1})
    void anImpossibleNumberOfVirtualNodesIsRefusedEvenWithoutNodes(int virtualNodes) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Placements.ring(Map.of(), virtualNodes))
                .withMessage("Virtual nodes must be from 1 to 16,777,216, not " + virtualNodes);
    }

    @Test
    void tooManyPointsAreRefusedNamingTheLimit() {
        assertThat(Placements.ring(Map.of(), Placement.MAX_POINTS).nodes()).isEqualTo(List.of());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Placements.ring(equalNodes(16_385), 1024))
                .withMessageContainingAll("16385 nodes", "16,778,240 points", "limit of 16,777,216");
        assertThatIllegalArgumentException()
                .as("a product that overflows an int")
                .isThrownBy(() -> Placements.ring(equalNodes(256), Placement.MAX_POINTS))
                .withMessageContaining("4,294,967,296 points");
    }

    private static int[] counts(Placement placement, int positions) {
        int[] counts = new int[placement.nodes().size()];
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < positions; i++) {
            counts[placement.owner(random.nextLong())]++;
        }
        return counts;
    }

    /** On the second run, when classes are loaded. */
    private static long allocatedBy(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        work.run();
        long before = threads.getCurrentThreadAllocatedBytes();
        work.run();
        return threads.getCurrentThreadAllocatedBytes() - before;
    }
}
