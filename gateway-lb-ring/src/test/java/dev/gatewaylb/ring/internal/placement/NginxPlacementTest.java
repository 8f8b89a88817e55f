package dev.gatewaylb.ring.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NginxPlacementTest extends PlacementContract {

    @Override
    Placement place(Map<String, Double> weights) {
        return Placements.nginx(weights);
    }

    @Override
    Map<String, Double> fleet(Random random) {
        Map<String, Double> weights = new LinkedHashMap<>();
        for (int left = random.nextInt(1, 15); left > 0; left--) {
            weights.put(randomName(random), random.nextBoolean() ? random.nextInt(1, 5) : random.nextDouble(0.001, 2));
        }
        return weights;
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx-equal.json", "nginx-weighted.json", "nginx-down.json"})
    void matchesEveryOwnerRecordedFromNginx(String file) throws IOException {
        JsonNode recorded = new ObjectMapper().readTree(getClass().getResourceAsStream(file));
        Map<String, Double> weights = new HashMap<>();
        Set<String> down = new HashSet<>();
        for (JsonNode server : recorded.get("servers")) {
            weights.put(server.get("address").asText(), server.get("weight").asDouble());
            if (server.path("down").asBoolean()) {
                down.add(server.get("address").asText());
            }
        }
        Placement placement = place(weights);

        assertThat(recorded.get("owners").properties()).hasSize(603).allSatisfy(entry -> {
            int owner =
                    placement.owner(placement.position(entry.getKey()), n -> down.contains(name(placement, n)) ? 0 : 1);
            assertThat(name(placement, owner)).isEqualTo(entry.getValue().asText());
        });
    }

    @ParameterizedTest
    @CsvSource({"1, 160", "3, 480", "0.5, 80", "1.004, 161", "0.0001, 1"})
    void aWeightGetsTheNearestNumberOfPointsAndAtLeastOne(double weight, int points) {
        assertThat(place(Map.of("a:1", weight)).pointCount()).isEqualTo(points);
    }

    @ParameterizedTest
    @CsvSource({
        "cart.internal:8080, cart.internal, 8080",
        "cart-0, cart-0, ''",
        "10.0.0.1, 10.0.0.1, ''",
        "[::1]:80, [::1], 80",
        "[::1], [::1], ''",
        "UNIX:/run/a:1, /run/a:1, ''"
    })
    void onlyDigitsAfterTheLastColonAreAPort(String server, String host, String port) {
        assertThat(NginxPlacement.hostAndPort(server)).isEqualTo(host + '\0' + port);
    }

    @Test
    void aWeightThatWouldEatTheHeapIsRefusedNamingTheLimit() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> place(Map.of("a:1", 1e6, "b:1", 1.0)))
                .withMessageContainingAll("160,000,160 points", "limit of 16,777,216", "smaller weights");
    }

    @Test
    void weightsThatOverflowAreRefusedToo() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> place(Map.of("a:1", Double.MAX_VALUE, "b:1", Double.MAX_VALUE)))
                .withMessageContaining("limit of 16,777,216");
    }
}
