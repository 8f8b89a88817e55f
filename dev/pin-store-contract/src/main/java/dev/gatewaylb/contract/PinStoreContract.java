package dev.gatewaylb.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStore.Result;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * What a gateway relies on in a {@link PinStore}. Extend it, and return your factory. Each test uses groups of its own,
 * so the tests can share a server. The test of expiry runs in real time, for about five seconds.
 */
public abstract class PinStoreContract {

    private static final Duration TTL = Duration.ofHours(1);
    private static final Duration SHORT_TTL = Duration.ofSeconds(3);
    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final Digest KEY = Digest.of("alice");
    private static final int RACERS = 4;
    private static final int RACED_KEYS = 300;

    private final String group = UUID.randomUUID().toString();
    private final List<PinStore> opened = new ArrayList<>();

    /** For subclasses. */
    protected PinStoreContract() {}

    /** The factory under test. It is asked for at each opening of a store, which stands for one more gateway. */
    protected abstract PinStoreFactory factory();

    /** Whether two stores of one group have the same pins. Override it for a store that serves one gateway. */
    protected boolean shared() {
        return true;
    }

    @AfterEach
    void closeStores() throws Exception {
        while (!opened.isEmpty()) {
            close(opened.get(0));
        }
    }

    @Test
    void anUnknownKeyHasNoPinAndLookingMakesNone() {
        PinStore store = open(TTL);

        assertThat(find(store, KEY)).isEmpty();
        assertThat(store.cached(KEY)).isNull();
        assertThat(get(store.claim(KEY, "a", TIMEOUT)).written()).isTrue();
    }

    @Test
    void theFirstClaimWins() {
        PinStore store = open(TTL);
        long before = Instant.now().toEpochMilli();

        Result first = get(store.claim(KEY, "a", TIMEOUT));

        assertResult(first, "a", true);
        assertThat(first.pin().created()).isBetween(before, Instant.now().toEpochMilli());
        assertThat(first.pin().lastUsed()).isEqualTo(first.pin().created());
        assertThat(get(store.claim(KEY, "b", TIMEOUT))).isEqualTo(new Result(first.pin(), false));
        assertThat(get(store.claim(KEY, "a", TIMEOUT))).isEqualTo(new Result(first.pin(), false));
        assertThat(store.cached(KEY)).isIn(null, first.pin());
    }

    @Test
    void aMoveNeedsTheInstanceThatItExpects() {
        PinStore store = open(TTL);
        get(store.claim(KEY, "a", TIMEOUT));

        assertResult(get(store.move(KEY, "a", "b", TIMEOUT)), "b", true);
        assertResult(get(store.move(KEY, "a", "c", TIMEOUT)), "b", false);
        assertThat(find(store, KEY)).contains("b");
    }

    @Test
    void aMoveOfNoPinMakesOne() {
        PinStore store = open(TTL);

        assertResult(get(store.move(KEY, "a", "b", TIMEOUT)), "b", true);
        assertThat(find(store, KEY)).contains("b");
    }

    @Test
    void aPutReplacesAnyPin() {
        PinStore store = open(TTL);

        for (String instance : List.of("a", "b", "name with spaces: ü", "a")) {
            assertThat(get(store.put(KEY, instance, TIMEOUT)).instance()).isEqualTo(instance);
            assertThat(find(store, KEY)).contains(instance);
        }
    }

    @Test
    void aRemovedKeyCanBeClaimedAgain() {
        PinStore store = open(TTL);
        get(store.remove(KEY, TIMEOUT));
        get(store.put(KEY, "a", TIMEOUT));

        get(store.remove(KEY, TIMEOUT));

        assertThat(store.cached(KEY)).isNull();
        assertThat(find(store, KEY)).isEmpty();
        assertResult(get(store.claim(KEY, "b", TIMEOUT)), "b", true);
    }

    @Test
    void renewingAnOldPinUndoesNeitherAMoveNorARemoval() {
        PinStore store = open(TTL);
        Pin old = get(store.claim(KEY, "a", TIMEOUT)).pin();

        get(store.move(KEY, "a", "b", TIMEOUT));
        store.renew(KEY, old);
        assertThat(find(store, KEY)).contains("b");

        get(store.remove(KEY, TIMEOUT));
        store.renew(KEY, old);
        assertThat(find(store, KEY)).isEmpty();
    }

    @Test
    void keysThatDifferInEitherHalfAreDistinct() {
        PinStore store = open(TTL);

        for (Digest key : List.of(new Digest(1, 11), new Digest(11, 1), new Digest(1, -1), new Digest(-1, 1))) {
            assertResult(get(store.claim(key, "a", TIMEOUT)), "a", true);
        }
    }

    @Test
    void groupsAndServicesShareNothing() {
        get(open(TTL).claim(KEY, "a", TIMEOUT));

        assertThat(find(open("cart", group + "-other", TTL), KEY)).isEmpty();
        assertThat(find(open("chat", group, TTL), KEY)).isEmpty();
    }

