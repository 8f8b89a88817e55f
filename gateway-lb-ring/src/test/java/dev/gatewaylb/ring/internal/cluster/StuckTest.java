package dev.gatewaylb.ring.internal.cluster;

import static dev.gatewaylb.ring.internal.cluster.Member.State.ACTIVE;
import static dev.gatewaylb.ring.internal.cluster.Member.State.EJECTED;
import static dev.gatewaylb.ring.internal.cluster.Member.State.SUSPECT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** An instance that answers probes and no request. */
class StuckTest {

    final Bench bench = Bench.byDefault(Sticky.MEMORY, "a", "b", "c");
    final Map<String, String> homes = bench.requests(Client.keys("user", 30));

    List<String> usersOf(String id) {
        return homes.keySet().stream().filter(key -> homes.get(key).equals(id)).toList();
    }

    /** Each of these gives up after a second, while b answers so many requests. */
    void giveUp(List<String> users, int seconds, int answersOfB) {
        for (int i = 0; i < seconds; i++) {
            List<Visit> waiting = users.stream().map(bench::visit).toList();
            waiting.forEach(visit -> visit.next(null).join());
            IntStream.range(0, answersOfB).forEach(each -> bench.answer("b"));
            bench.pass(1);
            waiting.forEach(Visit::end);
        }
    }

    @Test
    void itIsSuspectAfterFifteenSecondsAndLostAfterSixty() {
        List<String> users = usersOf("a").subList(0, 3);
        giveUp(users, 14, 1);
        bench.pass(0.1);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        giveUp(users, 1, 1);
        assertThat(bench.state("a")).isEqualTo(SUSPECT);
        Visit patient = bench.on("a");
        giveUp(users, 44, 1);
        assertThat(bench.state("a")).isEqualTo(SUSPECT);
        giveUp(users, 1, 1);

        assertThat(bench.request(users.get(0)).reason()).isEqualTo(Reason.EJECTED);
        assertThat(patient.interrupted()).isTrue();
    }

    @Test
    void onlyTheAnswerToATrialBringsItBack() {
        giveUp(usersOf("a").subList(0, 3), 60, 1);
        String key = usersOf("a").get(4);
        bench.pass(9.9);
        assertThat(bench.requests(Client.keys("early", 30))).doesNotContainValue("a");
        bench.pass(0.1);
        assertThat(bench.request(key).reason()).isEqualTo(Reason.EJECTED);

        bench.on("a").end();
        bench.pass(19.9);
        assertThat(bench.requests(Client.keys("later", 30))).doesNotContainValue("a");
        assertThat(bench.state("a")).isEqualTo(EJECTED);
        bench.pass(0.1);
        assertThat(bench.requests(Client.keys("last", 30))).containsValue("a");
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void aRestartBringsItBackToo() {
        giveUp(usersOf("a"), 60, 1);
        bench.crash("a");
        bench.replies.clear();
        bench.pass(1);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void twoOfThreeCanBeStuck() {
        giveUp(
                homes.keySet().stream()
                        .filter(key -> !homes.get(key).equals("b"))
                        .toList(),
                60,
                1);

        assertThat(List.of("a", "b", "c")).map(bench::state).containsExactly(EJECTED, ACTIVE, EJECTED);
    }

    @Test
    void oneAnswerClearsASuspectAndItsCountBeginsAnew() {
        Visit patient = bench.on("a");
        giveUp(usersOf("a"), 50, 1);
        bench.pass(1);
        assertThat(bench.state("a")).isEqualTo(SUSPECT);
        bench.answer("a");
        giveUp(usersOf("a"), 12, 20);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        assertThat(patient.interrupted()).isFalse();
    }

    @Test
    void twoSessionsProveNothing() {
        giveUp(usersOf("a").subList(0, 2), 120, 1);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void aServiceOfLongPollsIsLeftAlone() {
        List<String> users = List.copyOf(homes.keySet());
        giveUp(users, 120, 0);
        assertThat(List.of("a", "b", "c")).map(bench::state).containsOnly(ACTIVE);

        giveUp(users, 120, 5);
        assertThat(List.of("a", "b", "c")).map(bench::state).containsOnly(ACTIVE);
    }

    @Test
    void longRequestsCountOnlyFromItsLastAnswer() {
        List<Visit> polls = usersOf("a").stream().map(bench::visit).toList();
        polls.forEach(visit -> visit.next(null).join());
        bench.pass(120);
        bench.answer("a");
        for (Visit poll : polls) {
            poll.end();
            IntStream.range(0, 5).forEach(each -> bench.answer("b"));
        }

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void aPauseOfTheGatewayIsNoTimeStuck() {
        List<Visit> waiting = usersOf("a").stream().map(bench::visit).toList();
        waiting.forEach(visit -> visit.next(null).join());
        bench.clock.advance(Duration.ofMinutes(5));
        bench.tick();
        waiting.forEach(Visit::end);
        giveUp(usersOf("a"), 1, 5);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void strayCancelsAreForgotten() {
        for (String user : usersOf("a").subList(0, 3)) {
            bench.pass(100);
            giveUp(List.of(user), 1, 5);
        }
        assertThat(bench.state("a")).isEqualTo(SUSPECT);

        bench.pass(120.1);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }
}
