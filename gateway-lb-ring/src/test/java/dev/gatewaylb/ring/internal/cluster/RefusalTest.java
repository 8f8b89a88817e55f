package dev.gatewaylb.ring.internal.cluster;

import static dev.gatewaylb.ring.internal.cluster.Member.State.ACTIVE;
import static dev.gatewaylb.ring.internal.cluster.Member.State.EJECTED;
import static dev.gatewaylb.ring.internal.cluster.Member.State.SUSPECT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.request.Sent;
import dev.gatewaylb.testing.Client;
import java.io.IOException;
import java.net.ConnectException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A refusal is confirmed for a second, while the session's request waits. */
class RefusalTest {

    static final List<String> ALL = List.of("a", "b", "c", "d");

    final Bench bench = Bench.byDefault(Sticky.MEMORY, "a", "b", "c", "d");
    final String key = bench.keyOn("a");
    final long start = bench.clock.millis();

    /** A request of the session on a, which refuses it for so long. Returns its last decision. */
    Decision requestWhileRefusedFor(long millis) {
        bench.request(key);
        bench.replies.put("a", Outcome.REFUSED);
        Visit visit = bench.visit(key).pausing(() -> {
            if (waited() + 100 >= millis) {
                bench.replies.remove("a");
            }
            bench.pass(0.1);
        });
        Decision decision = visit.next(null).join();
        while (decision.member() == bench.member("a") && waited() < millis) {
            if (!visit.failed(new ConnectException(), Sent.NOTHING)) {
                return Decision.UNAVAILABLE;
            }
            decision = visit.next(null).join();
        }
        visit.ends(Outcome.ANSWERED);
        return decision;
    }

    long waited() {
        return bench.clock.millis() - start;
    }

