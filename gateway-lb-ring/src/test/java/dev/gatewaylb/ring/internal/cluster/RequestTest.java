package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.affinity.Cookies;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What a request leaves behind in pins and counts. */
class RequestTest {

    private Bench bench = Bench.of(Sticky.MEMORY, "a", "b", "c");

    @Test
    void aMovedSessionIsCountedOnce() {
        String key = bench.keyOn("a");
        bench.request(key);
        bench.list("b", "c");

        bench.request(key);
        bench.request(key);

        assertThat(bench.route.moves(Reason.GONE)).isEqualTo(1);
    }

    @Test
    void oneOffKeysDoNotPassForSessionsAtTheCeiling() {
        RouteConfig small = Bench.spec("r", Sticky.MEMORY, Duration.ofMinutes(30), 100, 0, true);
        Bench full = new Bench(small, ServiceSettings.DEFAULT);
        full.list("a");
        full.request("session");
        full.request("session");

        for (int i = 0; i < 1000; i++) {
            full.request("once-" + i);
        }

        assertThat(full.request("session").reason()).isEqualTo(Reason.PINNED);
    }

    @Test
    void aRetryWithNobodyLeftToTryStartsOver() {
        bench.list("a");
        Visit visit = bench.visit("key");
        visit.next(null).join();

        assertThat(visit.next(null).join().member()).isSameAs(bench.member("a"));
        assertThat(bench.member("a").inFlight()).isEqualTo(1);
    }

    @Test
    void anOpenStreamKeepsItsPinAndAClosedOneLetsItGo() {
        Visit visit = bench.visit("key");
        visit.next(null).join();
        visit.stream();

        passMinutes(90);
        assertThat(pinOf("key")).isNotNull();

        visit.end();
        passMinutes(40);
        assertThat(pinOf("key")).isNull();
    }

    @Test
    void aStreamKeepsTheIdThatItsResponseIssued() {
        bench = Bench.learning(0, "a", "b", "c");
        Visit visit = bench.visit(null);
        String instance = visit.next(null).join().member().id();
        visit.stream(Visit.ID, "issued");

        passMinutes(90);

        assertThat(pinOf("issued").instance()).isEqualTo(instance);
    }

    @Test
    void aMadeUpIdIsNotPinnedAndTheKeyDecides() {
        bench = Bench.learning(0, "a", "b", "c");
        String key = bench.keyOn("b");

        Decision decision =
                Visit.of(bench.route, key, "made-up", null).next(null).join();

        assertThat(decision.member().id()).isEqualTo("b");
        assertThat(pinOf(key).instance()).isEqualTo("b");
        assertThat(pinOf("made-up")).isNull();
    }

    @Test
    void explainingListsNoMoreStandInsThanAskedFor() {
        assertThat(bench.visit("key").explain(null, 1).join().next()).hasSize(1);
    }

    @Test
    void listenersHearOfAChangedListAndNotOfARepeatedOne() {
        AtomicInteger heard = new AtomicInteger();
        bench.rings.onChange(heard::incrementAndGet);

        bench.list("a", "b");
        bench.list("b", "a");

        assertThat(heard).hasValue(1);
    }

    @Test
    void listenersHearOfANewAddressUnderAnOldName() {
        bench.list("a");
        AtomicInteger heard = new AtomicInteger();
        bench.rings.onChange(heard::incrementAndGet);

        bench.update(List.of(new Bench.Node("a", "elsewhere:80", 1, false)));

        assertThat(heard).hasValue(1);
    }

    @Test
    void theEndOfAStreamIsAUseOfItsCookie() {
        Bench cookies = Bench.of(Sticky.COOKIE, "a");
        Visit visit = cookies.on("a");
        visit.stream();
        cookies.clock.advance(Duration.ofHours(2));

        visit.end();

        assertThat(cookies.member("a").lastCookie()).isEqualTo(cookies.clock.millis());
        assertThat(Cookies.keptAlive(cookies.route, visit.pin())).isTrue();
    }

    @Test
    void anIdThatTheBackendReplacesOrDeletesIsForgotten() {
        bench = Bench.learning(0, "a");
        respond(null, "first");
        respond("first", "second");
        bench.clock.advance(Duration.ofMinutes(1));
        bench.rings.maintain();
        assertThat(pinOf("first")).isNull();
        assertThat(pinOf("second").instance()).isEqualTo("a");

        respond("second", "");
        assertThat(pinOf("second")).isNull();
    }

    @Test
    void aRequestThatLearnsAnIdLeavesNoLoadOnEitherKey() {
        Bench bounded = Bench.learning(1.25, "a");
        Visit visit = bounded.visit("key");
        visit.next(null).join();

        visit.stream(Visit.ID, "issued");
        visit.end();

        assertThat(bounded.route.addKeyLoad("key", 0)).isZero();
        assertThat(bounded.route.addKeyLoad("issued", 0)).isZero();
    }

    @Test
    void aRequestIsAUseOfItsCookie() {
        Bench cookies = Bench.of(Sticky.COOKIE, "a");
        Pin unstreamed = new Pin("a", 1, 1);

        Visit.of(cookies.route, null, null, unstreamed).next(null).join();

        assertThat(cookies.member("a").lastCookie()).isEqualTo(cookies.clock.millis());
        assertThat(Cookies.keptAlive(cookies.route, unstreamed)).isFalse();
    }

    @Test
    void aStreamThatIsReportedAfterItsEndKeepsNothingAlive() {
        Visit visit = bench.visit("key");
        visit.next(null).join();
        visit.end();

        visit.stream();
        passMinutes(40);

        assertThat(pinOf("key")).isNull();
    }

    private void respond(String sent, String issued) {
        Visit visit = Visit.of(bench.route, null, sent, null);
        visit.next(null).join();
        visit.stream(Visit.ID, issued);
        visit.end();
    }

    private void passMinutes(int minutes) {
        for (int i = 0; i < minutes; i++) {
            bench.clock.advance(Duration.ofMinutes(1));
            bench.rings.tendStreams();
        }
    }

    private Pin pinOf(String key) {
        return bench.route.group().store().cached(Digest.of(key));
    }
}
