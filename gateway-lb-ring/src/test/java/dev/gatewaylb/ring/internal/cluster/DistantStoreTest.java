package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.PinIds;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** What a request asks of a store that has no pin at hand, and answers late. */
class DistantStoreTest {

    private static final Duration DELAY = Duration.ofMillis(20);
    private static final Duration TTL = Duration.ofMinutes(30);

    private static final Digest ID = PinIds.of(new byte[0], Digest.of("key"));

    private final Replica server = new Replica(1, TTL, 100, () -> this.bench.clock.instant());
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
        Member owner = Visit.of(route, "key", null, null)
                .explain(null, 0)
                .join()
                .decision()
                .member();
        String other = owner.id().equals("a") ? "b" : "a";
        owner.healthChecked(false);
        assertThat(Visit.of(route, "key", null, null).next(null).join()).isEqualTo(Decision.UNAVAILABLE);

        server.receive(ID, PinRecord.of(other, PinRecord.Origin.DECISION, bench.clock.millis()));

        assertThat(Visit.of(route, "key", null, null).next(null).join().member().id())
                .isEqualTo(other);
    }

    @Test
    void aStreamRenewsAPinThatTheLinkDoesNotVouchFor() {
        Route route = route(Duration.ofHours(1), true);
        Visit visit = Visit.of(route, "key", null, null);
        visit.next(null).join();
        visit.stream();
        bench.clock.advance(TTL.dividedBy(2));

        bench.rings.tendStreams();

        await().until(() -> {
            List<Pin> held = new ArrayList<>();
            route.group().store().forEach(held::add);
            return held.get(0).lastUsed() == bench.clock.millis();
        });
    }

    private Route route(Duration patience, boolean failover) {
        Sharing sharing = (Sharing) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Sharing.class},
                (self, method, arguments) -> switch (method.getName()) {
                    case "open" -> new Distant();
                    case "mode" -> "redis";
                    default -> patience;
                });
        bench = new Bench(Bench.learning(Bench.spec(Sticky.REDIS, 0, failover)), ServiceSettings.DEFAULT, sharing);
        bench.list("a", "b");
        return bench.route;
    }

    private final class Distant implements Link {

        private <T> CompletableFuture<T> late(Duration wait, T answer) {
            allowed.add(wait);
            return CompletableFuture.supplyAsync(
                    () -> answer, CompletableFuture.delayedExecutor(DELAY.toMillis(), TimeUnit.MILLISECONDS));
        }

        @Override
        public CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait) {
            return late(wait, Optional.ofNullable(server.get(id)).map(PinEntry::record));
        }

        @Override
        public CompletableFuture<Reply> write(Digest id, PinRecord record, String from, Duration wait) {
            return late(wait, server.write(id, record, from));
        }

        @Override
        public CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait) {
            return late(wait, server.receive(id, entry.record()));
        }

        @Override
        public boolean vouchesFor(Digest id) {
            return false;
        }

        @Override
        public String scope() {
            return "";
        }

        @Override
        public State state() {
            return State.IN_STEP;
        }

        @Override
        public String trouble() {
            return "";
        }

        @Override
        public void close() {}
    }

    @Test
    void aDecisionThatItsRequestGaveUpOnLeavesNothingInFlight() {
        Route route = route(Duration.ofHours(1), true);
        Visit visit = Visit.of(route, "key", null, null);
        CompletableFuture<Decision> abandoned = visit.next(null);
        visit.next(null).join();
        abandoned.join();
        visit.end();

        assertThat(route.service().members().inFlight()).isZero();
    }
}
