package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Bench.Node;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DecisionTest {

    static Map<String, Long> counts(int requests, Supplier<Decision> request) {
        return Stream.generate(request)
                .limit(requests)
                .collect(Collectors.groupingBy(decision -> decision.member().id(), Collectors.counting()));
    }

    @Test
    void aHotKeyTakesAtMostFifteenPercentOfOneInstanceAndDisplacesAlmostNobody() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 1.25, true), ServiceSettings.DEFAULT);
        bench.list(Client.keys("node", 10).toArray(String[]::new));
        Random random = new Random(3);
        List<Visit> open = new ArrayList<>();
        Map<String, Integer> served = new HashMap<>();
        int others = 0;
        int displaced = 0;
        for (int i = 0; i < 40_000; i++) {
            if (open.size() == 64) {
                open.remove(random.nextInt(64)).end();
            }
            boolean hot = random.nextBoolean();
            Visit visit = bench.visit(hot ? "hot" : "user-" + random.nextInt(100_000));
            Decision decision = visit.next(null).join();
            open.add(visit);
            served.merge(decision.member().id(), 1, Integer::sum);
            others += hot ? 0 : 1;
            displaced += !hot && decision.reason() == Reason.SPILLED ? 1 : 0;
        }
        assertThat(Collections.max(served.values())).isLessThanOrEqualTo(40_000 * 15 / 100);
        assertThat(displaced).isLessThanOrEqualTo(others * 2 / 100);
    }

    @Test
    void theLoadBoundFollowsWeightsAndBeginsAtEight() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 1.25, true), ServiceSettings.DEFAULT);
        bench.update(List.of(Node.of("small"), Node.of("large").weighing(3)));
        String key = bench.keyOn("small");

        assertThat(counts(8, () -> bench.visit(key).next(null).join())).containsOnlyKeys("small");
        assertThat(counts(1, () -> bench.visit(key).next(null).join())).containsOnlyKeys("large");
        counts(151, () -> bench.visit(key).next(null).join());
        assertThat(bench.member("small").inFlight()).isEqualTo(50);
    }

    @Test
    void requestsWithoutAKeyFollowWeightsAndWarmUp() {
        Bench bench = new Bench(
                Bench.spec(Sticky.MEMORY, 0, true),
                new ServiceSettings(
                        ServiceSettings.Algorithm.RING,
                        0,
                        1024,
                        Duration.ofSeconds(5),
                        Duration.ZERO,
                        Duration.ZERO,
                        Duration.ofSeconds(100),
                        Duration.ZERO,
                        Duration.ZERO,
                        Ejection.DEFAULT,
                        Split.OFF));
        bench.list("a");
        bench.list("a", "b");
        bench.clock.advance(Duration.ofSeconds(25));
        assertThat(bench.state("b")).isEqualTo(Member.State.WARMING);
        assertThat(counts(2000, () -> bench.request(null)).get("b")).isBetween(340L, 460L);

        bench.clock.advance(Duration.ofSeconds(75));
        assertThat(counts(2000, () -> bench.request(null)).get("b")).isEqualTo(1000);

        bench.update(List.of(Node.of("a"), Node.of("b").weighing(3)));
        assertThat(counts(2000, () -> bench.request(null)).get("b")).isBetween(1420L, 1580L);
    }

    @Test
    void aPinnedInstanceThatIsFilteredOutIsPassedOverAndKeepsItsPin() {
        Bench bench = Bench.of(Sticky.MEMORY, "a", "b");
        String key = bench.keyOn("a");
        bench.request(key);

        Visit visit = bench.visit(key);
        assertThat(visit.next(Set.of("b")).join()).isSameAs(bench.member("b").because(Reason.FILTERED));
        visit.answered().join();

        assertThat(bench.request(key)).isSameAs(bench.member("a").because(Reason.PINNED));
        assertThat(bench.visit(key).next(Set.of()).join().reason()).isEqualTo(Reason.NO_INSTANCE);
    }

    @Test
    void underRejectAKeyHasOneOwnerUntilThatLeavesTheRegistry() {
        for (Sticky sticky : List.of(Sticky.NONE, Sticky.MEMORY)) {
            Bench bench = new Bench(Bench.spec(sticky, 0, false), ServiceSettings.DEFAULT);
            bench.list("a", "b");
            String key = bench.keyOn("a");
            Visit visit = bench.visit(key);
            Member owner = visit.next(null).join().member();
            assertThat(visit.next(null).join().member()).as("a retry").isSameAs(owner);
            visit.end();

            bench.set("linger: 0s");
            bench.crash("a");
            assertThat(bench.request(key).reason()).isEqualTo(Reason.UNAVAILABLE);
            bench.list("b");
            assertThat(bench.request(key).member().id()).isEqualTo("b");
        }
    }

    @Test
    void anEjectionMovesOnlyThePinsThatAreOlderThanTheLastFailure() {
        Bench bench = Bench.of(Sticky.COOKIE, "a", "b");
        Pin older = pinTo("a", bench);
        bench.crash("a");
        Pin newer = pinTo("a", bench);

        assertThat(reasonFor(older, bench)).isEqualTo(Reason.EJECTED);
        assertThat(reasonFor(newer, bench)).isEqualTo(Reason.PINNED);

        bench.refuse("a");
        assertThat(reasonFor(newer, bench)).isEqualTo(Reason.EJECTED);
    }

    @Test
    void aSessionThatBeganOnAnEjectedInstanceAsTheLastResortStaysThere() {
        Bench bench = Bench.of(Sticky.MEMORY, "a", "b");
        bench.crash("a");
        bench.clock.advance(Duration.ofSeconds(1));
        Visit first = bench.visit("key");
        first.next(null).join();
        first.refused();
        assertThat(first.next(null).join().member().id()).isEqualTo("a");
        first.answered().join();

        assertThat(bench.request("key").reason()).isEqualTo(Reason.PINNED);
    }

    @Test
    void aPinThatIsNewerThanTheEndOfALingerWaitsForTheList() {
        Bench bench =
                new Bench(Bench.spec(Sticky.COOKIE, 0, true), Bench.settings(Duration.ZERO, Duration.ofMinutes(5)));
        bench.list("a", "b");
        Pin older = pinTo("a", bench);
        bench.list("b");
        bench.member("a").vacate();
        Pin newer = pinTo("a", bench);

        assertThat(reasonFor(older, bench)).isEqualTo(Reason.GONE);
        assertThat(reasonFor(newer, bench)).isEqualTo(Reason.LAGGING);

        bench.service.onUnknownInstance((unknown, ttl) -> {
            bench.list("a", "b");
            return CompletableFuture.completedFuture(null);
        });
        assertThat(reasonFor(newer, bench)).isEqualTo(Reason.PINNED);
    }

    /** A pin that another gateway makes a second from now. */
    static Pin pinTo(String id, Bench bench) {
        bench.clock.advance(Duration.ofSeconds(1));
        return new Pin(id, bench.clock.millis(), bench.clock.millis());
    }

    static Reason reasonFor(Pin pin, Bench bench) {
        return Visit.of(bench.route, null, null, pin).next(null).join().reason();
    }

    @Test
    void parallelRequestsOfACookieAgreeThroughTwoLosses() {
        Bench bench = Bench.of(Sticky.COOKIE, "left", "a", "b", "c", "d", "e");
        Pin pin = new Pin("left", bench.clock.millis(), bench.clock.millis());
        bench.list("a", "b", "c", "d", "e");
        Member dead = Visit.of(bench.route, null, null, pin).next(null).join().member();

        assertThat(counts(4, () -> {
                    bench.clock.advance(Duration.ofMillis(1));
                    Visit visit = Visit.of(bench.route, null, null, pin);
                    Decision decision = visit.next(null).join();
                    if (!decision.member().equals(dead)) {
                        return decision;
                    }
                    visit.refused();
                    return visit.next(null).join();
                }))
                .hasSize(1);
    }

    @Test
    void anInstanceThatIsNotCheckedYetServesItsPinsAndNoNewSessions() {
        Bench bench = Bench.of(Sticky.COOKIE, "a", "joiner");
        bench.service.expectHealthChecks();
        Pin pin = new Pin("joiner", bench.clock.millis(), bench.clock.millis());
        Supplier<Reason> pinned = () ->
                Visit.of(bench.route, null, null, pin).next(Set.of("a")).join().reason();

        assertThat(pinned.get()).isEqualTo(Reason.PINNED);
        assertThat(counts(10, () -> bench.visit(null).next(Set.of("a")).join())).containsOnlyKeys("a");
        bench.member("joiner").healthChecked(true);
        assertThat(pinned.get()).isEqualTo(Reason.FILTERED);
        bench.member("joiner").healthChecked(false);
        assertThat(pinned.get()).isEqualTo(Reason.EJECTED);
    }

    @Test
    void explainingPinsNothingAndForetellsEachFailover() {
        Bench bench = Bench.of(Sticky.MEMORY, "a", "b", "c", "d");
        Visit.Explanation explanation = bench.visit("key").explain(null, 10).join();
        assertThat(explanation.decision().reason()).isEqualTo(Reason.NEW);
        assertThat(bench.route.group().store().size()).isZero();
        assertThat(bench.route.decisions(Reason.NEW)).isZero();

        Visit visit = bench.visit("key");
        assertThat(visit.next(null).join()).isSameAs(explanation.decision());
        assertThat(explanation.next()).hasSize(3);
        for (Member standIn : explanation.next()) {
            visit.refused();
            assertThat(visit.next(null).join().member()).isSameAs(standIn);
        }
    }

    @Test
    void aRequestThatEndsBeforeItsDecisionIsNeverCounted() {
        Bench bench = Bench.of(Sticky.MEMORY, "a");
        Visit visit = bench.visit("key");
        visit.end();
        visit.next(null).join();
        visit.end();
        assertThat(bench.service.members().inFlight()).isZero();
    }

    @Test
    void reachingMaxPinsIsLoggedOnceAMinute() {
        RouteConfig small = Bench.spec("shop", Sticky.MEMORY, Duration.ofHours(1), 10, 0, true);
        Bench bench = new Bench(small, ServiceSettings.DEFAULT);
        bench.list("a");
        try (Output log = new Output()) {
            for (String round : Client.keys("round", 4)) {
                Client.keys(round, 10).forEach(bench::request);
                bench.rings.maintain();
                bench.clock.advance(Duration.ofSeconds(30));
            }
            assertThat(log.linesWith("Group shop of service is at max-pins, 10"))
                    .satisfiesExactly(
                            first -> assertThat(first).contains("dropped 10 pins"),
                            second -> assertThat(second).contains("dropped 20 pins"));
        }
    }

    @Test
    void eachChangeOfMembershipOrStateIsOneLogLine() {
        Bench bench =
                new Bench(Bench.spec(Sticky.MEMORY, 0, true), Bench.settings(Duration.ZERO, Duration.ofSeconds(5)));
        try (Output log = new Output()) {
            bench.list("a", "b", "c");
            bench.list("c", "b", "a");
            bench.crash("a");
            bench.update(List.of(Node.of("a"), Node.of("b").weighing(2)));
            bench.member("b").drain(new Drain(0, Drain.NO_DEADLINE));
            bench.clock.advance(Duration.ofSeconds(5));
            bench.rings.maintain();
            bench.rings.maintain();
            bench.answer("a");
            Client.keys("key", 20).forEach(bench::request);

            assertThat(log.linesWith("cluster.Service").stream()
                            .map(line -> line.replaceFirst(".*cluster.Service\\s*(:|--) ", "")))
                    .containsExactly(
                            "Service service has 3 instances; joined: a, b, c",
                            "Instance a of service is suspect, was active",
                            "Instance a of service is ejected, was suspect",
                            "Service service has 2 instances; left: c; reweighted: b",
                            "Instance c of service is lingering, was active",
                            "Instance b of service is draining, was active",
                            "Instance c of service is gone, was lingering",
                            "Instance a of service is active, was ejected");
        }
        assertThat(bench.service.members().all()).hasSize(2);
    }

    @Test
    void ofTwoEntriesWithOneIdentityEveryGatewayKeepsTheSame() {
        List<Node> twins = List.of(
                new Node("a", "1:80", 1, true), new Node("a", "2:80", 1, false), new Node("a", "3:80", 1, false));
        for (int turn = 0; turn < twins.size(); turn++) {
            List<Node> rotated = new ArrayList<>(twins);
            Collections.rotate(rotated, turn);
            Bench bench = Bench.of(Sticky.NONE);
            bench.update(rotated);
            assertThat(bench.member("a").instance().address()).isEqualTo("2:80");
        }
    }

    @Test
    void aFailedHealthCheckGivesNoKeyASecondOwnerUnderReject() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 0, false), ServiceSettings.DEFAULT);
        bench.list("a", "b");
        String key = bench.keyOn("a");

        bench.member("a").healthChecked(false);

        assertThat(bench.visit(key).next(Set.of("b")).join().reason()).isEqualTo(Reason.UNAVAILABLE);
    }

    @Test
    void underRejectADrainingInstanceOwnsNewKeysOnlyIfAllAreDraining() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 0, false), ServiceSettings.DEFAULT);
        bench.list("a", "b");
        String key = bench.keyOn("a");

        bench.member("a").drain(new Drain(0, Drain.NO_DEADLINE));
        assertThat(bench.request(key).member().id()).isEqualTo("b");

        bench.member("b").drain(new Drain(0, Drain.NO_DEADLINE));
        assertThat(bench.request(key).member().id()).isEqualTo("a");
    }

    @Test
    void withoutPinsEachAttemptSaysWhyItWasMade() {
        Bench bench = Bench.of(Sticky.NONE, "a", "b", "c");
        Visit visit = bench.visit("key");

        assertThat(visit.next(null).join().reason()).isEqualTo(Reason.RING);
        visit.refused();
        assertThat(visit.next(null).join().reason()).isEqualTo(Reason.REFUSED);
        assertThat(visit.next(null).join().reason()).isEqualTo(Reason.RETRY);
        assertThat(bench.request(null).reason()).isEqualTo(Reason.SPREAD);
    }

    @Test
    void explainingTakesNoTurnFromRequestsWithoutAKey() {
        Bench bench = Bench.of(Sticky.MEMORY, "a", "b");
        Member first = bench.request(null).member();

        bench.visit(null).explain(null, 0).join();

        assertThat(bench.request(null).member()).isNotSameAs(first);
    }

    @Test
    void theLoadBoundLeavesOutTheWeightOfThoseThatDrain() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 1.25, true), ServiceSettings.DEFAULT);
        bench.update(List.of(Node.of("a"), Node.of("b"), Node.of("c").drain(true)));
        String key = bench.keyOn("a");

        assertThat(counts(160, () -> bench.visit(key).next(null).join())).isEqualTo(Map.of("a", 100L, "b", 60L));
    }

    @Test
    void cookiesWithoutAKeySpreadWhenTheirInstanceIsLost() {
        Bench bench = Bench.of(Sticky.COOKIE, "a", "b", "c");
        bench.clock.advance(Duration.ofMinutes(1));
        bench.list("b", "c");
        AtomicLong created = new AtomicLong(bench.clock.millis() - 1000);

        Map<String, Long> standIns = counts(200, () -> {
            Pin carried = new Pin("a", created.decrementAndGet(), bench.clock.millis());
            return Visit.of(bench.route, null, null, carried).next(null).join();
        });

        assertThat(standIns).containsOnlyKeys("b", "c");
        assertThat(standIns.values()).allMatch(count -> count > 70);
    }

    @Test
    void aDepartureIsRememberedForAsLongAsItsPinsCouldPassForNew() {
        Bench bench = Bench.of(Sticky.COOKIE, "a", "b");
        Pin carried = new Pin("a", bench.clock.millis(), bench.clock.millis());
        bench.clock.advance(Duration.ofSeconds(1));

        for (int seconds = 0; seconds < 120; seconds += 10) {
            bench.list("b");
            bench.rings.maintain();
            Decision decision =
                    Visit.of(bench.route, null, null, carried).next(null).join();
            assertThat(decision.reason()).as("after %d s", seconds).isEqualTo(Reason.GONE);
            bench.clock.advance(Duration.ofSeconds(10));
        }
    }

    @Test
    void aCookieForAnUnseenInstanceWaitsForOneLookAtTheRegistry() {
        Bench bench = Bench.of(Sticky.COOKIE, "a");
        CompletableFuture<Void> look = new CompletableFuture<>();
        bench.service.onUnknownInstance((unknown, ttl) -> look);
        Pin carried = new Pin("new", bench.clock.millis(), bench.clock.millis());

        CompletableFuture<Decision> decision =
                Visit.of(bench.route, null, null, carried).next(null);
        assertThat(decision).isNotDone();
        bench.list("a", "new");
        look.complete(null);

        assertThat(decision.join().member().id()).isEqualTo("new");
    }
}
