package dev.gatewaylb.ring.pin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.gatewaylb.ring.internal.store.Race;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ShardedCacheTest {

    private final ShardedCache<String, Integer> cache = ShardedCache.of(16);

    @ParameterizedTest
    @CsvSource({"0,1", "1,1", "2,2", "3,4", "6,8", "8,8", "9,16", "65536,65536"})
    void roundsTheShardCountUpToAPowerOfTwo(int asked, int count) {
        assertThat(ShardedCache.of(asked).shardCount()).isEqualTo(count);
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 65537, Integer.MAX_VALUE})
    void refusesAnImpossibleShardCount(int asked) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ShardedCache.of(asked))
                .withMessage("shards is " + asked + ", but must be from 0 to 65536");
    }

    @Test
    void putAndRemoveReturnThePreviousValue() {
        assertThat(cache.put("a", 1)).isNull();
        assertThat(cache.put("a", 2)).isEqualTo(1);
        assertThat(cache.get("a")).isEqualTo(2);
        assertThat(cache.contains("a")).isTrue();
        assertThat(cache.remove("a")).isEqualTo(2);
        assertThat(cache.remove("a")).isNull();
        assertThat(cache.contains("a")).isFalse();
    }

    @Test
    void countsVisitsAndClears() {
        assertThat(cache.isEmpty()).isTrue();
        cache.put("a", 1);
        cache.put("b", 2);
        Map<String, Integer> seen = new HashMap<>();
        cache.forEach(seen::put);
        assertThat(seen).isEqualTo(Map.of("a", 1, "b", 2));
        assertThat(cache.size()).isEqualTo(2);
        assertThat(cache.isEmpty()).isFalse();
        cache.clear();
        assertThat(cache.isEmpty()).isTrue();
    }

    @Test
    void anUpdateToNullRemoves() {
        cache.put("a", 1);
        assertThat(cache.update("a", value -> null)).isNull();
        assertThat(cache.contains("a")).isFalse();
    }

    @Test
    void inspectingAMissingKeyRunsNothing() {
        Integer result = cache.inspect("a", value -> value + 1);
        assertThat(result).isNull();
        assertThat(cache.isEmpty()).isTrue();
    }

    @Test
    void inspectingHoldsTheKeysLock() throws Exception {
        ShardedCache<String, List<Integer>> lists = ShardedCache.of(4);
        lists.put("a", new ArrayList<>());
        Race.run(8, thread -> {
            IntStream.range(0, 5_000).forEach(i -> lists.inspect("a", list -> list.add(i)));
            return thread;
        });
        Integer size = lists.inspect("a", List::size);
        assertThat(size).isEqualTo(40_000);
    }

    @Test
    void eightWritersOfFiveHundredKeysAllLand() throws Exception {
        Race.run(8, thread -> {
            IntStream.range(0, 500).forEach(i -> cache.put(thread + "/" + i, i));
            return thread;
        });
        assertThat(cache.size()).isEqualTo(4_000);
        assertThat(IntStream.range(0, 4_000))
                .allSatisfy(n -> assertThat(cache.get(n / 500 + "/" + n % 500)).isEqualTo(n % 500));
    }

    @Test
    void concurrentUpdatesLoseNothing() throws Exception {
        Race.run(8, thread -> {
            IntStream.range(0, 5_000).forEach(i -> cache.update("a", value -> value == null ? 1 : value + 1));
            return thread;
        });
        assertThat(cache.get("a")).isEqualTo(40_000);
    }

    @Test
    void concurrentClaimsAgree() throws Exception {
        List<List<Integer>> seen = Race.run(
                8,
                thread -> IntStream.range(0, 5_000)
                        .mapToObj(i -> cache.claim("key" + i, thread))
                        .toList());
        assertThat(seen).containsOnly(seen.get(0));
    }

    @Test
    void keysSpreadOverTheShards() {
        IntStream.range(0, 16_000).forEach(i -> cache.put("user-" + i, i));
        assertThat(IntStream.range(0, 16).map(cache::sizeOf))
                .allSatisfy(size -> assertThat(size).isBetween(750, 1_250));
    }

    @Test
    void eachCachePicksShardsItsOwnWay() {
        ShardedCache<String, Integer> other = ShardedCache.of(16);
        assertThat(IntStream.range(0, 1_000).filter(i -> cache.indexOf("k" + i) == other.indexOf("k" + i)))
                .hasSizeLessThan(500);
    }
}
