package dev.gatewaylb.registries;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.registries.Registry.Instance;
import dev.gatewaylb.registries.Registry.Status;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.RegistryStatus;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** What must hold on every registry. Each test has a service of its own, whose instances answer A to D. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class RegistryScenario<R extends Registry> {

    private static final Duration EMPTY_GRACE = Duration.ofMillis(500);
    private static final int USERS = 40;

    private static final String YAML = """
            spring.config.import: classpath:common.yml
            # Eureka's server brings a servlet stack, which a gateway would not have.
            spring.main.web-application-type: reactive
            spring.autoconfigure.exclude: ${test.also-excluded:}org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration
            spring.cloud.loadbalancer.clients:
              zoned.configurations: zone-preference
              own.configurations: zone-preference
            gateway.ring:
              refresh-interval: 250ms
              empty-grace: %dms
              services.lingering.linger: 1h
              services: { cart.linger: 0s, own.linger: 0s, pushed.linger: 0s }
              services.canary.split.shares: { v1: 0, v2: 100 }
            """.formatted(EMPTY_GRACE.toMillis()) + TestGateway.ROUTES;

    private final Map<String, Backend> backends = new HashMap<>();
    private final AtomicInteger rounds = new AtomicInteger();
    R registry;
    TestGateway gateway;

    abstract R startRegistry(Path directory) throws Exception;

    /** If not, an unhealthy instance is only missing from the list, and lingers. */
    boolean listsTheUnhealthy() {
        return true;
    }

    /** The entry of the backend with this name. */
    Instance instance(String service, String backend) {
        int port = backends.computeIfAbsent(backend, Backend::new).port();
        return new Instance(service, backend, "127.0.0.1", port);
    }

    /** A gateway with a route to each of these services. */
    TestGateway.Builder gateway(String... services) {
        StringBuilder yaml = new StringBuilder();
        for (String service : services) {
            yaml.append(route(service, ring(service.equals("weighted") ? "sticky: none" : "sticky: memory")));
        }
        yaml.append("  - { id: plain, uri: 'lb://own', predicates: ['Path=/plain/**'] }\n");
        return gatewayWithRoutes(yaml.toString());
    }

    static String yaml(String routes) {
        return YAML + routes;
    }

    final TestGateway.Builder gatewayWithRoutes(String routes) {
        return TestGateway.of(yaml(routes))
                .withoutTestRegistry()
                .properties(registry.gatewayProperties().toArray(String[]::new));
    }

    @BeforeAll
    final void start(@TempDir Path directory) throws Exception {
        registry = startRegistry(directory);
        gateway = gateway(
                        "cart",
                        "weighted",
                        "lingering",
                        "signals",
                        "zoned",
                        "own",
                        "spare",
                        "canary",
                        "emptied",
                        "outage")
                .start();
    }

    @AfterAll
    final void stop() throws Exception {
        if (gateway != null) {
            gateway.close();
        }
        if (registry != null) {
            registry.kill();
        }
        backends.values().forEach(Backend::close);
    }

    @Test
    final void anInstanceJoinsDrainsAndLeavesAndOnlyItsLeavingMovesSessions() throws Exception {
        register("cart", "A");
        Map<String, String> beforeJoin = awaitNewUsersOn("cart", "A");

        register("cart", "B");
        Map<String, String> afterJoin = awaitNewUsersOn("cart", "A", "B");
        assertStay("cart", beforeJoin);

        registry.register(instance("cart", "B"), Map.of("ring-draining", "true"));
        awaitNewUsersOn("cart", "A");
        assertStay("cart", afterJoin);

        registry.deregister(instance("cart", "B"));
        awaitAllOn("cart", afterJoin, "A");
    }

    @Test
    final void weightSetsTheShareAndRingIdKeepsThePlaceAtANewAddress() throws Exception {
        List<String> users = Client.keys("user", 200);
        registry.register(instance("weighted", "A"), Map.of("ring-id", "heavy", "weight", "1.5"));
        registry.register(instance("weighted", "B"), Map.of("ring-id", "light", "weight", "0.5"));
        awaitNewUsersOn("weighted", "A", "B");
        Map<String, String> owners = gateway.backendsOf("/weighted/", users);
        assertThat(Collections.frequency(owners.values(), "A")).isBetween(135, 165);

        registry.register(instance("weighted", "C"), Map.of("ring-id", "light", "weight", "0.5"));
        registry.deregister(instance("weighted", "B"));
        awaitNewUsersOn("weighted", "A", "C");
        owners.replaceAll((user, backend) -> backend.equals("B") ? "C" : backend);
        assertStay("weighted", owners);
    }

    @Test
    final void theRegistrysOwnLabelGivesAnInstanceItsVersion() throws Exception {
        registry.registerVersion(instance("canary", "A"), "v1");
        registry.registerVersion(instance("canary", "B"), "v2");

        eventually(
                () -> assertThat(service(gateway, "canary").members().listed()).hasSize(2));
        awaitNewUsersOn("canary", "B");
    }

    /** No other service lists D: a linger ends when the registry gives the address to another. */
    @Test
    final void withLingerAnInstanceKeepsItsSessionsAfterItLeaves() throws Exception {
        register("lingering", "A", "D");
        Map<String, String> sessions = awaitNewUsersOn("lingering", "A", "D");

        registry.deregister(instance("lingering", "D"));
        awaitNewUsersOn("lingering", "A");
        assertStay("lingering", sessions);
    }

    @Test
    final void anUnhealthyInstanceLosesItsSessionsAndTakesNewOnesOnceWell() throws Exception {
        register("signals", "A", "B");
        Map<String, String> sessions = awaitNewUsersOn("signals", "A", "B");

        registry.setStatus(instance("signals", "B"), Status.UNHEALTHY);
        awaitNewUsersOn("signals", "A");
        Map<String, String> moved = listsTheUnhealthy() ? awaitAllOn("signals", sessions, "A") : sessions;
        assertStay("signals", moved);

        registry.setStatus(instance("signals", "B"), Status.UP);
        awaitNewUsersOn("signals", "A", "B");
        assertStay("signals", moved);
    }

    /** This service has a filtering supplier, whose list lacks what the registry's client hides. */
    @Test
    final void anInstanceOutOfServiceDrains() throws Exception {
        register("zoned", "A", "B");
        Map<String, String> sessions = awaitNewUsersOn("zoned", "A", "B");

        registry.setStatus(instance("zoned", "B"), Status.OUT_OF_SERVICE);
        awaitNewUsersOn("zoned", "A");
        assertStay("zoned", sessions);
    }

    /** Without its blocking client, an application has fewer ways to tell an empty service from a failure. */
    @Test
    @Order(Integer.MAX_VALUE)
    final void anEmptyServiceIsBelievedButADeadRegistryLeavesTheLastRing() throws Exception {
        register("emptied", "A");
        register("outage", "A", "B");
        try (TestGateway reactiveOnly = gateway("emptied", "outage")
                .properties("spring.cloud.discovery.blocking.enabled=false")
                .start()) {
            List<TestGateway> gateways = List.of(gateway, reactiveOnly);
            Map<String, String> sessions = awaitNewUsersOn("outage", "A", "B");
            eventually(() -> assertThat(gateways)
                    .allMatch(each -> each.backendOf("/emptied/", "u").equals("A")));

            registry.deregister(instance("emptied", "A"));
            eventually(() ->
                    assertThat(gateways).allMatch(each -> each.get("/emptied/").statusCode() == 503));

            registry.kill();
            await().during(EMPTY_GRACE.multipliedBy(8))
                    .atMost(Duration.ofMinutes(1))
                    .pollInterval(EMPTY_GRACE)
                    .failFast(() -> assertThat(gateways)
                            .allSatisfy(each -> assertThat(each.backendsOf("/outage/", sessions.keySet()))
                                    .isEqualTo(sessions)))
                    .until(() -> true);
            awaitNewUsersOn("outage", "A", "B");
        }
    }

    final void register(String service, String... backends) throws Exception {
        for (String backend : backends) {
            registry.register(instance(service, backend), Map.of());
        }
    }

    /** Waits until users never seen before reach exactly these backends, and returns their sessions. */
    final Map<String, String> awaitNewUsersOn(String route, String... expected) {
        Map<String, String> sessions = new HashMap<>();
        eventually(() -> {
            sessions.clear();
            sessions.putAll(gateway.backendsOf('/' + route + '/', Client.keys("u" + rounds.incrementAndGet(), USERS)));
            assertThat(sessions.values()).containsOnly(expected);
        });
        return sessions;
    }

    final void assertStay(String route, Map<String, String> sessions) {
        assertThat(gateway.backendsOf('/' + route + '/', sessions.keySet())).isEqualTo(sessions);
    }

    static RegistryStatus status(TestGateway gateway, String id) {
        return gateway.bean(Discovery.class).status(service(gateway, id));
    }

    static Service service(TestGateway gateway, String id) {
        return gateway.bean(RouteRegistry.class).services().get(id);
    }

    /** The services that have the warning {@code registry-silent}. */
    static List<String> silent(TestGateway gateway) {
        return gateway.bean(Warnings.class).list().stream()
                .filter(warning -> warning.code().equals("registry-silent"))
                .map(Warnings.Warning::service)
                .toList();
    }

    private Map<String, String> awaitAllOn(String route, Map<String, String> sessions, String backend) {
        Map<String, String> moved = new HashMap<>(sessions);
        moved.replaceAll((user, before) -> backend);
        eventually(() -> assertStay(route, moved));
        return moved;
    }

    /** Shorter than the 35 s of Spring's cache, which must not be what makes a test pass. */
    static void eventually(ThrowingRunnable assertion) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(250))
                .untilAsserted(assertion);
    }
}