    @Test
    void aPinLivesForTheTtlAfterItsLastRenewalHoweverOftenItIsLookedAt() {
        PinStore store = open(SHORT_TTL);
        Digest idle = Digest.of("idle");
        get(store.claim(Digest.of("a first call may be slow"), "a", TIMEOUT));
        Instant written = Instant.now();
        get(store.claim(idle, "a", TIMEOUT));
        Pin pin = get(store.claim(KEY, "a", TIMEOUT)).pin();

        soon().until(() -> Instant.now().toEpochMilli() > pin.created() + SHORT_TTL.toMillis() / 3);
        Instant renewed = Instant.now();
        store.renew(KEY, pin);

        soon().untilAsserted(() -> assertThat(get(store.find(KEY, TIMEOUT)).map(Pin::lastUsed))
                .as("the time of the renewal")
                .hasValueSatisfying(used -> assertThat(used).isGreaterThanOrEqualTo(renewed.toEpochMilli())));
        assertThat(awaitExpiry(store, idle)).isAfterOrEqualTo(written.plus(SHORT_TTL));
        assertThat(awaitExpiry(store, KEY)).isAfterOrEqualTo(renewed.plus(SHORT_TTL));
        assertResult(get(store.claim(KEY, "b", TIMEOUT)), "b", true);
    }

    @Test
    void anotherGatewaySeesEveryWrite() {
        assumeTrue(shared(), "The store serves one gateway");
        PinStore one = open(TTL);
        PinStore two = open(TTL);

        get(one.claim(KEY, "a", TIMEOUT));
        assertResult(get(two.claim(KEY, "b", TIMEOUT)), "a", false);
        get(one.move(KEY, "a", "c", TIMEOUT));
        soon().until(() -> find(two, KEY).equals(Optional.of("c")));
        get(one.remove(KEY, TIMEOUT));
        soon().until(() -> find(two, KEY).isEmpty() && two.cached(KEY) == null);
    }

    @Test
    void pinsOutliveAClosedStoreAndAChangeOfTtl() throws Exception {
        assumeTrue(shared(), "The store serves one gateway");
        PinStore first = open(TTL);
        get(first.claim(KEY, "a", TIMEOUT));
        PinStore second = open(TTL.multipliedBy(2));

        close(first);

        assertThat(find(second, KEY)).contains("a");
    }

    @Test
    void racingClaimsHaveOneWinner() {
        assertOneWinner(open(TTL), (store, key, mine) -> store.claim(key, mine, TIMEOUT));
    }

    @Test
    void racingMovesHaveOneWinner() {
        PinStore first = open(TTL);
        IntStream.range(0, RACED_KEYS).forEach(i -> get(first.claim(Digest.of("k" + i), "lost", TIMEOUT)));

        assertOneWinner(first, (store, key, mine) -> store.move(key, "lost", mine, TIMEOUT));
    }

    private interface Write {
        CompletableFuture<Result> apply(PinStore store, Digest key, String instance);
    }

    private void assertOneWinner(PinStore first, Write write) {
        List<PinStore> stores = List.of(first, shared() ? open(TTL) : first);
        ExecutorService threads = Executors.newFixedThreadPool(RACERS);
        try {
            for (int i = 0; i < RACED_KEYS; i++) {
                Digest key = Digest.of("k" + i);
                List<CompletableFuture<Result>> racing = IntStream.range(0, RACERS)
                        .mapToObj(n -> CompletableFuture.supplyAsync(
                                () -> get(write.apply(stores.get(n % 2), key, "instance" + n)), threads))
                        .toList();
                List<Result> results =
                        racing.stream().map(PinStoreContract::get).toList();

                assertThat(results).filteredOn(Result::written).hasSize(1);
                assertThat(results)
                        .extracting(result -> result.pin().instance())
                        .containsOnly(find(first, key).orElseThrow());
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private PinStore open(Duration ttl) {
        return open("cart", group, ttl);
    }

    private PinStore open(String service, String name, Duration ttl) {
        PinStore store = factory().open(service, name, ttl);
        opened.add(store);
        return store;
    }

    private void close(PinStore store) throws Exception {
        opened.remove(store);
        if (store instanceof AutoCloseable closeable) {
            closeable.close();
        }
    }

    private static Instant awaitExpiry(PinStore store, Digest key) {
        soon().alias("the pin expires").until(() -> find(store, key).isEmpty());
        return Instant.now();
    }

    private static void assertResult(Result result, String instance, boolean written) {
        assertThat(result.pin().instance()).isEqualTo(instance);
        assertThat(result.written()).as("written").isEqualTo(written);
    }

    private static Optional<String> find(PinStore store, Digest key) {
        return get(store.find(key, TIMEOUT)).map(Pin::instance);
    }

    private static <T> T get(CompletableFuture<T> future) {
        return future.copy().orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
    }

    private static ConditionFactory soon() {
        return await().atMost(TIMEOUT).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(20));
    }
}
