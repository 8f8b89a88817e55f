package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Routes and properties that change under a running gateway, whose instances come from its own YAML. */
class RefreshTest {

    static final String NAMED = route("shop", ring());
    static final String NAMELESS =
            "  - { uri: 'lb://shop', predicates: ['Path=/nameless/**', 'Method=GET'], filters: ['Ring=header:X-User-Id'] }\n";

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of(yaml(NAMED, a)).clock(clock).withoutTestRegistry().start();

    static final Inside inside = new Inside(gateway);

    static String yaml(String routes, Backend... backends) {
        String instances = Stream.of(backends)
                .map(backend -> "{ uri: 'http://" + backend.address() + "' }")
                .collect(Collectors.joining(", "));
        return "gateway.ring.refresh-interval: 1h\nspring.cloud.discovery.client.simple.instances.shop: [" + instances
                + "]\n" + TestGateway.ROUTES + routes;
    }

    static void refresh(String routes, Backend... backends) {
        Map<String, Route> before = gateway.bean(RouteRegistry.class).routes();
        gateway.refresh(yaml(routes, backends));
        await().until(() -> gateway.bean(RouteRegistry.class).routes() != before);
        await().until(() -> gateway.bean(RouteRegistry.class).services().values().stream()
                .allMatch(service -> service.members().listed().size() == backends.length));
    }

    /** Sessions on A, with B beside it. */
    static List<String> pinnedToA(String routes, String path, String prefix) {
        refresh(routes, a);
        await().until(() -> gateway.backendOf(path, "ready").equals("A"));
        List<String> users = keys(prefix, 30);
        assertThat(gateway.backendsOf(path, users).values()).containsOnly("A");
        refresh(routes, a, b);
        return users;
    }

    @Test
    void pinsOutliveRefreshesAndNewLimits() {
        List<String> users = pinnedToA(NAMED, "/shop", "limits");
        refresh(route("shop", ring("ttl: 2h", "max-pins: 5000")), a, b);
        clock.advance(Duration.ofMinutes(90));

        assertThat(gateway.backendsOf("/shop", users).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/shop", keys("fresh", 30)).values()).contains("B");
    }

    @Test
    void aRouteWithoutAnIdKeepsItsPinsAndItsName() {
        List<String> users = pinnedToA(NAMELESS, "/nameless", "nameless");
        refresh(route("added", ring()).replace("lb://added", "lb://shop") + NAMELESS, a, b);

        assertThat(gateway.backendsOf("/nameless", users).values()).containsOnly("A");
        // The name is in cookies and Redis keys.
        assertThat(gateway.bean(RouteRegistry.class).routes()).containsOnlyKeys("added", "shop-f8d2c607");
    }

    @Test
    void aRemovedRoutesPinsAreFreed() {
        pinnedToA(NAMED, "/shop", "removed");
        PinTable pins = inside.route("shop").group().store();

        refresh("  - { id: plain, uri: 'lb://shop', predicates: ['Path=/plain'] }\n", a, b);

        assertThat(pins.size()).isZero();
        assertThat(gateway.bean(RouteRegistry.class).groups()).isEmpty();
        assertThat(gateway.bean(RouteRegistry.class).services()).isEmpty();
    }

    @Test
    void aBadRouteOrPropertyLeavesTheOldOnesAndTheirPins() {
        List<String> users = pinnedToA(NAMED, "/shop", "kept");
        try (Output log = new Output()) {
            gateway.refresh(yaml(route("renamed", ring()) + route("broken", ring("ttl: soon")), a, b)
                    + "gateway.ring.linger: 5");
            await().until(() -> log.text().contains("Ring on route 'broken' is wrong: ttl is 'soon'"));
            assertThat(log.text()).contains("stay as they were: gateway.ring.linger is '5'");
        }
        assertThat(gateway.backendsOf("/shop", users).values()).containsOnly("A");
        assertThat(gateway.bean(RouteRegistry.class).routes()).containsOnlyKeys("shop");
    }

    @Test
    void routesShareTheirPinsUnlessOneNamesAnotherGroup() {
        String second = "  - { id: second, uri: 'lb://shop', predicates: ['Path=/second'], filters: [%s] }\n";
        List<String> users = pinnedToA(NAMED + second.formatted(ring("group: shop")), "/shop", "grouped");
        assertThat(gateway.backendsOf("/second", users).values()).containsOnly("A");

        refresh(NAMED + second.formatted(ring()), a, b);
        assertThat(gateway.backendsOf("/second", users).values()).containsOnly("A");

        refresh(NAMED + second.formatted(ring("group: apart")), a, b);
        assertThat(gateway.backendsOf("/second", users).values()).contains("B");
    }

    @Test
    void theLogSaysWhereRingDoesNotApply() {
        String yaml = """
        spring.cloud.gateway.server.webflux:
          default-filters: [ Ring=ip ]
          routes:
            - { id: gray, uri: 'grayLb://shop', predicates: [ Path=/gray ] }
            - { id: direct, uri: 'http://127.0.0.1:1', predicates: [ Path=/direct ] }
        """;
        try (Output log = new Output()) {
            TestGateway.of(yaml).start().close();

            assertThat(log.linesWith("does not apply to route"))
                    .singleElement()
                    .asString()
                    .contains("'gray'", "grayLb", "lb://");
        }
    }

    @Test
    void settingsThatMissTheirServiceAreWarnedOf() {
        try (Output log = new Output()) {
            gateway.refresh(yaml(NAMED + route("SHOP", ring()), a, b)
                    + "gateway.ring.services: { shop.linger: 1m, shops.linger: 1m }");

            await().untilAsserted(() -> assertThat(log.linesWith("has no effect"))
                    .singleElement()
                    .asString()
                    .contains("gateway.ring.services.shops"));
            assertThat(log.linesWith("SHOP and shop differ only in case")).hasSize(1);
        } finally {
            refresh(NAMED, a, b);
        }
    }

    @Test
    void aServicesPlacementFollowsItsProperties() {
        refresh(NAMED, a, b);
        assertThat(inside.service("shop").members().placement().pointCount()).isEqualTo(2048);

        refresh(NAMED + "gateway.ring.services.SHOP.virtual-nodes: 10\n", a, b);
        await().until(() -> inside.service("shop").members().placement().pointCount() == 20);

        refresh(route("shop", ring("sticky: none")) + "gateway.ring.services.shop.placement: nginx\n", a, b);
        await().until(() -> inside.service("shop").members().placement().pointCount() == 320);
        Placement nginx = Placements.nginx(Map.of(a.address(), 1.0, b.address(), 1.0));
        assertThat(gateway.backendsOf("/shop", keys("u", 40)))
                .allSatisfy((user, backend) -> assertThat(backend)
                        .isEqualTo(
                                nginx.nodes()
                                                .get(nginx.owner(nginx.position(user)))
                                                .equals(a.address())
                                        ? "A"
                                        : "B"));
    }

    @Test
    void switchedOffARouteIsPlainRoundRobin() {
        try (TestGateway off = TestGateway.of(yaml(route("shop", ring("sticky: cookie")), a, b))
                .properties("gateway.ring.enabled=false")
                .start()) {
            assertThat(Stream.generate(() -> off.backendOf("/shop", "u")).limit(4))
                    .containsExactlyInAnyOrder("A", "B", "A", "B");
            assertThat(off.bean(RouteRegistry.class).services()).isEmpty();
        }
    }
}
