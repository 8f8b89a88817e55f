package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.ring.gateway.Inside.on;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.client.ServiceInstance;

/** Sessions and the ring, as instances and registries come and go. */
class StickinessTest {

    static final String YAML = "gateway.ring.refresh-interval: 1h\n"
            + "gateway.ring.services: { polled.refresh-interval: 200ms, warm.warm-up: 60s, lingering.linger: 2m }\n"
            + ROUTES
            + Stream.of(
                            "scale",
                            "outage",
                            "storm",
                            "keyless",
                            "empty",
                            "polled",
                            "expiry",
                            "draining",
                            "lingering",
                            "metadata",
                            "race")
                    .map(name -> route(name, "'Ring=header:X-User-Id'"))
                    .collect(Collectors.joining())
            + Stream.of("bare", "weights", "stale", "warm")
                    .map(name -> route(name, ring("sticky: none")))
                    .collect(Collectors.joining())
            + """
              - { id: rooms, uri: 'lb://chat', predicates: ['Path=/rooms/{id}/**'], filters: ['Ring=path:id'] }
              - { id: static, uri: 'lb://chat', predicates: ['Path=/static/**'] }
              - { id: stale-plain, uri: 'lb://stale', predicates: ['Path=/stale-plain/**'] }
            """;

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final Backend c = new Backend("C");

    @AutoClose
    static final Backend d = new Backend("D");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of(YAML).clock(clock).unobserved().start();

    static final Inside inside = new Inside(gateway);

    @Test
    void scaleOutStealsNoSession() {
        gateway.serve("scale", a.instance());
        assertThat(gateway.backendsOf("/scale", keys("old", 200)).values()).containsOnly("A");

        gateway.serve("scale", a.instance(), b.instance());

        assertThat(gateway.backendsOf("/scale", keys("old", 200)).values()).containsOnly("A");
        Map<String, String> fresh = gateway.backendsOf("/scale", keys("new", 200));
        assertThat(fresh.values()).containsOnly("A", "B");
        assertThat(on("B", fresh)).hasSizeBetween(60, 140);
    }

    @Test
    void survivorsKeepTheirKeysAndTheFirstMapReturns() {
        gateway.serve("bare", a.instance(), b.instance(), c.instance());
        Map<String, String> first = gateway.backendsOf("/bare", keys("u", 200));

        gateway.serve("bare", b.instance(), a.instance());
        Map<String, String> second = gateway.backendsOf("/bare", first.keySet());
        assertThat(on("A", second)).containsAll(on("A", first));
        assertThat(on("B", second)).containsAll(on("B", first));
        assertThat(second.values()).containsOnly("A", "B");

        gateway.serve("bare", c.instance(), a.instance(), b.instance());
        assertThat(gateway.backendsOf("/bare", first.keySet())).isEqualTo(first).containsValue("C");
    }

    @Test
    void replicasAgreeWhateverTheOrderOfTheirLists() {
        gateway.serve("weights", a.instance("weight", "2"), b.instance("weight", "3"), c.instance("weight", "7"));
        try (TestGateway replica = TestGateway.of(ROUTES + route("weights", ring("sticky: none")))
                .service("weights", c.instance("weight", "7.0"), a.instance("weight", " 2"), b.instance("Weight", "3"))
                .unobserved()
                .start()) {
            Map<String, String> placed = gateway.backendsOf("/weights", keys("u", 480));
            assertThat(replica.backendsOf("/weights", placed.keySet())).isEqualTo(placed);
            assertThat(on("C", placed)).hasSizeBetween(225, 335);
        }
    }

