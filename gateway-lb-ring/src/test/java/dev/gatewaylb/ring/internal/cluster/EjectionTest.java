package dev.gatewaylb.ring.internal.cluster;

import static dev.gatewaylb.ring.internal.cluster.Member.State.ACTIVE;
import static dev.gatewaylb.ring.internal.cluster.Member.State.EJECTED;
import static dev.gatewaylb.ring.internal.cluster.Member.State.TRIAL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class EjectionTest {

    final Bench bench = Bench.of(Sticky.MEMORY, "a", "b", "c", "d");

    void assertEjectedFor(long seconds) {
        bench.clock.advance(Duration.ofSeconds(seconds).minusMillis(1));
        assertThat(bench.state("a")).isEqualTo(EJECTED);
        bench.clock.advance(Duration.ofMillis(1));
        assertThat(bench.state("a")).isEqualTo(TRIAL);
    }

    @Test
    void fiveFailuresInARowEjectAndAnAnswerStartsTheCountAgain() {
        bench.refuse("a", 4, "d");
        bench.answer("a");
        bench.refuse("a", 4, "d");
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        bench.refuse("a", 1, "d");
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void eachFailedTrialDoublesTheEjectionUpToItsLimit() {
        bench.refuse("a", 5, "d");
        for (long seconds : List.of(10, 20, 40, 80, 160, 300, 300)) {
            assertEjectedFor(seconds);
            bench.refuse("a");
        }
    }

    @Test
    void onlyALongSpellOfHealthResetsTheBackOff() {
        for (long seconds : List.of(10, 20)) {
            bench.refuse("a", 5, "d");
            assertEjectedFor(seconds);
            bench.answer("a");
            assertThat(bench.state("a")).isEqualTo(ACTIVE);
        }
        bench.clock.advance(Duration.ofMinutes(5));
        bench.refuse("a", 5, "d");
        assertEjectedFor(10);
    }

    @Test
    void aTrialIsOneNewSessionAtATimeWhileIdlePinsReturn() {
        String idle = bench.keyOn("a");
        bench.request(idle);
        bench.refuse("a", 5, "d");
        bench.clock.advance(Duration.ofSeconds(10));

        Visit trial = bench.on("a");
        assertThat(Client.keys("new", 50))
                .noneMatch(key -> bench.request(key).member().id().equals("a"));
        Visit pinned = bench.visit(idle);
        assertThat(pinned.next(null).join().reason()).isEqualTo(Reason.PINNED);
        pinned.end();
        assertThat(bench.member("a").health.trialBusy()).isTrue();

        trial.end();
        assertThat(bench.state("a")).as("a cancelled trial decides nothing").isEqualTo(TRIAL);
        assertThat(Client.keys("later", 50))
                .anyMatch(key -> bench.request(key).member().id().equals("a"));
    }

    @Test
    void atMostHalfAreEjected() {
        List.of("a", "b", "c").forEach(id -> bench.refuse(id, 10, "d"));
        assertThat(Stream.of("a", "b", "c").map(bench::state)).containsExactly(EJECTED, EJECTED, ACTIVE);
    }

    @Test
    void theLastInstancesServeEvenIfEjectedAndTheirPinsStay() {
        String key = bench.keyOn("b");
        bench.request(key);
        List.of("a", "b").forEach(id -> bench.refuse(id, 5, "d"));
        bench.list("a", "b");

        assertThat(bench.request(key))
                .extracting(decision -> decision.member().id(), Decision::reason)
                .containsExactly("b", Reason.PINNED);
        assertThat(bench.request("new").reason()).isEqualTo(Reason.NEW);
        assertThat(bench.state("b"))
                .as("an answer does not cut an ejection short")
                .isEqualTo(EJECTED);
    }

    @Test
    void refusalsEjectNobodyWhileNobodyAnswers() {
        for (int i = 0; i < 20; i++) {
            List.of("a", "b", "c", "d").forEach(bench::refuse);
        }
        assertThat(Stream.of("a", "b", "c", "d").map(bench::state)).containsOnly(ACTIVE);
    }

    /** Resets as they come in a fleet that is otherwise at work. */
    void reset(String id, int client) {
        bench.answer("d");
        bench.fail(id, client);
    }

    @Test
    void withoutProbesOneClientsResetsEjectNobodyButASecondClientsDoes() {
        for (int i = 0; i < 20; i++) {
            reset("a", 7);
        }
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        reset("a", 8);
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void aPathThatFailsEverywhereEjectsNobody() {
        bench.answer("d");
        for (int client = 0; client < 20; client++) {
            for (String id : List.of("a", "b", "c")) {
                Visit visit = bench.on(id);
                visit.badStatus(client);
                visit.end();
            }
        }
        assertThat(Stream.of("a", "b", "c").map(bench::state)).containsOnly(ACTIVE);
    }

    @Test
    void aBareConnectDisprovesRefusalsButNotAHang() {
        bench.refuse("a", 4, "d");
        bench.on("a").connected().join();
        bench.refuse("a", 4, "d");
        assertThat(bench.state("a")).isEqualTo(ACTIVE);

        for (int client = 0; client < 5; client++) {
            bench.on("b").connected().join();
            reset("b", client);
        }
        assertThat(bench.state("b")).isEqualTo(EJECTED);
    }

    @Test
    void aNewAddressUnderTheSameIdentityStartsClean() {
        bench.refuse("a", 5, "d");
        bench.service.update(List.of(new Bench.Node("a", "elsewhere:80", 1, false), Bench.Node.of("b")));
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void anEarlierRunsClientsDoNotCountInTheNext() {
        bench.answer("d");
        bench.fail("a", 1);
        bench.fail("a", 2);
        bench.answer("a");

        bench.refuse("a");
        IntStream.range(0, 10).forEach(i -> reset("a", 3));

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void connectionsToOthersShowThatTheNetworkIsWell() {
        for (int i = 0; i < 5; i++) {
            Visit socket = bench.on("d");
            socket.connected().join();
            socket.end();
            bench.refuse("a");
        }
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void failuresAtAnOldAddressDoNotCountAtTheNew() {
        bench.refuse("a", 4, "d");
        bench.service.update(List.of(new Bench.Node("a", "elsewhere:80", 1, false), Bench.Node.of("d")));

        bench.refuse("a", 4, "d");

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void anotherRequestsEndDoesNotEndTheTrial() {
        Visit earlier = bench.on("a");
        bench.refuse("a", 5, "d");
        bench.clock.advance(Duration.ofSeconds(10));
        bench.on("a");

        earlier.end();

        assertThat(Client.keys("new", 50))
                .noneMatch(key -> bench.request(key).member().id().equals("a"));
    }
}
