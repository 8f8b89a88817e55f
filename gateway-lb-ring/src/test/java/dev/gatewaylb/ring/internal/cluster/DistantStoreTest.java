package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.MemoryPinStore;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.pin.Digest;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** What a request asks of a store that has no pin at hand, and answers late. */
class DistantStoreTest {

    private static final Duration DELAY = Duration.ofMillis(20);
    private static final Duration TTL = Duration.ofMinutes(30);

    private final MemoryPinStore server = new MemoryPinStore(1, TTL, 100, () -> this.bench.clock.instant());
    private final List<Duration> allowed = new CopyOnWriteArrayList<>();
    private Bench bench;

    @Test
    void aRequestsCallsShareOneAllowance() {
        Duration patience = Duration.ofHours(1);

        Visit.of(route(patience, true), "key", "made-up", null).next(null).join();

        assertThat(allowed).hasSize(2).startsWith(patience);
        assertThat(allowed.get(1)).isBetween(patience.minusMinutes(1), patience.minus(DELAY));
    }

    @Test
    void aRequestThatHasUsedItsAllowanceWaitsNoMore() {
        Duration patience = DELAY.dividedBy(2);

        Visit.of(route(patience, true), "key", "made-up", null).next(null).join();

        assertThat(allowed).containsExactly(patience, Duration.ZERO);
    }

    @Test
    void underRejectAPinElsewhereServesThoughTheKeysOwnerIsDown() {
        Route route = route(Duration.ofHours(1), false);
        Service service = route.group().service();
        Member owner = Visit.of(route, "key", null, null)
                .explain(null, 0)
                .join()
                .decision()
                .member();
        String other = owner.id().equals("a") ? "b" : "a";
        service.healthChecked(owner, false);
        assertThat(Visit.of(route, "key", null, null).next(null).join()).isEqualTo(Decision.UNAVAILABLE);

        server.put(Digest.of("key"), other, Duration.ZERO).join();

        assertThat(Visit.of(route, "key", null, null).next(null).join().member().id())
                .isEqualTo(other);
    }

    @Test
    void aStreamRenewsAPinThatOnlyTheServerHolds() {
        Route route = route(Duration.ofHours(1), true);
        Visit visit = Visit.of(route, "key", null, null);
        visit.next(null).join();
        visit.stream();
        bench.clock.advance(TTL.dividedBy(2));

        bench.rings.tendStreams();

        await().until(() -> server.cached(Digest.of("key")).lastUsed() == bench.clock.millis());
    }

    private Route route(Duration patience, boolean failover) {
        SharedPinStores stores = (SharedPinStores) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {SharedPinStores.class},
                (self, method, arguments) -> method.getName().equals("open") ? distant() : patience);
        bench = new Bench(Bench.learning(Bench.spec(Sticky.REDIS, 0, failover)), ServiceSettings.DEFAULT, stores);
        bench.list("a", "b");
        return bench.route;
    }

    private ManagedPinStore distant() {
        Class<?>[] types = {ManagedPinStore.class};
        return (ManagedPinStore) Proxy.newProxyInstance(
                getClass().getClassLoader(), types, (self, method, arguments) -> {
                    if (method.getName().equals("cached")) {
                        return null;
                    }
                    Object result = method.invoke(server, arguments);
                    if (!(result instanceof CompletableFuture<?> answer)) {
                        return result;
                    }
                    allowed.add((Duration) arguments[arguments.length - 1]);
                    return CompletableFuture.supplyAsync(
                            answer::join, CompletableFuture.delayedExecutor(DELAY.toMillis(), TimeUnit.MILLISECONDS));
                });
    }

    @Test
    void aDecisionThatItsRequestGaveUpOnLeavesNothingInFlight() {
        Route route = route(Duration.ofHours(1), true);
        Visit visit = Visit.of(route, "key", null, null);
        CompletableFuture<Decision> abandoned = visit.next(null);
        visit.next(null).join();
        abandoned.join();
        visit.end();

        assertThat(route.service().inFlight()).isZero();
    }
}
