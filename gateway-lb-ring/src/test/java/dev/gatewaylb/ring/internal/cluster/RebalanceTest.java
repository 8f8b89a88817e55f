package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RebalanceTest {

    static final List<String> KEYS = Client.keys("key", 3_000);
    static final String[] SIX = {"v1-a", "v1-b", "v1-c", "v1-d", "v1-e", "v1-f"};

    final Bench bench =
            new Bench(Bench.spec(Sticky.MEMORY, 0, true).with(Map.of("rebalance", "10m"), ""), ServiceSettings.DEFAULT);
    final Map<String, String> owners = Bench.of(Sticky.NONE, SIX).requests(KEYS);
    Map<String, String> homes;

    @BeforeEach
    void beginOnTwoInstances() {
        bench.list("v1-a", "v1-b");
        homes = bench.requests(KEYS);
        bench.clock.advance(Duration.ofMinutes(15));
    }

    long offOwner() {
        return KEYS.stream()
                .filter(key -> !homes.get(key).equals(owners.get(key)))
                .count();
    }

    /** Checks that each key is where it was, or on its owner. */
    long movedIn(Duration time) {
        bench.clock.advance(time);
        bench.rings.maintain();
        long before = offOwner();
        Map<String, String> after = bench.requests(KEYS);
        after.forEach((key, instance) -> assertThat(instance).isIn(homes.get(key), owners.get(key)));
        homes = after;
        return before - offOwner();
    }

    @Test
    void keysThatAreOffTheirOwnersMoveThereOnceAndAtAnEvenPace() {
        bench.list(SIX);
        long off = offOwner();
        assertThat(movedIn(Duration.ZERO)).isZero();

        for (int minute = 0; minute < 10; minute++) {
            assertThat(movedIn(Duration.ofMinutes(1))).isCloseTo(off / 10, within(50L));
        }

        assertThat(homes).isEqualTo(owners);
        assertThat(bench.route.moves(Reason.REBALANCED)).isEqualTo(off);
    }

    @Test
    void furtherChangesStarveNoKey() {
        bench.list(SIX);
        for (int minute = 0; minute < 10; minute++) {
            movedIn(Duration.ofMinutes(1));
            bench.list("v1-a", "v1-b", "v1-c", "v1-d", "v1-e", "v1-f", "passing");
            bench.list(SIX);
        }

        assertThat(offOwner()).isZero();
    }

    @Test
    void itWaitsForAWarmUpAndThenKeepsItsPace() {
        bench.set("warm-up: 10m");
        bench.list(SIX);
        long off = offOwner();
        assertThat(movedIn(Duration.ofMinutes(9))).isZero();

        bench.clock.advance(Duration.ofMinutes(1));
        assertThat(bench.requests(KEYS)).as("before the gateway has noticed").isEqualTo(homes);
        assertThat(movedIn(Duration.ZERO)).isZero();
        assertThat(movedIn(Duration.ofMinutes(1))).isCloseTo(off / 10, within(50L));
    }

    @Test
    void aKeyWaitsForAnOwnerThatIsUnwellRatherThanMoveTwice() {
        bench.list(SIX);
        bench.member("v1-f").healthChecked(false);
        bench.rings.maintain();

        movedIn(Duration.ofMinutes(10));

        assertThat(homes.values()).containsOnly("v1-a", "v1-b", "v1-c", "v1-d", "v1-e");
    }

    @Test
    void aGatewayWithAnOlderListLeavesThePinsThatAnotherMoved() {
        bench.list(SIX);
        bench.clock.advance(Duration.ofMinutes(1));
        Pin moved = new Pin("v1-f", bench.clock.millis(), bench.clock.millis());
        bench.clock.advance(Duration.ofMinutes(20));

        for (String key : KEYS) {
            Query query = new Query(
                    key,
                    moved,
                    true,
                    Duration.ofMinutes(30),
                    true,
                    null,
                    null,
                    0,
                    null,
                    new Query.Rebalance(600_000, bench.service.changedAt()),
                    null,
                    null,
                    null);
            assertThat(Decider.decide(bench.service.members(), query, bench.clock.millis())
                            .reason())
                    .isEqualTo(Reason.PINNED);
        }
    }

    @Test
    void turningItOnMovesNothingAtOnce() {
        Bench plain = Bench.of(Sticky.MEMORY, "v1-a", "v1-b");
        plain.requests(KEYS);
        plain.list(SIX);
        plain.clock.advance(Duration.ofMinutes(20));

        plain.install(List.of(bench.route.config()), ServiceSettings.DEFAULT);

        Route route = plain.rings.routes().get("route");
        assertThat(KEYS)
                .map(key -> Visit.of(route, key, null, null).next(null).join().reason())
                .containsOnly(Reason.PINNED);
    }

    @Test
    void itMovesNoKeyToAnotherVersion() {
        bench.set("split.shares: { v1: 1, v2: 99 }");
        bench.list("v1-a", "v1-b", "v1-c", "v1-d", "v1-e", "v1-f", "v2-a");

        movedIn(Duration.ofMinutes(10));

        assertThat(homes).isEqualTo(owners);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            learn  | cookie:JSESSIONID | the session is the backend's own
            sticky | none              | with sticky: none
            sticky | cookie            | without a key
            """)
    void itIsRefusedWhereItCannotWorkUnlessItIsOnlyADefault(String name, String value, String why) {
        assertThatThrownBy(() -> RouteConfig.DEFAULT.with(Map.of(name, value, "rebalance", "5m"), ""))
                .hasMessageContainingAll("rebalance is '5m'", why);

        RouteConfig defaults = RouteConfig.DEFAULT.with(Map.of("rebalance", "5m"), "defaults.");
        assertThat(defaults.with(Map.of(name, value), "")
                        .of("r", "r", "s", KeySourceCheck.NO_ROUTE)
                        .rebalance())
                .isZero();
    }
}
