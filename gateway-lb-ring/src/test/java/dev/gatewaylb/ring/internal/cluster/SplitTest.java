package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SplitTest {

    static final List<String> KEYS = Client.keys("user", 10_000);
    static final String[] FLEET = {"v1-a", "v1-b", "v1-c", "v1-d", "v1-e", "v1-f", "v1-g", "v2-a", "v2-b"};

    static Bench bench(Sticky sticky, String split, String... ids) {
        Bench bench = Bench.of(sticky, ids);
        bench.set("split: { " + split + " }");
        return bench;
    }

    static double percent(Collection<String> instances, String version) {
        return 100.0 * instances.stream().filter(id -> id.startsWith(version)).count() / instances.size();
    }

    static String warnings(Bench bench) {
        bench.rings.maintain();
        return bench.rings.warnings().list().toString();
    }

    @ParameterizedTest
    @CsvSource({"ring, 1", "ring, 10", "ring, 50", "ring, 95", "nginx, 10", "nginx, 50"})
    void sharesPlaceNewSessionsWhateverTheNumberOfInstances(String placement, int canary) {
        Bench bench = Bench.of(Sticky.MEMORY);
        bench.set("placement: %s, split.shares: { v1: %d, v2: %d }".formatted(placement, 100 - canary, canary));
        bench.list(FLEET);

        Collection<String> keyless =
                KEYS.stream().map(key -> bench.request(null).member().id()).toList();

        assertThat(percent(bench.requests(KEYS).values(), "v2")).isCloseTo(canary, within(1.5));
        assertThat(percent(keyless, "v2")).isCloseTo(canary, within(2.0));
        assertThat(percent(keyless, "v2-a")).isCloseTo(canary / 2.0, within(2.0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ring", "nginx"})
    void aCanaryKeepsItsKeysWhenTheFleetAroundItGrowsLarge(String placement) {
        Bench bench = Bench.of(Sticky.NONE);
        bench.set("placement: %s, split.shares: { v1: 50, v2: 50 }".formatted(placement));
        bench.list(FLEET);
        Map<String, String> onCanary = bench.requests(KEYS);
        onCanary.values().removeIf(id -> id.startsWith("v1"));

        bench.list(Stream.concat(Stream.of(FLEET), Client.keys("v1-more", 200).stream())
                .toArray(String[]::new));

        Map<String, String> after = bench.requests(KEYS);
        after.values().removeIf(id -> id.startsWith("v1"));
        assertThat(after).isEqualTo(onCanary).containsValues("v2-a", "v2-b");
        Members members = bench.service.members();
        Versions.Version canary = members.versions().of(bench.member("v2-a"));
        assertThat(members.versions().placementOf(canary).pointCount())
                .as("the points that a lookup may pass")
                .isEqualTo(members.placement().pointCount() / members.listed().size() * 2);
    }

    @Test
    void anInstanceWhoseLabelChangesTakesItsNewVersionsSessions() {
        record Labelled(String id, String address, double weight, boolean draining, String version)
                implements Instance {
            @Override
            public String label(String name) {
                return version;
            }
        }
        Function<String, List<Labelled>> canaryIs = canary -> Stream.of("a", "b")
                .map(id -> new Labelled(id, id + ":80", 1, false, id.equals(canary) ? "v2" : "v1"))
                .toList();
        Bench bench = bench(Sticky.NONE, "shares: { v2: 100 }");
        for (String canary : List.of("a", "b", "a")) {
            bench.update(canaryIs.apply(canary));

            assertThat(bench.requests(KEYS.subList(0, 100)).values()).containsOnly(canary);
        }
    }

    @Test
    void aKeyHasOneVersionOnGatewaysWithDifferentInstancesAndInEveryRelease() {
        String shares = "shares: { v1: 50, v2: 30, v3: 20 }";
        Bench one = bench(Sticky.NONE, shares, "v1-a", "v2-a", "v3-a");
        Bench two = bench(Sticky.NONE, shares, "v3-x", "v3-y", "v2-x", "v1-x", "v1-y");
        Function<Bench, String> versions = bench -> KEYS.stream()
                .map(key -> bench.request(key).member().id().substring(1, 2))
                .collect(Collectors.joining());

        assertThat(versions.apply(one))
                .isEqualTo(versions.apply(two))
                // Computed in Node, from the definition in docs/maintainers.md.
                .startsWith("212321121132311111223131213112321312111111211122112211131111");
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "memory"})
    void raisingAShareMovesNoPinAndOtherKeysOnlyTowardsIt(String sticky) {
        Bench bench = bench(Sticky.parse(sticky), "shares: { v1: 90, v2: 10 }", FLEET);
        Map<String, String> before = bench.requests(KEYS);
        for (int canary : List.of(50, 100)) {
            bench.set("split.shares: { v1: %d, v2: %d }".formatted(100 - canary, canary));
            Map<String, String> after = bench.requests(KEYS);

            for (String key : KEYS) {
                String move = before.get(key) + ' ' + after.get(key);
                assertThat(move).matches(sticky.equals("none") ? "(.*) \\1|v1.* v2.*" : "(.*) \\1");
            }
            assertThat(percent(after.values(), "v2")).isCloseTo(sticky.equals("none") ? canary : 10, within(1.5));
            before = after;
        }
        assertThat(bench.state("v1-a")).isEqualTo(Member.State.DRAINING);
    }

    @Test
    void aSessionFailsOverWithinItsVersionThoughItsKeyNowDrawsAnother() {
        Bench bench = bench(Sticky.MEMORY, "shares: { v2: 100 }", "v1-a", "v2-a");
        List<String> keys = KEYS.subList(0, 100);
        bench.requests(keys);
        bench.set("split.shares: { v1: 99, v2: 1 }");

        bench.list("v1-a", "v2-b");
        assertThat(bench.requests(keys).values()).as("its instance left").containsOnly("v2-b");

        bench.list("v1-a", "v2-b", "v2-c");
        Visit visit = bench.visit(keys.get(0));
        List<String> tried = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            tried.add(visit.next(null).join().member().id());
            bench.crash(tried.get(i));
        }
        assertThat(tried).containsExactly("v2-b", "v2-c", "v1-a");
    }

    @Test
    void aRequestWithoutAKeyFailsOverWithinItsVersionToo() {
        Bench bench = bench(Sticky.NONE, "shares: { v1: 50, v2: 50 }", FLEET);
        bench.set("ejection.failures: off, split.shares: { v1: 50, v2: 50 }");
        for (int i = 0; i < 50; i++) {
            Visit visit = bench.visit(null);
            String version = visit.next(null).join().member().version();
            visit.refused();
            assertThat(visit.next(null).join().member().version()).isEqualTo(version);
        }
    }

    @Test
    void aHotKeySpillsWithinItsVersion() {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 1.25, true), ServiceSettings.DEFAULT);
        bench.set("split.shares: { v1: 50, v2: 50 }");
        bench.list(FLEET);
        String key = bench.keyOn("v2-a");

        assertThat(Stream.generate(() ->
                                bench.visit(key).next(null).join().member().id())
                        .limit(100))
                .containsOnly("v2-a", "v2-b");
    }

    @Test
    void aVersionWithoutInstancesGivesItsShareToTheOthersWhoseKeysStay() {
        Bench bench = bench(Sticky.NONE, "shares: { v1: 30, v2: 10, v3: 60 }", "v1-a", "v2-a", "v3-a");
        Map<String, String> before = bench.requests(KEYS);
        before.values().removeIf("v3-a"::equals);

        bench.list("v1-a", "v2-a");

        Map<String, String> after = bench.requests(KEYS);
        assertThat(after).containsAllEntriesOf(before);
        assertThat(percent(after.values(), "v2")).isCloseTo(25, within(1.5));
        assertThat(warnings(bench)).isEqualTo("[]");
    }

    @Test
    void withNoInstanceOfAListedVersionTheOthersServeAndItWarns() {
        Bench bench = bench(Sticky.MEMORY, "shares: { v3: 100 }", "v1-a", "v2-a");

        assertThat(bench.requests(KEYS.subList(0, 50)).values()).containsOnly("v1-a", "v2-a");
        assertThat(bench.state("v1-a")).isEqualTo(Member.State.ACTIVE);
        assertThat(warnings(bench)).contains("split-unmatched", "says: v1, v2");

        bench.list("v1-a", "v3-a");
        assertThat(warnings(bench)).isEqualTo("[]");

        bench.list("unlabelled", "v3-a");
        assertThat(warnings(bench)).contains("some instances have no metadata entry 'version'");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRecallMovesEachSessionOnceAndNoneComesBack(boolean failover) {
        Bench bench = new Bench(Bench.spec(Sticky.MEMORY, 0, failover), ServiceSettings.DEFAULT);
        bench.list(FLEET);
        Map<String, String> before = bench.requests(KEYS);

        bench.set("split.recall: V2");
        Map<String, String> recalled = bench.requests(KEYS);

        assertThat(percent(recalled.values(), "v1")).isEqualTo(100);
        assertThat(percent(bench.requests(Client.keys("new", 100)).values(), "v1"))
                .isEqualTo(100);
        bench.set("");
        assertThat(bench.requests(KEYS)).isEqualTo(recalled);
        before.values().removeIf(id -> id.startsWith("v2"));
        assertThat(recalled).containsAllEntriesOf(before);
        assertThat(bench.route.moves(Reason.RECALLED)).isEqualTo(KEYS.size() - before.size());
    }

    @Test
    void aRecalledVersionServesWhileThereIsNoOther() {
        Bench bench = Bench.of(Sticky.MEMORY, "v2-a", "v2-b");
        Map<String, String> before = bench.requests(KEYS.subList(0, 50));

        bench.set("split.recall: v2");

        assertThat(bench.requests(KEYS.subList(0, 100))).containsAllEntriesOf(before);
        assertThat(warnings(bench)).contains("every instance is of a recalled version");
    }

    @Test
    void aRecallAmongInstancesThatNameNoVersionWarns() {
        Bench bench = bench(Sticky.MEMORY, "recall: v2", "a", "b");
        assertThat(warnings(bench)).contains("split-unmatched", "split.recall names 'v2'", "says: nothing");

        bench.list("a", "v2-b");
        assertThat(warnings(bench)).isEqualTo("[]");
    }

    @Test
    void aVersionMatchesThoughBootDropsSignsFromItsName() {
        Bench bench = bench(Sticky.NONE, "shares: { 1.4.0+b7: 100%, 1.3: 0 }", "1.4.0+B7-a", "1.3-a");

        assertThat(bench.requests(KEYS.subList(0, 50)).values()).containsOnly("1.4.0+B7-a");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aJoinDelayKeepsNewSessionsOffAnInstanceAndItsVersionWhileThereIsAnother(boolean failover) {
        Bench bench = new Bench(Bench.spec(Sticky.NONE, 0, failover), ServiceSettings.DEFAULT);
        List<String> keys = KEYS.subList(0, 200);
        bench.set("join-delay: 1m, split.shares: { v1: 50, v2: 50 }");
        bench.list("v1-a");
        bench.list("v1-a", "v1-b", "v2-a");

        bench.clock.advance(Duration.ofSeconds(59));
        assertThat(bench.requests(keys).values()).containsOnly("v1-a");
        bench.clock.advance(Duration.ofSeconds(1));
        assertThat(bench.requests(keys).values()).containsOnly("v1-a", "v1-b", "v2-a");

        bench.list("v1-c");
        assertThat(bench.requests(keys).values()).containsOnly("v1-c");
    }
}
