package dev.gatewaylb.ring.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every placement promises, checked on seeded random fleets. */
abstract class PlacementContract {

    abstract Placement place(Map<String, Double> weights);

    abstract Map<String, Double> fleet(Random random);

    @Test
    void theOrderOfTheNodesDoesNotMatter() {
        forSeeds(random -> {
            Map<String, Double> fleet = fleet(random);
            List<String> names = new ArrayList<>(fleet.keySet());
            Collections.shuffle(names, random);
            Map<String, Double> shuffled = new LinkedHashMap<>();
            names.forEach(name -> shuffled.put(name, fleet.get(name)));

            assertThat(place(shuffled).nodes()).isSorted().hasSameElementsAs(names);
            assertSameOwners(random, owners(place(shuffled)), owners(place(fleet)));
        });
    }

    @Test
    void aJoinMovesKeysOnlyToTheNewNodeAndALeaveOnlyItsOwn() {
        forSeeds(random -> {
            Map<String, Double> larger = fleet(random);
            Map<String, Double> smaller = new LinkedHashMap<>(larger);
            String node = anyOf(larger, random);
            smaller.remove(node);

            assertMovesOnlyTo(node, random, owners(place(smaller)), owners(place(larger)));
        });
    }

    @Test
    void aHigherWeightMovesKeysOnlyToThatNode() {
        forSeeds(random -> {
            Map<String, Double> before = fleet(random);
            Map<String, Double> after = new LinkedHashMap<>(before);
            String node = anyOf(before, random);
            after.put(node, before.get(node) * random.nextDouble(1, 20));

            assertMovesOnlyTo(node, random, owners(place(before)), owners(place(after)));
        });
    }

    @Test
    void skippingEqualsRemoving() {
        forSeeds(random -> {
            Map<String, Double> fleet = fleet(random);
            double skippedShare = random.nextDouble();
            Set<String> skipped = fleet.keySet().stream()
                    .filter(name -> random.nextDouble() < skippedShare)
                    .collect(Collectors.toSet());
            Map<String, Double> rest = new LinkedHashMap<>(fleet);
            rest.keySet().removeAll(skipped);
            Placement whole = place(fleet);

            assertSameOwners(
                    random,
                    position -> name(whole, whole.owner(position, n -> skipped.contains(name(whole, n)) ? 0 : 1)),
                    owners(place(rest)));
        });
    }

    @Test
    void keepingOnlySomeNodesEqualsSkippingTheOthers() {
        forSeeds(random -> {
            Placement whole = place(fleet(random));
            double keptShare = random.nextDouble();
            double[] factors = random.doubles(whole.nodes().size())
                    .map(each -> each < keptShare ? each / keptShare : 0)
                    .toArray();
            Placement part = whole.only(IntStream.range(0, factors.length)
                    .filter(node -> factors[node] > 0)
                    .toArray());

            assertSameOwners(
                    random,
                    owners(part),
                    position -> name(whole, whole.owner(position, node -> Math.ceil(factors[node]))));
            assertSameOwners(
                    random,
                    position -> name(part, part.owner(position, node -> factors[node])),
                    position -> name(whole, whole.owner(position, node -> factors[node])));
        });
    }

    @Test
    void withoutNodesThereIsNoOwner() {
        Placement empty = place(Map.of());

        assertThat(empty.pointCount()).isZero();
        assertThat(empty.owner(empty.position("key"))).isEqualTo(-1);
        assertThat(empty.owner(0, node -> 1)).isEqualTo(-1);
    }

    @Test
    void findingThatEveryNodeIsSkippedTakesNoWholeLap() {
        AtomicInteger asked = new AtomicInteger();

        int owner = place(equalNodes(10)).owner(42, node -> {
            asked.incrementAndGet();
            return 0;
        });

        assertThat(owner).isEqualTo(-1);
        assertThat(asked).hasValueLessThan(50);
    }

    @Test
    void aLookupEndsThoughFactorsChangeUnderIt() {
        Placement placement = place(equalNodes(3));
        for (int onlyYes = 1; onlyYes < 20; onlyYes++) {
            AtomicInteger untilYes = new AtomicInteger(onlyYes);

            assertThat(placement.owner(42, node -> untilYes.decrementAndGet() == 0 ? 1 : 0))
                    .isBetween(-1, 2);
        }
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, -1, Double.NaN, Double.POSITIVE_INFINITY})
    void aBadWeightIsRefusedNamingItsNode(double weight) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> place(Map.of("a:1", 1.0, "b:1", weight)))
                .withMessage("The weight of 'b:1' must be a finite number above 0, not " + weight);
    }

    static void forSeeds(Consumer<Random> property) {
        for (int seed = 0; seed < 60; seed++) {
            try {
                // Neighbouring seeds give java.util.Random nearly the same first draw.
                property.accept(new Random(seed * 0x9e3779b97f4a7c15L));
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("Failed with seed " + seed, e);
            }
        }
    }

    static Map<String, Double> equalNodes(int count) {
        Map<String, Double> weights = new LinkedHashMap<>();
        for (int i = 0; i < count; i++) {
            weights.put("10.0." + i / 250 + "." + (i % 250 + 1) + ":8080", 1.0);
        }
        return weights;
    }

    static String randomName(Random random) {
        return "10." + random.nextInt(256) + "." + random.nextInt(256) + ".1:" + random.nextInt(1024, 65536);
    }

    static String name(Placement placement, int node) {
        return node < 0 ? "nobody" : placement.nodes().get(node);
    }

    static LongFunction<String> owners(Placement placement) {
        return position -> name(placement, placement.owner(position));
    }

    static void assertSameOwners(Random random, LongFunction<String> actual, LongFunction<String> expected) {
        long[] positions = random.longs(500).toArray();
        positions[0] = 0;
        positions[1] = -1;
        for (long position : positions) {
            assertThat(actual.apply(position)).as("position %d", position).isEqualTo(expected.apply(position));
        }
    }

    private static void assertMovesOnlyTo(
            String node, Random random, LongFunction<String> before, LongFunction<String> after) {
        random.longs(500).forEach(position -> {
            String was = before.apply(position);
            if (was.equals(node)) {
                assertThat(after.apply(position)).isEqualTo(node);
            } else {
                assertThat(after.apply(position)).isIn(was, node);
            }
        });
    }

    private static String anyOf(Map<String, Double> fleet, Random random) {
        return List.copyOf(fleet.keySet()).get(random.nextInt(fleet.size()));
    }
}