    @Test
    void anEventGetsPastSpringsCache() {
        gateway.serve("stale", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/stale-plain", keys("u", 20)).values()).containsOnly("A", "B");

        gateway.serve("stale", a.instance());

        assertThat(gateway.backendsOf("/stale", keys("u", 100)).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/stale-plain", keys("u", 20)).values())
                .as("Spring's cache is still stale")
                .contains("B");
    }

    @Test
    void aPollNoticesWhatNoEventAnnounces() {
        gateway.serve("polled", a.instance());
        gateway.registry().list("polled", List.of(b.instance()));
        await().until(() -> gateway.get("/polled").body().equals("B"));
    }

    @Test
    void theLastRingServesWhileTheRegistryHangsAndThenThrows() {
        gateway.serve("outage", a.instance(), b.instance());
        Map<String, String> placed = gateway.backendsOf("/outage", keys("u", 50));

        for (Behaviour fault : List.of(Behaviour.HANGS, Behaviour.THROWS)) {
            gateway.registry().behave("outage", fault);
            int reads = gateway.registry().reads("outage");
            gateway.heartbeat();
            await().until(() -> gateway.registry().reads("outage") > reads);
            clock.advance(Duration.ofMinutes(5));
            assertThat(gateway.backendsOf("/outage", placed.keySet())).isEqualTo(placed);
            assertThat(gateway.backendsOf("/outage", keys(fault.name(), 50)).values())
                    .containsOnly("A", "B");
        }
        await().until(() -> inside.status("outage").errors() > 0);

        gateway.registry().behave("outage", Behaviour.ANSWERS);
        gateway.serve("outage", c.instance());
        assertThat(gateway.backendOf("/outage", "newcomer")).isEqualTo("C");
    }

    @Test
    void anEmptyServiceIsBelievedOnlyAfterTheGrace() {
        gateway.serve("empty", a.instance(), b.instance());
        Map<String, String> placed = gateway.backendsOf("/empty", keys("u", 20));
        gateway.serve("empty");
        clock.advance(Duration.ofSeconds(9));
        gateway.awaitRead("empty");
        assertThat(gateway.backendsOf("/empty", placed.keySet())).isEqualTo(placed);

        clock.advance(Duration.ofSeconds(1));
        await().until(() -> gateway.get("/empty").statusCode() == 503);
        assertThat(gateway.backendsOf("/empty", placed.keySet()))
                .as("they linger")
                .isEqualTo(placed);

        gateway.serve("empty", a.instance(), b.instance(), c.instance());
        assertThat(gateway.backendsOf("/empty", placed.keySet())).isEqualTo(placed);
    }

    @Test
    void oneJoinPublishedAHundredTimesIsOneRebuild() {
        List<ServiceInstance> fleet = new ArrayList<>();
        keys("node", 300).forEach(id -> fleet.add(a.instance("ring-id", id)));
        gateway.serve("storm", fleet.toArray(ServiceInstance[]::new));
        long rebuilds = inside.status("storm").rebuilds();
        fleet.add(a.instance("ring-id", "joiner"));

        Map<String, String> answers = Client.inParallel(200, keys("u", 600), user -> {
            if (user.matches("u-2\\d\\d")) {
                List<ServiceInstance> shuffled = new ArrayList<>(fleet);
                Collections.shuffle(shuffled, new Random(user.hashCode()));
                gateway.registry().list("storm", shuffled);
                gateway.heartbeat();
            }
            return gateway.backendOf("/storm", user);
        });
        gateway.awaitRead("storm");

        assertThat(answers.values()).containsOnly("A");
        assertThat(inside.status("storm").rebuilds()).isEqualTo(rebuilds + 1);
        assertThat(inside.service("storm").members().listed()).hasSize(301);
    }

    @Test
    void requestsWithoutAKeySpreadAndLeaveNoPin() {
        gateway.serve("keyless", a.instance(), b.instance(), c.instance());
        for (String[] headers : List.of(new String[0], new String[] {USER, ""})) {
            Map<String, String> answers = Client.inParallel(
                    4,
                    keys("request", 300),
                    request -> gateway.get("/keyless", headers).body());
            assertThat(List.of("A", "B", "C"))
                    .allSatisfy(name -> assertThat(on(name, answers)).hasSize(100));
        }
        assertThat(inside.pins("keyless")).isZero();
    }

    @Test
    void affinityIsPerRouteAndNotPerService() {
        gateway.serve("chat", a.instance(), b.instance(), c.instance());
        Set<String> used = new HashSet<>();
        for (String room : keys("room", 30)) {
            Set<String> answers = keys("page", 4).stream()
                    .map(page -> gateway.get("/rooms/" + room + "/" + page).body())
                    .collect(Collectors.toSet());
            assertThat(answers).hasSize(1);
            used.addAll(answers);
        }
        assertThat(used).containsOnly("A", "B", "C");
        assertThat(Stream.generate(() -> gateway.get("/static/logo").body()).limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
    }

    @Test
    void useKeepsAPinAndIdlenessEndsIt() {
        gateway.serve("expiry", a.instance());
        gateway.backendsOf("/expiry", keys("busy", 20));
        gateway.backendsOf("/expiry", keys("idle", 20));
        gateway.serve("expiry", a.instance("ring-draining", "true"), b.instance());

        for (int i = 0; i < 3; i++) {
            clock.advance(Duration.ofMinutes(30).minusSeconds(1));
            assertThat(gateway.backendsOf("/expiry", keys("busy", 20)).values()).containsOnly("A");
        }
        assertThat(gateway.backendsOf("/expiry", keys("idle", 20)).values()).containsOnly("B");
    }

    @ParameterizedTest
    @CsvSource({"ring-draining, true", "weight, 0"})
    void drainingKeepsPinsAndTakesNoNewOnes(String name, String value) {
        gateway.serve("draining", b.instance());
        List<String> old = keys("old-" + name, 100);
        gateway.backendsOf("/draining", old);

        gateway.serve("draining", a.instance(), b.instance(name, value), c.instance());
        assertThat(gateway.backendsOf("/draining", old).values()).containsOnly("B");
        assertThat(gateway.backendsOf("/draining", keys("new-" + name, 1000)).values())
                .containsOnly("A", "C");

        gateway.serve("draining", b.instance(name, value));
        assertThat(gateway.backendOf("/draining", "last-" + name))
                .as("when all drain, they serve anyway")
                .isEqualTo("B");
    }

    @Test
    void aLingeringInstanceServesItsPinsAndNoOthers() {
        gateway.serve("lingering", a.instance());
        gateway.backendsOf("/lingering", keys("old", 20));

        gateway.serve("lingering", b.instance());
        clock.advance(Duration.ofSeconds(119));
        assertThat(gateway.backendsOf("/lingering", keys("old", 20)).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/lingering", keys("new", 20)).values()).containsOnly("B");

        clock.advance(Duration.ofSeconds(1));
        assertThat(gateway.backendsOf("/lingering", keys("old", 20)).values()).containsOnly("B");
        gateway.serve("lingering", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/lingering", keys("old", 20)).values())
                .as("a pin never moves back")
                .containsOnly("B");
    }

    @Test
    void aJoiningInstanceWarmsUpAndKeysMoveOnlyTowardsIt() {
        gateway.serve("warm", a.instance(), b.instance(), c.instance());
        assertThat(inside.service("warm").members().listed())
                .as("found at the start")
                .allMatch(member -> member.warmth(clock.millis()) == 1);
        Map<String, String> before = gateway.backendsOf("/warm", keys("u", 400));
        gateway.serve("warm", a.instance(), b.instance(), c.instance(), d.instance());

        List<Integer> shares = new ArrayList<>();
        for (int step = 0; step < 4; step++) {
            Map<String, String> now = gateway.backendsOf("/warm", before.keySet());
            for (String key : now.keySet()) {
                assertThat(now.get(key)).isIn(before.get(key), "D");
            }
            shares.add(on("D", now).size());
            before = now;
            clock.advance(Duration.ofSeconds(20));
        }
        assertThat(shares).isSorted().doesNotHaveDuplicates();
        assertThat(shares.get(0)).isLessThan(5);
        assertThat(shares.get(3)).isBetween(62, 140);
    }

    @Test
    void aRingIdOutlivesItsAddressAndABadWeightWarnsOnce() {
        try (Output log = new Output()) {
            gateway.serve(
                    "metadata",
                    a.instance("ring-id", "one", "weight", "heavy\nERROR forged"),
                    b.instance("ring-id", "two"));
            Map<String, String> placed = gateway.backendsOf("/metadata", keys("u", 60));

            gateway.serve(
                    "metadata",
                    c.instance("ring-id", "one", "weight", "heavy\nERROR forged"),
                    b.instance("ring-id", "two"));

            assertThat(on("C", gateway.backendsOf("/metadata", placed.keySet())))
                    .isNotEmpty()
                    .isEqualTo(on("A", placed));
            assertThat(log.linesWith("heavy"))
                    .singleElement()
                    .asString()
                    .contains("instance one", "heavy?ERROR forged", "read as 1");
        }
    }

    @Test
    void concurrentFirstRequestsAgreeAcrossARingChange() {
        gateway.serve("race", a.instance());
        Map<Integer, String> answers =
                Client.inParallel(16, IntStream.range(0, 800).boxed().toList(), request -> {
                    if (request % 40 == 0) {
                        Backend taker = request % 80 == 0 ? a : b;
                        gateway.registry()
                                .list(
                                        "race",
                                        Stream.of(a, b)
                                                .map(each -> each.instance("weight", each.equals(taker) ? "1000" : "1"))
                                                .toList());
                        gateway.heartbeat();
                    }
                    return gateway.backendOf("/race", "u" + request / 16);
                });
        assertThat(answers)
                .allSatisfy((request, backend) -> assertThat(backend).isEqualTo(answers.get(request / 16 * 16)));
        assertThat(answers.values()).containsOnly("A", "B");
    }
}
