package dev.gatewaylb.ring.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.within;

import dev.gatewaylb.ring.hash.HashRing;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HashRingTest {

    private static final List<String> KEYS =
            IntStream.range(0, 50_000).mapToObj(i -> "user-" + i).toList();

    private final HashRing ring = HashRing.of(List.of("a", "b", "c"));

    @Test
    void aFourthNodeTakesAQuarterOfTheKeysWhereModuloMovesThreeQuarters() {
        HashRing larger = ring.with("d");

        List<String> moved = KEYS.stream()
                .filter(key -> !larger.owner(key).equals(ring.owner(key)))
                .toList();
        long movedByModulo = KEYS.stream()
                .mapToLong(ReferenceRing::hash)
                .filter(hash -> Math.floorMod(hash, 3) != Math.floorMod(hash, 4))
                .count();

        assertThat(moved.stream().map(larger::owner).distinct()).containsExactly("d");
        assertThat((double) moved.size() / KEYS.size()).isCloseTo(0.25, within(0.01));
        assertThat((double) movedByModulo / KEYS.size()).isCloseTo(0.75, within(0.01));
    }

    @Test
    void anEmptyRingHasNoOwnerAndNoStandIns() {
        HashRing empty = ring.without("a").without("b").without("c");

        assertThat(empty).isEqualTo(HashRing.of(List.of()));
        assertThat(empty.owner("key")).isNull();
        assertThat(empty.standIns("key", 3)).isEmpty();
        assertThat(empty.with("z").owner("key")).isEqualTo("z");
    }

    @Test
    void addingTwiceOrRemovingAStrangerChangesNothing() {
        HashRing weighted = ring.with("d", 3);

        assertThat(weighted.with("d")).isSameAs(weighted);
        assertThat(weighted.with("d", 3)).isSameAs(weighted);
        assertThat(weighted.without("z")).isSameAs(weighted);
        assertThat(HashRing.of(List.of("c", "a", "b", "a"))).isEqualTo(ring);
    }

    @Test
    void aChangeLeavesTheOldRingAsItWas() {
        HashRing changed = ring.with("d").with("a", 2.5).without("b");

        assertThat(changed.weights()).containsExactly(entry("a", 2.5), entry("c", 1.0), entry("d", 1.0));
        assertThat(ring.weights()).containsExactly(entry("a", 1.0), entry("b", 1.0), entry("c", 1.0));
        assertThat(KEYS.stream().map(ring::owner).distinct()).containsExactlyInAnyOrder("a", "b", "c");
        assertThatExceptionOfType(UnsupportedOperationException.class)
                .isThrownBy(() -> ring.weights().clear());
    }

    @Test
    void theCallersMapIsCopiedAndItsOrderIgnored() {
        Map<String, Integer> weights = new TreeMap<>(Comparator.reverseOrder());
        weights.putAll(Map.of("a", 1, "b", 2));

        HashRing made = HashRing.of(weights, 10);
        weights.clear();

        assertThat(made.weights()).containsExactly(entry("a", 1.0), entry("b", 2.0));
    }

    @Test
    void countsNodesAndPoints() {
        HashRing small = HashRing.of(Map.of("a", 1, "b", 5000), 10).with("c");

        assertThat(small.nodeCount()).isEqualTo(3);
        assertThat(small.virtualNodes()).isEqualTo(10);
        assertThat(small.pointCount()).isEqualTo(30);
        assertThat(small).hasToString("HashRing[nodes=3, virtualNodes=10]");
        assertThat(ring.pointCount()).isEqualTo(3072);
    }

    @Test
    void standInsAreTheOwnersAsEachInTurnIsRemoved() {
        HashRing whole = HashRing.of(Map.of("a", 1, "b", 2, "c", 3, "d", 0.5, "e", 100), 16);
        for (String key : KEYS.subList(0, 100)) {
            List<String> standIns = whole.standIns(key, Integer.MAX_VALUE);
            HashRing left = whole;
            for (String standIn : standIns) {
                left = left.without(left.owner(key));
                assertThat(standIn).isEqualTo(left.owner(key));
                Map<String, Double> staying = left.weights();
                assertThat(standIn).isEqualTo(whole.owner(key, staying::containsKey));
            }
            assertThat(standIns).hasSize(4);
            assertThat(whole.standIns(key, 2)).isEqualTo(standIns.subList(0, 2));
            assertThat(whole.standIns(key, 0)).isEmpty();
        }
    }

    @Test
    void withNoEligibleNodeThereIsNoOwner() {
        assertThat(ring.owner("key", node -> false)).isNull();
    }

    @Test
    void ringsAreEqualByNodesWeightsAndVirtualNodes() {
        HashRing same = HashRing.of(Map.of("a", 1, "b", 1, "c", 1), 1024);

        assertThat(ring)
                .isEqualTo(same)
                .hasSameHashCodeAs(same)
                .isNotEqualTo(same.with("a", 2))
                .isNotEqualTo(HashRing.of(same.weights(), 1023));
    }

    @Test
    void badArgumentsAreRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> HashRing.of(Map.of("a", 1), 0))
                .withMessageContaining("Virtual nodes");
        assertThatIllegalArgumentException().isThrownBy(() -> ring.with("d", 0)).withMessageContaining("'d'");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ring.standIns("key", -1))
                .withMessageContaining("not -1");
    }
}
