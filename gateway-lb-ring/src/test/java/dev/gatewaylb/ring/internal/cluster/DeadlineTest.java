package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeadlineTest {

    static final List<String> KEYS = Client.keys("user", 2_000);

    final Bench bench = Bench.of(Sticky.MEMORY, "v1-a");

    @BeforeEach
    void beginSessions() {
        bench.requests(KEYS);
        bench.list("v1-a", "v2-b", "v2-c");
    }

    void drain(String id, Duration within) {
        long now = bench.clock.millis();
        bench.member(id).drain(new Drain(now, within == null ? Drain.NO_DEADLINE : now + within.toMillis()));
    }

    double percentLeftAfter(Duration time) {
        bench.clock.advance(time);
        return SplitTest.percent(bench.requests(KEYS).values(), "v1-a");
    }

    @ParameterizedTest
    @ValueSource(strings = {"deadline", "endpoint", "registry", "linger", "split"})
    void sessionsMoveOnceAndEvenlyOverTheLastTenth(String cause) {
        bench.set(cause.equals("deadline") ? "drain-timeout: 1s" : "drain-timeout: 100s, linger: 1h");
        switch (cause) {
            case "deadline" -> drain("v1-a", Duration.ofSeconds(100));
            case "endpoint" -> drain("v1-a", null);
            case "registry" -> bench.update(List.of(Bench.Node.of("v1-a").drain(true), Bench.Node.of("v2-b")));
            case "linger" -> bench.list("v2-b");
            default -> bench.set("drain-timeout: 100s, split.shares.v2: 100");
        }

        assertThat(percentLeftAfter(Duration.ofSeconds(90))).isEqualTo(100);
        for (int left = 80; left > 0; left -= 20) {
            assertThat(percentLeftAfter(Duration.ofSeconds(2))).isCloseTo(left, within(4.0));
        }
        assertThat(percentLeftAfter(Duration.ofSeconds(2))).isZero();
        assertThat(bench.route.moves(Reason.DRAINED)).isEqualTo(KEYS.size());
    }

    @Test
    void withNowhereElseToGoSessionsStayUntilThereIs() {
        List.of("v1-a", "v2-b", "v2-c").forEach(id -> drain(id, Duration.ofSeconds(100)));

        assertThat(percentLeftAfter(Duration.ofSeconds(95))).isEqualTo(100);
        assertThat(percentLeftAfter(Duration.ofSeconds(95))).isEqualTo(100);
        assertThat(Decider.evicts(bench.service.members(), bench.member("v1-a"), "stream", null, bench.clock.millis()))
                .isFalse();
        assertThat(bench.request("new").member()).isNotNull();

        drain("v2-b", null);
        assertThat(bench.requests(KEYS).values()).containsOnly("v2-b");
        assertThat(bench.requests(Client.keys("new", 20)).values()).containsOnly("v2-b");
    }

    Visit stream(String key, Set<String> eligible) {
        Visit visit = bench.visit(key);
        assertThat(visit.next(eligible).join().member().id()).isEqualTo("v1-a");
        visit.stream();
        return visit;
    }

    void awaitClosing(Visit stream) {
        await().until(() -> {
            bench.rings.tendStreams();
            return stream.disconnected();
        });
    }

    @Test
    void aStreamThatTheSuppliersWouldSendStraightBackIsClosedOnlyOnceAMinute() {
        Visit confined = stream(KEYS.get(0), Set.of("v1-a"));
        Visit free = stream(KEYS.get(1), Set.of("v1-a", "v2-b"));
        drain("v1-a", Duration.ZERO);

        awaitClosing(free);
        assertThat(confined.disconnected()).isFalse();

        bench.clock.advance(Duration.ofMinutes(1));
        awaitClosing(confined);
    }

    @Test
    void aStreamIsClosedThoughARefreshHasReplacedItsGroup() {
        Visit stream = stream(KEYS.get(0), null);
        bench.install(List.of(Bench.spec(Sticky.COOKIE, 0, true)), ServiceSettings.DEFAULT);
        bench.rings.tendStreams();
        assertThat(stream.disconnected()).isFalse();

        drain("v1-a", Duration.ZERO);

        awaitClosing(stream);
    }

    @Test
    void aSessionWhoseStandInsAllRefuseIsServedWhereItWas() {
        drain("v1-a", Duration.ZERO);
        Visit visit = bench.visit(KEYS.get(0));
        for (int i = 0; i < 2; i++) {
            assertThat(visit.next(null).join().reason()).isEqualTo(Reason.DRAINED);
            visit.refused();
        }

        assertThat(visit.next(null).join()).isSameAs(bench.member("v1-a").because(Reason.PINNED));
    }

    @Test
    void aDrainThatIsLiftedAndMadeAgainHasItsWholeTime() {
        bench.set("drain-timeout: 100s, split.shares.v2: 100");
        bench.clock.advance(Duration.ofSeconds(80));
        bench.set("drain-timeout: 100s");
        bench.set("drain-timeout: 100s, split.shares.v2: 100");

        assertThat(percentLeftAfter(Duration.ofSeconds(80))).isEqualTo(100);
    }
}
