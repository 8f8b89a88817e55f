package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** An instance is judged by whether it answers. */
class SilenceTest {

    Bench bench = Bench.of(Sticky.MEMORY, "a", "b", "c", "d");

    void configure(Duration grace, String probe, Duration linger) {
        bench.set("warm-up: 1m, linger: %s, ejection: { grace: %s, probe: %s }".formatted(linger, grace, probe));
    }

    void pass(double seconds) {
        bench.pass(seconds);
    }

    /** It takes a request, whose client gives up. */
    void hang(String id) {
        bench.replies.put(id, Outcome.UNSENT);
        bench.on(id).end();
    }

    @Test
    void aHealthyFleetGetsNoProbes() {
        for (String key : Client.keys("key", 100)) {
            bench.request(key);
            pass(3);
        }
        assertThat(bench.probed).isEmpty();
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
        pass(1.1);
        assertThat(bench.request(key).reason()).isEqualTo(Reason.EJECTED);

        pass(600);
        assertThat(bench.state("a")).as("no session is spent on a trial").isEqualTo(Member.State.EJECTED);
        bench.replies.clear();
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
    void aRequestThatWaitsEndsWhenItsInstanceIsLost() {
        bench.replies.put("a", null);
        Visit waiting = bench.on("a");
        pass(9.9);
        assertThat(waiting.interrupted()).isFalse();
        pass(1.1);
        assertThat(waiting.interrupted()).isTrue();
    }

    @Test
    void aWaitEndsEvenIfAListOmitsTheInstanceAndThenHasItAgain() {
        bench.replies.put("a", null);
        Visit waiting = bench.on("a");
        bench.list("b", "c", "d");
        pass(3);
        bench.list("a", "b", "c", "d");
        pass(8);
        assertThat(waiting.interrupted()).isTrue();
    }

    @Test
    void aLostInstanceIsProbedUntilItAnswersWhateverElseHappens() {
        hang("a");
        pass(11);
        bench.member("a").owed = 0;
        pass(0.1);
        bench.replies.clear();
        pass(1);
        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void threeOfFourThatHangAreAllLost() {
        List.of("a", "b", "c").forEach(this::hang);
        pass(11);
        assertThat(List.of("a", "b", "c")).map(bench::state).containsOnly(Member.State.EJECTED);
    }

    @Test
    void aSidecarsStatusesAreSilenceUnlessSomeRequestIsAnswered() {
        List.of("a", "b").forEach(id -> bench.replies.put(id, Outcome.BAD_GATEWAY));
        for (int second = 0; second < 12; second++) {
            bench.on("a").ends(Outcome.BAD_GATEWAY);
            bench.on("b").ends(second % 5 == 0 ? Outcome.ANSWERED : Outcome.BAD_GATEWAY);
            pass(1);
            assertThat(bench.state("b")).isNotEqualTo(Member.State.EJECTED);
        }
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void anyAnswerToARequestEndsASilenceAtOnce() {
        for (Outcome answer : List.of(Outcome.ANSWERED, Outcome.BAD_STATUS)) {
            hang("a");
            pass(3);
            assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);
            bench.on("a").ends(answer);
            assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        }
    }

    @Test
    void aLongPollCostsOneProbe() {
        bench.on("a");
        pass(60);

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        assertThat(bench.probed).containsExactly("a");
    }

    /** Node.js leaves a request open if no handler takes its path. */
    @Test
    void aLongPollEjectsNobodyInAServiceThatIgnoresProbes() {
        List.of("a", "b", "c", "d").forEach(id -> bench.replies.put(id, Outcome.UNSENT));
        bench.on("a");
        Runnable busyMinute = () -> IntStream.range(0, 60).forEach(second -> {
            bench.answer("b");
            pass(1);
        });

        try (Output output = new Output()) {
            busyMinute.run();
            assertThat(output.linesWith(".ejection.probe")).hasSize(1);
        }
        assertThat(bench.state("a")).isEqualTo(Member.State.TRIAL);

        bench.replies.remove("d");
        hang("a");
        busyMinute.run();
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void oneProbeIsUnderWayAtATime() {
        bench.on("a");
        List.of("a", "b", "c", "d").forEach(id -> bench.replies.put(id, null));
        pass(8);
        assertThat(bench.probed).contains("a").doesNotHaveDuplicates();
    }

    @Test
    void aGatewayThatReachesNobodyEjectsNobodyAndGivesTheGraceAgainAfterwards() {
        List.of("b", "c", "d").forEach(id -> bench.replies.put(id, Outcome.UNSENT));
        hang("a");
        pass(120);
        assertThat(bench.state("a")).isEqualTo(Member.State.SUSPECT);

        bench.replies.keySet().retainAll(Set.of("a"));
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
        bench.tick();

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
    }

    @Test
    void withNoGraceASuspectIsEjectedAtOnce() {
        configure(Duration.ZERO, "/ping", Duration.ZERO);
        hang("a");
        bench.answer("b");
        pass(2.2); // Two ticks for another instance to answer a probe.

        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
    }

    @Test
    void withoutProbesOnlyARunOfUnansweredRequestsIsASilenceAndATrialEndsIt() {
        configure(Duration.ofSeconds(10), "off", Duration.ZERO);
        hang("b");
        IntStream.range(0, 5).forEach(i -> hang("a"));
        for (int second = 0; second < 11; second++) {
            bench.answer("d");
            pass(1);
        }

        assertThat(bench.state("b")).isEqualTo(Member.State.ACTIVE);
        assertThat(bench.state("a")).isEqualTo(Member.State.EJECTED);
        pass(10);
        assertThat(bench.state("a")).isEqualTo(Member.State.TRIAL);
        assertThat(bench.probed).isEmpty();
    }

    @Test
    void aLingerEndsWhenAProbeIsRefusedThoughNoRequestComes() {
        configure(Duration.ofSeconds(10), "/ping", Duration.ofMinutes(5));
        String key = bench.keyOn("a");
        bench.request(key);
        bench.list("b", "c", "d");
        bench.replies.put("a", Outcome.REFUSED);
        pass(1);
        bench.replies.clear();
        pass(30);

        assertThat(bench.request(key).member().id()).isNotEqualTo("a");
    }

    @Test
    void anInstanceThatOneListLeftOutIsStillWarmButOneThatWasAwayIsNot() {
        configure(Duration.ofSeconds(10), "/ping", Duration.ZERO);
        bench.list("c", "d");
        pass(5);
        bench.list("a", "c", "d");
        pass(30);
        bench.list("a", "b", "c", "d");

        assertThat(bench.state("a")).isEqualTo(Member.State.ACTIVE);
        assertThat(bench.state("b")).isEqualTo(Member.State.WARMING);
    }
}
