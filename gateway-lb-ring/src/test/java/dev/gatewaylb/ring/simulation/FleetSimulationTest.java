package dev.gatewaylb.ring.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.gatewaylb.ring.internal.cluster.Ejection;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

/**
 * Seeded schedules of grey failures over several gateways, judged by the {@link Oracle}. A failure tells its whole story;
 * repeat it with {@code -Dseed=N}. {@code .ci/simulate} runs a million.
 */
class FleetSimulationTest {

    static final int QUICK = 10_000;
    static final Logger LOG = (Logger) LoggerFactory.getLogger("dev.gatewaylb.ring");

    final Level level = LOG.getLevel();
    final Map<Oracle.Case, LongAdder> reached = new EnumMap<>(Oracle.Case.class);
    final LongAdder requests = new LongAdder();

    @BeforeEach
    void begin() {
        Stream.of(Oracle.Case.values()).forEach(each -> reached.put(each, new LongAdder()));
        LOG.setLevel(Level.OFF);
    }

    @AfterEach
    void restoreTheLog() {
        LOG.setLevel(level);
    }

    @Test
    void noBackendIsAskedForASessionThatALiveOneHolds() {
        List<Setup> setups = Setup.all(Ejection.DEFAULT, Map.of());
        Long seed = Long.getLong("seed");
        if (seed != null) {
            assertThat(story(seed, setups)).isEmpty();
            return;
        }
        int schedules = Integer.getInteger("schedules", QUICK);

        long[] failing = LongStream.rangeClosed(1, schedules)
                .parallel()
                .filter(each -> fails(each, setups))
                .peek(each -> System.out.println(
                        story(each, setups).lines().findFirst().orElse("Seed " + each + " does not repeat")))
                .toArray();

        System.out.printf("%,d schedules with %,d requests reached %s%n", schedules, requests.sum(), reached);
        assertThat(failing).as(() -> story(failing[0], setups)).isEmpty();
        assertThat(reached)
                .allSatisfy((which, count) ->
                        assertThat(count.sum()).as("%s", which).isPositive());
    }

    @Test
    void itFailsWithoutAGrace() {
        assertFails(Setup.all(withGrace(Duration.ZERO), Map.of()), "is not lost");
    }

    @Test
    void itFailsIfAHungInstanceKeepsItsSessions() {
        assertFails(Setup.all(withGrace(Duration.ofMinutes(1)), Map.of()), "silent for");
    }

    @Test
    void itFailsIfRetriesDoNotStay() {
        assertFails(Setup.all(Ejection.DEFAULT, Map.of("on-retry", "next")), "was asked for the session");
    }

    private void assertFails(List<Setup> setups, String how) {
        long seed = LongStream.rangeClosed(1, QUICK)
                .filter(each -> fails(each, setups))
                .findFirst()
                .orElseThrow();
        assertThat(story(seed, setups)).contains(how);
    }

    private static Ejection withGrace(Duration grace) {
        Ejection usual = Ejection.DEFAULT;
        return new Ejection(
                usual.failures(),
                usual.duration(),
                usual.maxDuration(),
                usual.maxPercent(),
                usual.statuses(),
                grace,
                null);
    }

    private boolean fails(long seed, List<Setup> setups) {
        Schedule schedule = new Schedule(seed, setups, reached, null);
        try {
            schedule.run();
            return false;
        } catch (AssertionError | RuntimeException e) {
            return true;
        } finally {
            requests.add(schedule.requests);
        }
    }

    /** How the schedule fails, event by event; empty if it does not. */
    private String story(long seed, List<Setup> setups) {
        StringBuilder events = new StringBuilder();
        try {
            new Schedule(seed, setups, reached, events).run();
            return "";
        } catch (AssertionError | RuntimeException e) {
            return "Seed " + seed + ": " + e + events;
        }
    }
}
