package dev.gatewaylb.ring.internal.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** An instance is judged by whether it answers. */
class SilenceTest {

    Bench bench = Bench.of(Sticky.MEMORY, "a", "b", "c", "d");

    /** What each instance makes of a probe. One that is not here answers. */
    final Map<String, Outcome> replies = new HashMap<>();

    final List<String> probed = new ArrayList<>();

    void configure(Duration grace, String probe, Duration linger) {
        Ejection ejection = new Ejection(5, Duration.ofSeconds(10), Duration.ofMinutes(5), 50, Set.of(), grace, probe);
        bench.service.configure(new ServiceSettings(
                ServiceSettings.Algorithm.RING,
                1024,
                Duration.ofSeconds(5),
                Duration.ZERO,
                Duration.ZERO,
                Duration.ofMinutes(1),
                linger,
                Duration.ZERO,
                ejection,
                Split.OFF));
    }

    void pass(double seconds) {
        for (int i = 0; i < seconds * 10; i++) {
            bench.clock.advance(Duration.ofMillis(100));
            tick();
        }
    }

    void tick() {
        bench.service.outliers().tick((service, member) -> {
            probed.add(member.id());
            return completedFuture(replies.getOrDefault(member.id(), new Outcome.Answered()));
        });
    }

    /** It takes a request, whose client gives up. */
    void hang(String id) {
        replies.put(id, new Outcome.Unsent());
        bench.on(id).end();
    }

    @Test
    void aHealthyFleetGetsNoProbes() {
        for (String key : Client.keys("key", 100)) {
            bench.request(key);
            pass(3);
        }
        assertThat(probed).isEmpty();
    }

    @Test
    void aSilentInstanceLosesNewSessionsFirstAndItsPinsOnlyAfterTheGrace() {
        String key = bench.keyOn("a");
        bench.request(key);
        hang("a");

        pass(1.9);
        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        pass(0.1);
        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);
        assertThat(Client.keys("new", 50))
                .noneMatch(each -> bench.request(each).member().id().equals("a"));
        pass(7.9);
        assertThat(bench.visit(key).next(null).join().reason()).isEqualTo(Reason.PINNED);
        pass(0.1);
        assertThat(bench.request(key).reason()).isEqualTo(Reason.EJECTED);

        pass(600);
        assertThat(bench.state("a")).as("no session is spent on a trial").isEqualTo(Member.State.EJECTED);
        replies.clear();
        pass(1);
        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void anIdleInstanceThatOnceFailedCanStillShowThatTheNetworkWorks() {
        bench = Bench.of(Sticky.MEMORY, "a", "b");
        bench.refuse("b");
        hang("a");

        pass(15);

        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void aSuspectKeepsTheKeysThatNothingPins() {
        bench = Bench.of(Sticky.NONE, "a", "b");
        String key = bench.keyOn("a");
        hang("a");
        pass(5);

        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);
        assertThat(bench.request(key).member().id()).isEqualTo("a");
    }

    @Test
    void aLongPollCostsOneProbe() {
        bench.on("a");
        pass(60);

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        assertThat(probed).containsExactly("a");
    }

    /** Node.js leaves a request open if no handler takes its path. */
    @Test
    void aLongPollEjectsNobodyInAServiceThatIgnoresProbes() {
        List.of("a", "b", "c", "d").forEach(id -> replies.put(id, new Outcome.Unsent()));
        bench.on("a");
        Runnable busyMinute = () -> IntStream.range(0, 60).forEach(second -> {
            bench.answer("b");
            pass(1);
        });

        try (Output output = new Output()) {
            busyMinute.run();
            assertThat(output.linesWith(".ejection.probe")).hasSize(1);
        }
        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);

        replies.remove("d");
        busyMinute.run();
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void oneProbeIsUnderWayAtATime() {
        bench.on("a");
        for (int i = 0; i < 8; i++) {
            bench.clock.advance(Duration.ofSeconds(1));
            bench.service.outliers().tick((service, member) -> {
                probed.add(member.id());
                return new CompletableFuture<>();
            });
        }
        assertThat(probed).contains("a").doesNotHaveDuplicates();
    }

    @Test
    void aGatewayThatReachesNobodyEjectsNobodyAndGivesTheGraceAgainAfterwards() {
        List.of("b", "c", "d").forEach(id -> replies.put(id, new Outcome.Unsent()));
        hang("a");
        pass(120);
        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);

        replies.keySet().retainAll(Set.of("a"));
        pass(6);
        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);
        pass(3);
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void aPauseOfTheGatewayIsNobodysSilence() {
        hang("a");
        bench.answer("b");
        bench.clock.advance(Duration.ofMinutes(10));
        tick();

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void resetsEjectAtOnceIfAProbeFailsToo() {
        replies.put("a", new Outcome.Reset(0));
        tick();
        for (int client = 0; client < 5; client++) {
            bench.answer("d");
            bench.fail("a", client);
            bench.fail("b", client);
        }
        tick();

        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
        assertThat(bench.state("b")).as("it answered the probe").isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void withNoGraceASuspectIsEjectedAtOnce() {
        configure(Duration.ZERO, null, Duration.ZERO);
        hang("a");
        bench.answer("b");
        pass(2.1); // One tick for another instance to answer a probe.

        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void withoutProbesOnlyARunOfUnansweredRequestsIsASilenceAndATrialEndsIt() {
        configure(Duration.ofSeconds(10), "", Duration.ZERO);
        hang("b");
        IntStream.range(0, 5).forEach(i -> hang("a"));
        for (int second = 0; second < 10; second++) {
            bench.answer("d");
            pass(1);
        }

        assertThat(bench.state("b")).isEqualTo(Member.State.ACTIVE);
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
        pass(10);
        assertThat(bench.state("a")).isEqualTo(Member.State.TRIAL);
        assertThat(probed).isEmpty();
    }

    @Test
    void aLingerEndsWhenAProbeIsRefusedThoughNoRequestComes() {
        configure(Duration.ofSeconds(10), null, Duration.ofMinutes(5));
        String key = bench.keyOn("a");
        bench.request(key);
        bench.list("b", "c", "d");
        replies.put("a", new Outcome.Refused());
        pass(1);
        replies.clear();
        pass(30);

        assertThat(bench.request(key).member().id()).isNotEqualTo("a");
    }

    @Test
    void anInstanceThatOneListLeftOutIsStillWarmButOneThatWasAwayIsNot() {
        configure(Duration.ofSeconds(10), null, Duration.ZERO);
        bench.list("c", "d");
        pass(5);
        bench.list("a", "c", "d");
        pass(30);
        bench.list("a", "b", "c", "d");

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        assertThat(bench.state("b")).isEqualTo(Member.State.WARMING);
    }
}
