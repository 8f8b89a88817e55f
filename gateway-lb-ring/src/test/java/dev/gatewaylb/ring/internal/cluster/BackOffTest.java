package dev.gatewaylb.ring.internal.cluster;

import static dev.gatewaylb.ring.internal.cluster.Member.State.ACTIVE;
import static dev.gatewaylb.ring.internal.cluster.Member.State.EJECTED;
import static dev.gatewaylb.ring.internal.cluster.Member.State.TRIAL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The user's statuses, and how an instance that was lost comes back. */
class BackOffTest {

    final Bench bench = Bench.byDefault(Sticky.MEMORY, "a", "b", "c", "d");
    int sessions;

    /** Listed statuses for so many clients, in a fleet that is otherwise at work. */
    void fail(String id, int times, int clients) {
        for (int i = 0; i < times; i++) {
            bench.on(id, id + "-client-" + i % clients).ends(Outcome.BAD_STATUS);
            bench.answer("d");
        }
    }

    void restart(String id) {
        bench.crash(id);
        bench.replies.remove(id);
        bench.pass(1);
    }

    boolean takesNewSessions(String id) {
        return bench.requests(Client.keys("new-" + sessions++, 50)).containsValue(id);
    }

    void assertEjectedFor(long seconds) {
        bench.pass(seconds - 0.1);
        assertThat(bench.state("a")).isEqualTo(EJECTED);
        bench.pass(0.1);
        assertThat(bench.state("a")).isEqualTo(TRIAL);
    }

    @Test
    void fiveStatusesInARowEjectAndAnAnswerStartsTheCountAgain() {
        fail("a", 4, 2);
        bench.answer("a");
        fail("a", 4, 2);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        fail("a", 1, 2);
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void oneClientsStatusesEjectNobodyWhateverAnEarlierRunHad() {
        fail("a", 2, 2);
        bench.answer("a");
        fail("a", 20, 1);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        fail("a", 2, 2);
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void aPathThatFailsEverywhereEjectsNobody() {
        bench.answer("d");
        List<String> ids = List.of("a", "b", "c");
        IntStream.range(0, 20)
                .forEach(i -> ids.forEach(id -> bench.on(id, id + i).ends(Outcome.BAD_STATUS)));
        assertThat(ids).map(bench::state).containsOnly(ACTIVE);
    }

    @Test
    void eachFailedTrialDoublesTheEjectionUpToItsLimit() {
        fail("a", 5, 2);
        for (long seconds : List.of(10, 20, 40, 80, 160, 300, 300)) {
            assertEjectedFor(seconds);
            fail("a", 1, 1);
        }
    }

    @Test
    void onlyALongSpellOfHealthResetsTheBackOff() {
        for (long seconds : List.of(10, 20)) {
            fail("a", 5, 2);
            bench.answer("a");
            assertEjectedFor(seconds);
            bench.answer("a");
            assertThat(bench.state("a")).isEqualTo(ACTIVE);
        }
        bench.pass(300);
        fail("a", 5, 2);
        assertEjectedFor(10);
    }

    @Test
    void aTrialIsOneNewSessionAtATimeWhileIdlePinsReturn() {
        String idle = bench.keyOn("a");
        bench.request(idle);
        Visit earlier = bench.on("a");
        fail("a", 5, 2);
        bench.pass(10);

        Visit trial = bench.on("a");
        earlier.end();
        assertThat(takesNewSessions("a")).isFalse();
        Visit pinned = bench.visit(idle);
        assertThat(pinned.next(null).join().reason()).isEqualTo(Reason.PINNED);
        pinned.end();
        trial.end();

        assertThat(bench.state("a")).as("a cancelled trial decides nothing").isEqualTo(TRIAL);
        assertThat(takesNewSessions("a")).isTrue();
    }

    @Test
    void afterOneLossAnAnswerIsEnoughAndAfterTwoNewSessionsWait() {
        String key = bench.keyOn("a");
        bench.request(key);
        restart("a");
        assertThat(bench.state("a")).isEqualTo(ACTIVE);

        restart("a");
        assertThat(bench.request(key).reason()).isEqualTo(Reason.PINNED);
        bench.pass(18);
        assertThat(takesNewSessions("a")).isFalse();
        bench.pass(1);
        assertThat(takesNewSessions("a")).isTrue();
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void atMostHalfRestAlthoughTheyAnswer() {
        List<String> ids = List.of("a", "b", "c");
        ids.forEach(this::restart);
        ids.forEach(this::restart);

        assertThat(ids).filteredOn(this::takesNewSessions).hasSize(1);
    }

    @Test
    void whereProbesTellNothingATrialFindsACrashedInstanceBack() {
        List.of("b", "c", "d").forEach(id -> bench.replies.put(id, null));
        bench.crash("a");
        bench.replies.put("a", null);
        assertThat(bench.state("a")).isEqualTo(EJECTED);

        bench.pass(10);
        assertThat(takesNewSessions("a")).isTrue();
    }

    @Test
    void theLastInstancesServeEvenIfEjectedAndTheirPinsStay() {
        String key = bench.keyOn("b");
        bench.request(key);
        List.of("a", "b").forEach(bench::crash);
        bench.list("a", "b");

        assertThat(bench.visit(key).next(null).join())
                .isSameAs(bench.member("b").because(Reason.PINNED));
        assertThat(bench.request("new").reason()).isEqualTo(Reason.NEW);
    }
}