    @Test
    void aRefusalOfUnderASecondFailsNoRequestAndMovesNothing() {
        assertThat(requestWhileRefusedFor(1000).reason()).isEqualTo(Reason.PINNED);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void aCrashCostsTheFirstRequestASecondAndLaterOnesNothing() {
        String other = Client.keys("other", 50).stream()
                .filter(each -> bench.request(each).member() == bench.member("a"))
                .findFirst()
                .orElseThrow();

        assertThat(requestWhileRefusedFor(60_000).reason()).isEqualTo(Reason.REFUSED);
        assertThat(bench.request(other).reason()).isEqualTo(Reason.EJECTED);
        assertThat(waited()).isBetween(1000L, 1300L);
    }

    @Test
    void aCrashIsConfirmedInAServiceThatIgnoresProbesAndWithoutProbes() {
        ALL.forEach(id -> bench.replies.put(id, null));
        assertThat(requestWhileRefusedFor(60_000).reason()).isEqualTo(Reason.REFUSED);

        RefusalTest unprobed = new RefusalTest();
        unprobed.bench.set("ejection.probe: off");
        assertThat(unprobed.requestWhileRefusedFor(60_000).reason()).isEqualTo(Reason.REFUSED);
        assertThat(unprobed.bench.probed).isEmpty();
    }

    @Test
    void withEjectionOffEachSessionWaitsItsOwnSecond() {
        bench.set("ejection.failures: off");

        assertThat(requestWhileRefusedFor(60_000).reason()).isEqualTo(Reason.REFUSED);
        assertThat(waited()).isEqualTo(1000);
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        assertThat(bench.probed).isEmpty();
    }

    @Test
    void aNewSessionDoesNotWaitAndAvoidsASuspect() {
        Visit visit = bench.visit(key);
        visit.next(null).join();
        visit.refused();

        assertThat(visit.next(null).join().member().id()).isNotEqualTo("a");
        assertThat(waited()).isZero();
        assertThat(bench.state("a")).isEqualTo(SUSPECT);
        assertThat(bench.requests(Client.keys("new", 50))).doesNotContainValue("a");
    }

    @Test
    void aGatewayThatEveryoneRefusesLosesNobodyAndItsRequestsEnd() {
        Stream.of("b", "c", "d").forEach(id -> bench.replies.put(id, Outcome.REFUSED));

        assertThat(requestWhileRefusedFor(60_000)).isEqualTo(Decision.UNAVAILABLE);
        assertThat(waited()).isBetween(1000L, 1300L);
        bench.pass(60);
        bench.replies.remove("b");
        bench.pass(0.7);
        bench.replies.clear();
        for (int i = 0; i < 12; i++) {
            assertThat(ALL).map(bench::state).doesNotContain(EJECTED);
            bench.pass(0.1);
        }
        assertThat(ALL).map(bench::state).containsOnly(ACTIVE);
    }

    @Test
    void confirmedLossMovesSessionsWhateverShareItHits() {
        Stream.of("b", "c").forEach(id -> bench.replies.put(id, Outcome.REFUSED));

        assertThat(requestWhileRefusedFor(60_000).member().id()).isEqualTo("d");
        bench.pass(1);
        assertThat(ALL).map(bench::state).containsExactly(EJECTED, EJECTED, EJECTED, ACTIVE);
    }

    @Test
    void theGatewaysOwnFaultsBlameNobody() {
        bench.on("a");
        ALL.forEach(id -> bench.replies.put(id, Outcome.OWN_FAULT));
        for (int i = 0; i < 60; i++) {
            Visit visit = bench.on("b");
            assertThat(visit.failed(new IOException("socket(..) failed: Too many open files"), Sent.NOTHING))
                    .isFalse();
            visit.end();
            // Connections that are open already go on working.
            bench.answer("c");
            bench.pass(0.5);
        }
        assertThat(ALL).map(bench::state).containsExactly(SUSPECT, ACTIVE, ACTIVE, ACTIVE);
    }

    @Test
    void aConnectThatTimesOutIsTriedAgainForThreeSeconds() {
        bench.request(key);
        bench.replies.put("a", null);
        Visit visit = bench.visit(key);
        do {
            assertThat(visit.next(null).join().reason()).isEqualTo(Reason.PINNED);
            bench.pass(1);
        } while (visit.failed(new ConnectException("Connection timed out"), Sent.NOTHING));

        assertThat(waited()).isEqualTo(3200);
        assertThat(bench.state("a")).isEqualTo(SUSPECT);
    }

    @Test
    void aClientsCallHasOneTryAndSoWaitsForTheVerdict() {
        bench.request(key);
        bench.replies.put("a", Outcome.REFUSED);
        bench.refuse("a");

        Visit call = Visit.of(bench.route, key, null, null).pausing(() -> bench.pass(0.1));

        assertThat(call.next(null).join().reason()).isEqualTo(Reason.EJECTED);
    }

    @Test
    void withoutPinsAKeyGoesOnAtOnceUnlessRetriesStay() {
        for (String onRetry : List.of("next", "stay")) {
            Bench none = new Bench(
                    Bench.spec(Sticky.NONE, 0, true).with(Map.of("on-retry", onRetry), ""), ServiceSettings.DEFAULT);
            none.list("a", "b");
            none.replies.put("a", Outcome.REFUSED);
            Visit visit = none.visit(none.keyOn("a"));
            visit.next(null).join();
            visit.refused();

            assertThat(visit.next(null).join().member().id()).isEqualTo(onRetry.equals("stay") ? "a" : "b");
        }
    }

    @Test
    void theTimeBetweenTwoRefusalsIsNoSecondOfRefusals() {
        bench.replies.put("a", null);
        bench.refuse("a");
        bench.refuse("a");
        bench.pass(3);
        bench.refuse("a");

        assertThat(bench.state("a")).isEqualTo(SUSPECT);
    }

    @Test
    void aClientsRetryGoesOnAtOnceWhereNothingCanConfirmARefusal() {
        for (String setting : List.of("ejection.failures: off", "ejection.probe: off")) {
            RefusalTest test = new RefusalTest();
            test.bench.set(setting);
            test.bench.request(key);
            Visit call = Visit.of(test.bench.route, key, null, null);
            call.next(null).join();
            call.refused();

            assertThat(call.next(null).join().reason()).isEqualTo(Reason.REFUSED);
        }
    }

    @Test
    void aWebSocketsConnectionDisprovesRefusals() {
        bench.crash("a");
        bench.on("a").ends(Outcome.CONNECTED);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }

    @Test
    void aForwarderThatClosesEachNewConnectionRefusesToo() {
        bench.replies.put("a", Outcome.RESET);
        for (int i = 0; i < 4; i++) {
            bench.on("a").ends(Outcome.RESET);
        }
        assertThat(bench.state("a")).isEqualTo(ACTIVE);
        bench.on("a").ends(Outcome.RESET);
        assertThat(bench.state("a")).isEqualTo(SUSPECT);

        bench.pass(3);
        assertThat(bench.state("a")).isEqualTo(EJECTED);
    }

    @Test
    void aServerThatShutsDownInOrderFinishesItsRequests() {
        Visit finishing = bench.on("a");
        bench.crash("a");
        bench.pass(25);
        assertThat(finishing.interrupted()).isFalse();

        bench.pass(6);
        assertThat(finishing.interrupted()).isTrue();
    }

    @Test
    void aNewAddressUnderTheSameIdentityStartsClean() {
        Visit earlier = bench.on("a");
        bench.crash("a");
        bench.update(List.of(new Bench.Node("a", "elsewhere:80", 1, false), Bench.Node.of("b")));
        earlier.ends(Outcome.REFUSED);

        assertThat(bench.state("a")).isEqualTo(ACTIVE);
    }
}
