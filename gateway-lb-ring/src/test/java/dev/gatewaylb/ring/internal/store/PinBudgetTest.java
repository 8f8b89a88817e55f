package dev.gatewaylb.ring.internal.store;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PinBudgetTest {

    private static final Duration TTL = Duration.ofMinutes(30);

    private final TestClock clock = new TestClock();
    private final PinBudget budget = new PinBudget(30_000);

    @Test
    void aFloodTakesTheRoomThatIsLeftAndEmptiesNoOtherGroup() {
        PinTable small = filled(2_000);
        PinTable large = filled(25_000);
        assertThat(large.dropped()).isZero();

        PinTable flooded = filled(100_000);
        large.maintain();

        assertThat(small.size()).isEqualTo(2_000);
        assertThat(large.size()).isEqualTo(14_000);
        assertThat(flooded.size()).isEqualTo(14_000);
        assertThat(flooded.dropped()).isEqualTo(86_000);
    }

    @Test
    void theRoomOfExpiredPinsAndClosedGroupsGoesToTheOthers() {
        PinTable expiring = filled(10_000);
        clock.advance(TTL.multipliedBy(2));
        PinTable closing = filled(10_000);
        PinTable growing = filled(20_000);
        assertThat(growing.ceiling()).isEqualTo(10_000);

        expiring.maintain();
        closing.close();

        assertThat(growing.ceiling()).isEqualTo(30_000);
    }

    private PinTable filled(int pins) {
        PinTable store = PinTable.inMemory(4, TTL, 1_000_000, clock);
        store.join(budget, () -> 0);
        fill(store, pins);
        return store;
    }

    private static void fill(PinTable store, int pins) {
        IntStream.range(0, pins)
                .forEach(
                        i -> store.claim(Digest.of("k" + i), "a", Duration.ZERO).join());
    }

    @Test
    void eightFullGroupsFitIn256Megabytes(@TempDir Path directory) throws Exception {
        Path log = directory.resolve("log");
        Process gateway = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx256m",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        EightGroups.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            assertThat(gateway.waitFor(4, TimeUnit.MINUTES)).isTrue();
        } finally {
            gateway.destroyForcibly();
        }

        String output = Files.readString(log);
        assertThat(gateway.exitValue()).as(output).isZero();
        assertThat(output).contains("Group g7 of g7 is at its share of the heap", "pins-evicted: Group g7 of g7");
    }

    /** A gateway whose eight groups each get the default {@code max-pins} of sessions. */
    static final class EightGroups {

        private EightGroups() {}

        public static void main(String[] arguments) {
            String routes = IntStream.range(0, 8)
                    .mapToObj(i -> route("g" + i, ring("sticky: memory")))
                    .collect(Collectors.joining());
            try (TestGateway gateway =
                    TestGateway.of(TestGateway.ROUTES + routes).start()) {
                RouteRegistry registry = gateway.bean(RouteRegistry.class);
                await().atMost(Duration.ofMinutes(1))
                        .until(() -> registry.groups().size() == 8);
                Collection<Group> groups = registry.groups();
                groups.forEach(group -> fill(group.store(), 200_000));

                long share = PinBudget.ofHeap().total() / 8;
                await().atMost(Duration.ofMinutes(1)).untilAsserted(() -> {
                    assertThat(gateway.bean(Warnings.class).count(Warnings.Code.PINS_EVICTED))
                            .isEqualTo(8);
                    assertThat(groups).allSatisfy(group -> {
                        assertThat(group.store().size())
                                .isBetween(share, share + 1)
                                .isGreaterThan(50_000);
                        assertThat(group.store().dropped())
                                .isEqualTo(200_000 - group.store().size());
                    });
                });
            }
        }
    }
}
