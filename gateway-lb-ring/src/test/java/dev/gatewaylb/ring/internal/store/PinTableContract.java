package dev.gatewaylb.ring.internal.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore.Result;
import dev.gatewaylb.testing.TestClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What our own stores do, to the millisecond. They also pass the contract in {@code pin-store-contract}. */
public abstract class PinTableContract {

    protected static final Duration TTL = Duration.ofMinutes(80);
    protected static final Duration PATIENCE = Duration.ofSeconds(10);
    protected static final Digest KEY = Digest.of("alice");

    protected final TestClock clock = new TestClock();
    protected PinTable store;

    protected abstract PinTable open(Duration ttl, long maxPins);

    /** Lets time pass, for the store's server too. */
    protected void advance(Duration time) {
        clock.advance(time);
    }

    @BeforeEach
    void openStore() {
        store = open(TTL, 100_000);
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    @Test
    void anUnknownKeyHasNoPinAndLookingMakesNone() {
        assertThat(find(KEY)).isEmpty();
        assertThat(store.cached(KEY)).isNull();
        assertThat(store.size()).isZero();
    }

    @Test
    void theFirstClaimWins() {
        Pin pin = new Pin("a", clock.millis(), clock.millis());
        assertThat(store.claim(KEY, "a", PATIENCE).join()).isEqualTo(new Result(pin, true));
        assertThat(store.claim(KEY, "b", PATIENCE).join()).isEqualTo(new Result(pin, false));
        assertThat(store.claim(KEY, "a", PATIENCE).join()).isEqualTo(new Result(pin, false));
        assertThat(store.cached(KEY)).isEqualTo(pin);
    }

    @Test
    void aMoveNeedsTheInstanceThatItExpects() {
        store.claim(KEY, "a", PATIENCE).join();
        advance(Duration.ofSeconds(1));
        Pin moved = new Pin("b", clock.millis(), clock.millis());
        assertThat(store.move(KEY, "a", "b", PATIENCE).join()).isEqualTo(new Result(moved, true));
        assertThat(store.move(KEY, "a", "c", PATIENCE).join()).isEqualTo(new Result(moved, false));
    }

    @Test
    void aMoveOfNoPinMakesOne() {
        assertThat(store.move(KEY, "a", "b", PATIENCE).join().written()).isTrue();
        assertThat(find(KEY)).contains("b");
    }

    @Test
    void aPutReplacesAnyPin() {
        for (String instance : List.of("a", "b", "name with spaces: ü", "a")) {
            assertThat(store.put(KEY, instance, PATIENCE).join().instance()).isEqualTo(instance);
            assertThat(find(KEY)).contains(instance);
        }
    }

    @Test
    void aRemovedKeyCanBeClaimedAgain() {
        store.put(KEY, "a", PATIENCE).join();
        store.remove(KEY, PATIENCE).join();
        assertThat(store.cached(KEY)).isNull();
        assertThat(find(KEY)).isEmpty();
        assertThat(store.claim(KEY, "b", PATIENCE).join().written()).isTrue();
        assertThat(find(KEY)).contains("b");
    }

    @Test
    void renewingAnOldPinUndoesNeitherAMoveNorARemoval() {
        Pin old = store.claim(KEY, "a", PATIENCE).join().pin();
        store.move(KEY, "a", "b", PATIENCE).join();
        advance(TTL.dividedBy(2));
        store.renew(KEY, old);
        assertThat(find(KEY)).contains("b");
        store.remove(KEY, PATIENCE).join();
        store.renew(KEY, old);
        assertThat(find(KEY)).isEmpty();
    }

    @Test
    void aPinOutlivesEveryUseByTheTtl() {
        Random random = new Random(1);
        store.claim(KEY, "a", PATIENCE).join();
        for (int i = 0; i < 6; i++) {
            advance(Duration.ofMinutes(random.nextInt(12)));
            use(KEY);
            advance(TTL.minusSeconds(30));
            store.maintain();
            use(KEY);
        }
        assertThat(find(KEY)).contains("a");
    }

    @Test
    void anIdlePinExpiresHoweverOftenItIsLookedAt() {
        store.claim(KEY, "a", PATIENCE).join();
        advance(TTL.minusSeconds(30));
        assertThat(find(KEY)).contains("a");
        advance(TTL.dividedBy(8).plusSeconds(30));
        assertThat(store.cached(KEY)).isNull();
        assertThat(find(KEY)).isEmpty();
        store.maintain();
        assertThat(store.size()).isZero();
        assertThat(store.dropped()).isZero();
        assertThat(store.claim(KEY, "b", PATIENCE).join().written()).isTrue();
    }

    @Test
    void aLongerTtlAppliesToThePinsHeld() {
        store.claim(KEY, "a", PATIENCE).join();
        store.limit(TTL.multipliedBy(4), 100_000);
        advance(TTL.multipliedBy(3));
        assertThat(find(KEY)).contains("a");
    }

    @Test
    void visitsTheLivePins() {
        store.claim(Digest.of("expired"), "a", PATIENCE).join();
        advance(TTL.multipliedBy(2));
        store.claim(Digest.of("live"), "b", PATIENCE).join();
        store.claim(KEY, "c", PATIENCE).join();
        store.remove(KEY, PATIENCE).join();
        List<String> seen = new ArrayList<>();
        store.forEach(pin -> seen.add(pin.instance()));
        assertThat(seen).containsExactly("b");
    }

    @Test
    void racingClaimsHaveOneWinner() throws Exception {
        assertOneWinner((key, mine) -> store.claim(key, mine, PATIENCE).join());
    }

    @Test
    void racingMovesHaveOneWinner() throws Exception {
        IntStream.range(0, racedKeys())
                .forEach(i -> store.claim(Digest.of("k" + i), "lost", PATIENCE).join());
        assertOneWinner((key, mine) -> store.move(key, "lost", mine, PATIENCE).join());
    }

    protected int racedKeys() {
        return 20_000;
    }

    private void assertOneWinner(BiFunction<Digest, String, Result> write) throws Exception {
        List<List<Result>> results = Race.run(
                4,
                thread -> IntStream.range(0, racedKeys())
                        .mapToObj(i -> write.apply(Digest.of("k" + i), "instance" + thread))
                        .toList());
        for (int i = 0; i < racedKeys(); i++) {
            int key = i;
            List<Result> ofKey = results.stream().map(list -> list.get(key)).toList();
            assertThat(ofKey).filteredOn(Result::written).hasSize(1);
            assertThat(ofKey)
                    .extracting(result -> result.pin().instance())
                    .containsOnly(find(Digest.of("k" + i)).orElseThrow());
        }
    }

    protected Optional<String> find(Digest key) {
        return store.find(key, PATIENCE).join().map(Pin::instance);
    }

    protected void use(Digest key) {
        store.renew(key, store.find(key, PATIENCE).join().orElseThrow());
    }
}
