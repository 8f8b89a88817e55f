package dev.gatewaylb.ring.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.hash.HashRing;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Placement version 1. Two releases run side by side during an upgrade, so these values never change: a failure here
 * means that users' keys would move. Another placement needs another name in the {@code placement} setting.
 */
class GoldenPlacementTest {

    @ParameterizedTest
    @CsvSource({
        "'', 2d06800538d394c2, 10.0.0.3:8080, b",
        "u1, 55fe63710dc59602, 10.0.0.3:8080, c",
        "user-42, 6276d201b55cbc55, 10.0.0.1:8080, a",
        "123e4567-e89b-12d3-a456-426614174000, 7a2522509be5b255, 10.0.0.3:8080, b",
        "zoë, a4a29189d09d3e7d, 10.0.0.3:8080, c",
        "用户😀, 90d759c7728ab020, 10.0.0.3:8080, c"
    })
    void aKeyKeepsItsPositionAndOwners(String key, String position, String equalOwner, String weightedOwner) {
        HashRing equal = HashRing.of(List.of("10.0.0.1:8080", "10.0.0.2:8080", "10.0.0.3:8080"));
        HashRing weighted = HashRing.of(Map.of("a", 2, "b", 3, "c", 7, "ü", 0.5), 10);

        assertThat(Placements.ring(Map.of(), 1).position(key)).isEqualTo(Long.parseUnsignedLong(position, 16));
        assertThat(equal.owner(key)).isEqualTo(equalOwner);
        assertThat(weighted.owner(key)).isEqualTo(weightedOwner);
    }

    /** The hash codes of lists and strings are specified, so they are the same on every JDK. */
    @ParameterizedTest
    @CsvSource({"1, 56824495", "7, -542132490"})
    void fiveThousandKeysKeepTheirOwnersAmongAHundredNodes(int greatestWeight, int checksum) {
        Map<String, Integer> weights = new HashMap<>();
        for (int i = 0; i < 100; i++) {
            weights.put("10.0.0." + (i + 1) + ":8080", 1 + i % greatestWeight);
        }
        HashRing ring = HashRing.of(weights, HashRing.DEFAULT_VIRTUAL_NODES);

        List<String> owners =
                IntStream.range(0, 5000).mapToObj(i -> ring.owner("user-" + i)).toList();

        assertThat(owners.hashCode()).isEqualTo(checksum);
    }
}
