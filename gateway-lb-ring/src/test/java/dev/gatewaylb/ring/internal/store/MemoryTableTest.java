package dev.gatewaylb.ring.internal.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryTableTest extends PinTableContract {

    @Override
    protected PinTable open(Duration ttl, long maxPins) {
        return PinTable.inMemory(64, ttl, maxPins, clock);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 10, 1_000})
    void theCeilingIsExactWhateverTheShardCount(int maxPins) {
        store = open(TTL, maxPins);
        IntStream.range(0, maxPins).forEach(i -> request("k" + i));
        assertThat(held("k", maxPins)).isEqualTo(maxPins);
        assertThat(store.dropped()).isZero();

        request("one more");
        assertThat(store.cached(Digest.of("one more"))).isNotNull();
        assertThat(held("k", maxPins)).isEqualTo(maxPins - 1);
        assertThat(store.size()).isEqualTo(maxPins);
        assertThat(store.dropped()).isOne();
    }

    @Test
    void expiredPinsMakeRoomBeforeLiveOnes() {
        store = open(TTL, 100);
        IntStream.range(0, 200).forEach(i -> request("old" + i / 2));
        advance(TTL.multipliedBy(2));
        IntStream.range(0, 100).forEach(i -> request("new" + i));
        assertThat(held("new", 100)).isEqualTo(100);
        assertThat(store.dropped()).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {1_000, 5_000, 8_500})
    void aFloodOfOneOffKeysSparesActiveSessionsAndLetsNewOnesIn(int active) {
        store = open(TTL, 10_000);
        IntStream.range(0, 2 * active).forEach(i -> request("active" + i / 2));
        Random random = new Random(7);
        int lost = 0;
        for (int i = 0; i < 100_000; i++) {
            advance(Duration.ofMillis(1));
            request("flood" + i);
            lost += request("active" + random.nextInt(active)) ? 0 : 1;
            // Each new session makes three requests, 400 one-off keys apart.
            if (i % 200 == 0) {
                int session = i / 200;
                request("new" + session);
                lost += session < 2 || request("new" + (session - 2)) ? 0 : 1;
                lost += session < 4 || request("new" + (session - 4)) ? 0 : 1;
            }
        }
        assertThat(lost).isZero();
        assertThat(held("active", active)).isEqualTo(active);
        assertThat(held("new", 500)).isEqualTo(500);
        assertThat(store.size()).isEqualTo(10_000);
    }

    @Test
    void aFloodSparesEarlierSessionsThatHaveMadeOneRequest() {
        store = open(TTL, 1_000);
        IntStream.range(0, 700).forEach(i -> request("early" + i));
        IntStream.range(0, 10_000).forEach(i -> request("flood" + i));
        assertThat(held("early", 700)).isEqualTo(700);
    }

    @Test
    void whenAllSessionsAreRealTheLongestIdleGoes() {
        store = open(TTL, 10);
        IntStream.range(0, 20).forEach(i -> request("k" + i / 2));
        advance(TTL.dividedBy(2));
        request("k0");
        request("newcomer");
        assertThat(store.cached(Digest.of("k1"))).isNull();
        assertThat(held("k", 10)).isEqualTo(9);
    }

    @ParameterizedTest(name = "after {0} requests")
    @ValueSource(ints = {1, 2})
    void aFloodOfKeysThatComeTwiceSparesTheSessionsFromBeforeAScaleOut(int requests) {
        store = open(TTL, 5_000);
        IntStream.range(0, requests * 1_000).forEach(i -> request("user" + i / requests));
        long scaleOut = clock.millis();
        store.join(new PinBudget(1_000_000), () -> scaleOut);
        advance(Duration.ofSeconds(1));

        IntStream.range(0, 100_000).forEach(i -> request("flood" + i / 2));

        assertThat(held("user", 1_000)).isEqualTo(1_000);
        assertThat(store.size()).isEqualTo(5_000);
    }

    @Test
    void aFloodOfIdsThatComeTwiceSparesOlderIdsAlsoWhenTheyAreUsed() {
        store = open(TTL, 5_000);
        IntConsumer login = i -> {
            store.put(Digest.of("id" + i), "a", PATIENCE).join();
            request("id" + i);
        };
        IntStream.range(0, 25_000).forEach(login);
        advance(TTL.dividedBy(4));
        IntStream.range(0, 1_000).forEach(i -> request("id" + i));

        IntStream.range(25_000, 50_000).forEach(login);

        assertThat(held("id", 1_000)).isEqualTo(1_000);
        assertThat(store.pinsOn("a")).isEqualTo(5_000);
    }

    @Test
    void aLowerCeilingAppliesToThePinsHeld() {
        IntStream.range(0, 1_000).forEach(i -> request("k" + i));
        store.limit(TTL, 100);
        store.maintain();
        assertThat(held("k", 1_000)).isEqualTo(100);
    }

    @Test
    void aShorterTtlCountsFromAUseThatWentUnrecorded() {
        request("k0");
        request("k0");
        advance(Duration.ofMinutes(9));
        request("k0");
        store.limit(Duration.ofMinutes(2), 100);
        store.limit(Duration.ofMinutes(1), 100);
        advance(Duration.ofSeconds(59));
        assertThat(held("k", 1)).isOne();
        advance(Duration.ofSeconds(9));
        assertThat(held("k", 1)).isZero();
    }

    @Test
    void anEnormousTtlDoesNotOverflow() {
        store = open(ChronoUnit.FOREVER.getDuration(), Long.MAX_VALUE);
        request("k0");
        advance(Duration.ofDays(10_000));
        assertThat(held("k", 1)).isOne();
    }

    @Test
    void refusesLimitsThatHoldNothing() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> open(Duration.ZERO, 1))
                .withMessageContaining("ttl");
        assertThatIllegalArgumentException().isThrownBy(() -> open(TTL, 0)).withMessageContaining("max-pins");
    }

    @Test
    void racingWritesAtTheCeilingKeepTheCountTrue() throws Exception {
        store = open(TTL, 100);
        Race.run(4, thread -> {
            Random random = new Random(thread);
            for (int i = 0; i < 50_000; i++) {
                String key = "k" + random.nextInt(300);
                switch (random.nextInt(10)) {
                    case 0 -> store.remove(Digest.of(key), PATIENCE).join();
                    case 1 -> store.move(Digest.of(key), "a", "b", PATIENCE).join();
                    case 2 -> store.maintain();
                    default -> request(key);
                }
            }
            return thread;
        });
        AtomicLong visited = new AtomicLong();
        store.forEach(pin -> visited.incrementAndGet());
        assertThat(store.size()).isEqualTo(visited.get()).isBetween(50L, 100L);
        store.close();
        assertThat(store.size()).isZero();
        assertThat(held("k", 300)).isZero();
    }

    @Test
    void writersThatBringNewPinsInBatchesSpareRealSessionsAndKeepTheCountTrue() throws Exception {
        store = open(TTL, 50_000);
        IntStream.range(0, 20_000).forEach(i -> request("real" + i / 2));

        Race.run(4, thread -> {
            for (int i = 0; i < 50_000; i++) {
                String key = thread + "-" + i;
                request(key);
                // These reach a pin that may still wait for its batch.
                if (i % 100 == 0) {
                    request(key);
                } else if (i % 100 == 1) {
                    store.remove(Digest.of(key), PATIENCE).join();
                }
            }
            return thread;
        });
        AtomicLong visited = new AtomicLong();
        store.forEach(pin -> visited.incrementAndGet());
        assertThat(visited.getAndSet(0)).isBetween(49_990L, 50_500L);

        store.maintain();
        store.forEach(pin -> visited.incrementAndGet());
        assertThat(store.size()).isEqualTo(visited.get()).isBetween(49_990L, 50_000L);
        assertThat(held("real", 10_000)).isEqualTo(10_000);
        assertThat(IntStream.range(0, 2_000).mapToObj(i -> store.cached(Digest.of(i % 4 + "-" + i / 4 * 100))))
                .doesNotContainNull();
    }

    @Test
    void aSessionThatMovesIsStillSparedByAFlood() {
        store = open(TTL, 100);
        IntStream.range(0, 1_000).forEach(i -> request("earlier" + i));
        IntStream.range(0, 4).forEach(i -> request("real" + i / 2));
        String from = store.cached(Digest.of("real0")).instance();
        store.move(Digest.of("real0"), from, "elsewhere", Duration.ZERO).join();
        store.put(Digest.of("real1"), "elsewhere", Duration.ZERO).join();

        IntStream.range(0, 1_000).forEach(i -> request("flood" + i));

        assertThat(held("real", 2)).isEqualTo(2);
    }

    @Test
    void aUseIsWrittenOnlyOnceInAnEighthOfTheTtl() {
        request("k");
        request("k");
        long recorded = store.cached(Digest.of("k")).lastUsed();

        advance(TTL.dividedBy(8).minusMillis(1));
        request("k");
        assertThat(store.cached(Digest.of("k")).lastUsed()).isEqualTo(recorded);

        advance(Duration.ofMillis(1));
        request("k");
        assertThat(store.cached(Digest.of("k")).lastUsed()).isEqualTo(clock.millis());
    }

    @Test
    void digestsHaveAnOrderForMapsToFallBackOn() {
        assertThat(Stream.of(new Digest(2, 0), new Digest(1, 31), new Digest(1, 0))
                        .sorted())
                .containsExactly(new Digest(1, 0), new Digest(1, 31), new Digest(2, 0));
    }

    /** Does what the balancer does, and says whether the key had a pin. */
    private boolean request(String key) {
        Digest digest = Digest.of(key);
        Pin pin = store.cached(digest);
        if (pin == null) {
            store.claim(digest, "a", PATIENCE).join();
        } else {
            store.renew(digest, pin);
        }
        return pin != null;
    }

    private long held(String prefix, int count) {
        return IntStream.range(0, count)
                .filter(i -> store.cached(Digest.of(prefix + i)) != null)
                .count();
    }
}
