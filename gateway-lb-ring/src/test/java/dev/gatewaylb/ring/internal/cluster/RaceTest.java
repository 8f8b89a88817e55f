package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Bench.Node;
import dev.gatewaylb.ring.internal.store.Race;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Threads that decide for the same keys while another swaps the ring. */
class RaceTest {

    static final List<String> KEYS = Client.keys("key", 5000);

    final Bench bench = new Bench(Bench.spec(Sticky.MEMORY, 0, true), Bench.settings(Duration.ZERO, Duration.ZERO));

    /** What each of four threads got for every key, while b and c take the ring in turn. */
    Collection<List<String>> race(Function<String, Decision> request, Node... others) {
        AtomicBoolean done = new AtomicBoolean();
        IntFunction<List<Node>> ring = turn -> Stream.concat(
                        Stream.of(others), Stream.of(Node.of("b").weighing(turn % 2 == 0 ? 100 : 0.01), Node.of("c")))
                .toList();
        bench.update(ring.apply(0));
        CompletableFuture<Void> swaps = CompletableFuture.runAsync(
                () -> {
                    for (int turn = 1; !done.get(); turn++) {
                        bench.update(ring.apply(turn));
                        LockSupport.parkNanos(200_000);
                    }
                },
                task -> new Thread(task).start());
        Phaser together = new Phaser(4);
        try {
            return Client.inParallel(4, List.of(1, 2, 3, 4), thread -> {
                        try {
                            return KEYS.stream()
                                    .map(key -> {
                                        if (key.endsWith("0")) {
                                            together.arriveAndAwaitAdvance();
                                        }
                                        return request.apply(key).member().id();
                                    })
                                    .toList();
                        } finally {
                            together.arriveAndDeregister();
                        }
                    })
                    .values();
        } finally {
            done.set(true);
            swaps.join();
        }
    }

    @Test
    void racingFirstRequestsAgree() {
        Collection<List<String>> answers = race(bench::request);

        assertThat(new HashSet<>(answers))
                .singleElement()
                .satisfies(placed -> assertThat(placed).contains("b", "c"));
        assertThat(bench.route.decisions(Reason.NEW)).isEqualTo(KEYS.size());
        assertThat(bench.service.members().inFlight()).isZero();
    }

    @Test
    void racingRequestsOfAGoneInstanceAgreeAndMoveEachPinOnce() {
        bench.list("a");
        KEYS.forEach(bench::request);

        assertThat(new HashSet<>(race(bench::request))).hasSize(1);
        assertThat(bench.route.moves(Reason.GONE)).isEqualTo(KEYS.size());
    }

    @Test
    void racingFailoversMoveEachPinOnce() {
        bench.list("a");
        KEYS.forEach(bench::request);

        bench.list("a", "c");
        bench.crash("a");
        race(bench::request, Node.of("a"));

        assertThat(bench.route.moves(Reason.EJECTED)).isEqualTo(KEYS.size());
        assertThat(bench.service.members().inFlight()).isZero();
    }

    @Test
    void racingRequestsOfAHotKeyFillItsOwnerToTheBoundAndNoFurther() throws Exception {
        Bench bounded = new Bench(Bench.spec(Sticky.NONE, 1.25, true), ServiceSettings.DEFAULT);
        bounded.list("a", "b", "c", "d");
        String hot = bounded.keyOn("a");
        for (int i = 0; i < 7; i++) {
            bounded.visit(hot).next(null).join();
        }

        // Room for one more, which each thread takes and gives back.
        List<Integer> most = Race.run(4, thread -> {
            int seen = 0;
            for (int i = 0; i < 20_000; i++) {
                Visit visit = bounded.visit(hot);
                visit.next(null).join();
                seen = Math.max(seen, bounded.member("a").inFlight());
                visit.end();
            }
            return seen;
        });

        assertThat(Collections.max(most)).isEqualTo(8);
    }
}
