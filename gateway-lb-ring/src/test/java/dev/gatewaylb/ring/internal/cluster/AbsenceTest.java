package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What becomes of a pin whose instance this gateway's list lacks, with default settings. */
class AbsenceTest {

    final Bench bench = Bench.byDefault(Sticky.COOKIE, "a", "b");
    final long start = bench.clock.millis();

    /** One that another gateway makes a second from now. */
    Pin pinTo(String id) {
        return DecisionTest.pinTo(id, bench);
    }

    Reason reasonFor(Pin pin) {
        Visit visit = Visit.of(bench.route, null, null, pin).inAGateway().pausing(() -> bench.pass(0.1));
        Reason reason = visit.next(null).join().reason();
        visit.ends(Outcome.ANSWERED);
        return reason;
    }

    void after(Duration time, String... list) {
        bench.clock.advance(time);
        bench.list(list);
    }

    void followAddresses() {
        bench.service.onUnknownInstance((pin, ttl) -> {
            bench.service.adopt(
                    Bench.Node.of(pin.instance()), pin, ttl, false ? Service.Witness.REGISTRY : Service.Witness.PIN);
            return CompletableFuture.completedFuture(null);
        });
    }

    @Test
    void itKeepsItsSessionsForNinetySecondsAndGetsNoNewOnes() {
        Pin pin = pinTo("a");
        bench.list("b");
        bench.pass(89.9);
        assertThat(reasonFor(pin)).isEqualTo(Reason.PINNED);
        assertThat(bench.requests(Client.keys("new", 30))).doesNotContainValue("a");

        bench.pass(0.1);
        assertThat(reasonFor(pin)).isEqualTo(Reason.GONE);
    }

    @Test
    void aJoinDelayAppliesToANewInstanceAndNotToOneThatLingered() {
        bench.set("join-delay: 30s");
        bench.list("b");
        bench.list("a", "b", "new");
        bench.pass(29.9);
        assertThat(bench.requests(Client.keys("early", 30)).values()).containsOnly("a", "b");

        bench.pass(0.1);
        assertThat(bench.requests(Client.keys("late", 30))).containsValue("new");
    }

    @Test
    void itsRecordSurvivesTheAbsence() {
        bench.set("linger: 0s");
        Member member = bench.member("a");
        Visit open = bench.on("a");
        bench.list("b");
        assertThat(bench.service.members().present(bench.clock.millis())).contains(member);

        bench.list("a", "b");
        assertThat(bench.member("a")).isSameAs(member);
        assertThat(member.inFlight()).isOne();
        open.end();
        bench.list("b");
        assertThat(bench.service.members().all()).doesNotContain(member);
    }

    @Test
    void anOperatorsDeadlineOutlastsTheLingerAndCanCutItShort() {
        Pin pin = pinTo("a");
        bench.member("a").drain(new Drain(start, start + 600_000));
        bench.list("b");
        after(Duration.ofMinutes(8), "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.PINNED);

        bench.member("a").drain(new Drain(bench.clock.millis(), bench.clock.millis() + 1));
        bench.clock.advance(Duration.ofMillis(1));
        assertThat(reasonFor(pin)).isEqualTo(Reason.GONE);
    }

    @Test
    void anInstanceThatIsLostDoesNotLinger() {
        Pin pin = pinTo("a");
        bench.crash("a");
        bench.list("b");
        bench.replies.clear();
        bench.pass(5);

        assertThat(reasonFor(pin)).isEqualTo(Reason.GONE);
    }

    @Test
    void whatAnswersAfterASilenceMayBeAStrangerUntilAListHasIt() {
        Pin pin = pinTo("a");
        bench.list("b");
        bench.pass(2);
        bench.replies.put("a", Outcome.UNSENT);
        bench.pass(4);
        bench.replies.clear();
        bench.pass(2);
        assertThat(reasonFor(pin)).isEqualTo(Reason.LAGGING);

        bench.list("a", "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.PINNED);
    }

    @Test
    void aRouteThatRejectsWaitsOutTheLingerOfAnInstanceThatHasStopped() {
        Bench strict = new Bench(Bench.spec(Sticky.MEMORY, 0, false), ServiceSettings.DEFAULT);
        strict.list("a", "b");
        String key = strict.keyOn("a");
        strict.request(key);
        strict.crash("a");
        strict.list("b");
        strict.pass(89.9);
        assertThat(strict.request(key).reason()).isEqualTo(Reason.UNAVAILABLE);

        strict.pass(0.1);
        assertThat(strict.request(key).reason()).isEqualTo(Reason.GONE);
    }

    @Test
    void aYoungPinToAnUnknownInstanceGetsNoStandInUntilAListIsFiveMinutesNewer() {
        List<String> lookedFor = new ArrayList<>();
        bench.service.onUnknownInstance((pin, ttl) -> {
            lookedFor.add(pin.instance());
            return CompletableFuture.completedFuture(null);
        });
        Pin pin = pinTo("new");
        after(Duration.ofSeconds(299), "a", "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.LAGGING);
        bench.clock.advance(Duration.ofMinutes(10));
        assertThat(reasonFor(pin)).as("the registry has not spoken since").isEqualTo(Reason.LAGGING);

        bench.list("a", "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.GONE);
        assertThat(lookedFor).as("once for each request").hasSize(3);
    }

    @Test
    void aPinsAddressIsFollowedUntilAListShouldHaveHadIt() {
        followAddresses();
        Pin pin = pinTo("new");
        assertThat(reasonFor(pin)).isEqualTo(Reason.PINNED);
        assertThat(bench.requests(Client.keys("key", 30))).doesNotContainValue("new");
        after(Duration.ofSeconds(299), "a", "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.PINNED);

        after(Duration.ofSeconds(1), "a", "b");
        assertThat(reasonFor(pin)).isEqualTo(Reason.GONE);
    }

    @Test
    void anAddressFromBeforeTheGatewaysStartIsOnlyProbed() {
        followAddresses();
        long old = start - 3_600_000;
        bench.replies.put("stopped", Outcome.REFUSED);

        assertThat(reasonFor(new Pin("answers", old, start - 1000))).isEqualTo(Reason.LAGGING);
        assertThat(reasonFor(new Pin("stopped", old, start - 1000))).isEqualTo(Reason.GONE);
        assertThat(reasonFor(new Pin("idle", old, start - 600_000))).isEqualTo(Reason.GONE);
        after(Duration.ofSeconds(90), "a", "b");
        assertThat(reasonFor(new Pin("answers", old, start - 1000))).isEqualTo(Reason.GONE);
    }

    @Test
    void onlySoManyRecordsOfGoneInstancesAreKept() {
        bench.set("linger: 0s, virtual-nodes: 1");
        for (int round = 0; round < 6; round++) {
            after(Duration.ofSeconds(1), Client.keys("round" + round, 1000).toArray(String[]::new));
        }
        Identities identities = bench.service.identities();

        assertThat(identities.find("a")).isNull();
        assertThat(identities.find(Identities.tokenOf("a"))).isNull();
        assertThat(Client.keys("round2", 1000)).map(identities::find).doesNotContainNull();
    }
}
