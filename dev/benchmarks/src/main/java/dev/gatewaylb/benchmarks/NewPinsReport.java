package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.openjdk.jmh.util.ListStatistics;

/**
 * New pins a second from one thread and from two, in a group that is full, so that each also evicts another. The two
 * take short turns in one JVM: a shared machine changes its speed between JMH's forks by more than the ratio.
 */
final class NewPinsReport {

    private static final int MAX_PINS = 100_000;
    private static final int PINS_A_TURN = 20_000;
    private static final int WARM_UP_ROUNDS = 15;
    private static final int ROUNDS = 50;

    /** What pins a key in the first thread, and in the second. */
    private record Subject(String name, Function<String, ?> first, Function<String, ?> second) {}

    private static final AtomicLong KEYS = new AtomicLong();

    private NewPinsReport() {}

    static void print() {
        Route route = Inputs.route(MAX_PINS);
        Function<String, ?> decision = key -> Inputs.request(route, key);
        Function<String, ?> store = newStore();
        List<Subject> subjects = List.of(
                new Subject("the whole decision", decision, decision),
                new Subject("the store alone", store, store),
                new Subject("a store for each thread", newStore(), newStore()));
        ExecutorService helper = Executors.newSingleThreadExecutor();
        ListStatistics[][] figures = new ListStatistics[subjects.size()][];
        Arrays.setAll(
                figures, i -> new ListStatistics[] {new ListStatistics(), new ListStatistics(), new ListStatistics()});
        for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
            for (int i = 0; i < subjects.size(); i++) {
                Subject subject = subjects.get(i);
                long start = System.nanoTime();
                turn(subject.first());
                long middle = System.nanoTime();
                CompletableFuture<Void> second = CompletableFuture.runAsync(() -> turn(subject.second()), helper);
                turn(subject.first());
                second.join();
                double one = PINS_A_TURN * 1e3 / (middle - start);
                double two = 2 * PINS_A_TURN * 1e3 / (System.nanoTime() - middle);
                if (round >= 0) {
                    figures[i][0].addValue(one);
                    figures[i][1].addValue(two);
                    figures[i][2].addValue(two / one);
                }
            }
        }
        helper.shutdown();
        System.out.printf("%-24s %20s %20s %20s%n", "million pins a second", "one thread", "two threads", "two / one");
        for (int i = 0; i < subjects.size(); i++) {
            System.out.printf("%-24s", subjects.get(i).name());
            for (ListStatistics each : figures[i]) {
                System.out.printf(
                        "%9.2f (%.2f-%.2f)", each.getPercentile(50), each.getPercentile(25), each.getPercentile(75));
            }
            System.out.println();
        }
    }

    private static Function<String, ?> newStore() {
        PinTable store = Objects.requireNonNull(Inputs.route(MAX_PINS).group().store());
        return key ->
                store.claim(Digest.of(key), "10.0.0.1:8080", Duration.ZERO).join();
    }

    private static void turn(Function<String, ?> pin) {
        long first = KEYS.getAndAdd(PINS_A_TURN);
        for (long key = first; key < first + PINS_A_TURN; key++) {
            Objects.requireNonNull(pin.apply(Long.toString(key)));
        }
    }
}
