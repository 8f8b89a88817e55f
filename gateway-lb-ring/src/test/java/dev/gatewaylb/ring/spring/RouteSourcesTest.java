package dev.gatewaylb.ring.spring;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.gateway.RingGatewayFilterFactory;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;

/** {@code Ring} on routes from each place that the gateway takes them from. */
class RouteSourcesTest {

    static final List<String> USERS = keys("u", 30);

    static class JavaRoutes {
        @Bean
        RouteLocator javaRoutes(RouteLocatorBuilder builder) {
            RingOptions options = RingOptions.key("path:room")
                    .sticky(RingOptions.Mode.MEMORY)
                    .ttl(Duration.ofHours(2))
                    .maxPins(500)
                    .group("rooms")
                    .rejectUnavailable(true);
            return builder.routes()
                    .route(
                            "java",
                            route -> route.path("/java/{room}")
                                    .filters(f -> f.stripPrefix(1).filter(RingGatewayFilterFactory.ring(options)))
                                    .uri("lb://java"))
                    .build();
        }
    }

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of("""
                    gateway.ring.refresh-interval: 1h
                    management.endpoint.gateway.access: unrestricted
                    management.endpoints.web.exposure.include: gateway
                    spring.cloud.gateway.server.webflux:
                      default-filters: [ 'AddResponseHeader=X-Default, yes', 'Ring=header:X-User-Id' ]
                      discovery.locator:
                        enabled: true
                        route-id-prefix: found-
                        include-expression: serviceId == 'located'
                      routes:
                        - { id: inherits, uri: 'lb://inherits', predicates: ['Path=/inherits'] }
                        - { id: overrides, uri: 'lb://overrides', predicates: ['Path=/overrides'], filters: ['Ring=query:k'] }
                        - { id: direct, uri: 'http://%s', predicates: ['Path=/direct'] }
                    """.formatted(a.address())).sources(JavaRoutes.class).start();

    static RouteRegistry rings() {
        return gateway.bean(RouteRegistry.class);
    }

    /** Sends each user while A is alone, and adds B. Whoever is on A from then on is there by a pin. */
    static void pinToA(String service, Function<String, String> request) {
        gateway.serve(service, a.instance());
        allOnA(request);
        gateway.serve(service, a.instance("ring-draining", "true"), b.instance());
        allOnA(request);
        assertThat(request.apply("newcomer")).isEqualTo("B");
    }

    static void allOnA(Function<String, String> request) {
        assertThat(Client.inParallel(4, USERS, request).values()).containsOnly("A");
    }

    static Function<String, String> byQuery(String path) {
        return user -> Client.answer(gateway.get(path + "?k=" + user));
    }

    static void actuator(String method, String path, String json) {
        assertThat(gateway.send(gateway.request("/actuator/gateway" + path, "Content-Type", "application/json")
                                .method(method, BodyPublishers.ofString(json)))
                        .statusCode())
                .isBetween(200, 201);
    }

    static void save(String id, String key) {
        actuator("POST", "/routes/" + id, """
                {"uri": "lb://%1$s", "predicates": ["Path=/%1$s"], "metadata": {"team": "%1$s"},
                 "filters": [{"name": "Ring", "args": {"key": "%2$s"}}]}
                """.formatted(id, key));
    }

    static void awaitRoute(String id) {
        await().until(() -> gateway.get("/actuator/gateway/routes/" + id).statusCode() == 200);
    }

    @Test
    void aDefaultRingAppliesToEveryBalancedRoute() {
        pinToA("inherits", user -> gateway.backendOf("/inherits", user));
        assertThat(gateway.backendOf("/direct", "u")).isEqualTo("A");
        assertThat(gateway.get("/inherits").headers().allValues("X-Default")).containsExactly("yes");
    }

    @Test
    void theRoutesOwnRingWinsOverTheDefault() {
        pinToA("overrides", user -> Client.answer(gateway.get("/overrides?k=" + user, USER, "everyone")));
        assertThat(rings().routes().get("overrides").group().store().size()).isEqualTo(USERS.size() + 1);
    }

    @Test
    void aJavaRouteTakesTypedOptions() {
        pinToA("java", room -> Client.answer(gateway.get("/java/" + room)));
        assertThat(rings().routes().get("java").config())
                .extracting("id", "name", "service", "group", "sticky", "ttl", "maxPins", "loadFactor", "failover")
                .containsExactly("java", "java", "java", "rooms", Sticky.MEMORY, Duration.ofHours(2), 500L, 0.0, false);
    }

    static ServiceInstance located(Backend backend, String draining) {
        return new DefaultServiceInstance(
                backend.name(), "located", "127.0.0.1", backend.port(), false, Map.of("ring-draining", draining));
    }

    @Test
    void pinsOutlastALocatedRouteThatARegistryOutageTakesAway() {
        Function<String, String> request = user -> gateway.backendOf("/located/page", user);
        gateway.registry().list("located", List.of(located(a, "false")));
        gateway.context().publishEvent(new RefreshRoutesEvent(this));
        awaitRoute("found-located");
        allOnA(request);

        gateway.registry().behave("located", Behaviour.THROWS);
        gateway.context().publishEvent(new RefreshRoutesEvent(this));
        allOnA(request);

        // Some discovery clients report an outage as an empty list.
        gateway.registry().list("located", List.of());
        gateway.registry().behave("located", Behaviour.ANSWERS);
        gateway.context().publishEvent(new RefreshRoutesEvent(this));
        await().until(() -> request.apply("u").equals("404"));

        gateway.registry().list("located", List.of(located(a, "true"), located(b, "false")));
        gateway.context().publishEvent(new RefreshRoutesEvent(this));
        gateway.heartbeat();
        await().until(() -> request.apply("at-" + System.nanoTime()).equals("B"));
        allOnA(request);
    }

    @Test
    void aRouteAddedThroughActuatorIsStickyUntilItIsDeleted() {
        save("added", "query:k");
        actuator("POST", "/refresh", "");
        awaitRoute("added");
        pinToA("added", byQuery("/added"));
        assertThat(gateway.get("/actuator/gateway/routes/added").body()).contains("Ring key = query:k");

        actuator("DELETE", "/routes/added", "");
        actuator("POST", "/refresh", "");

        await().until(() -> gateway.get("/added").statusCode() == 404);
        assertThat(rings().services()).doesNotContainKey("added");
    }

    @Test
    void aScopedRefreshChangesItsOwnRoutesOnlyAndKeepsThemIfOneIsWrong() {
        save("inside", "query:k");
        save("outside", "query:k");
        actuator("POST", "/refresh", "");
        awaitRoute("inside");
        pinToA("inside", byQuery("/inside"));
        pinToA("outside", byQuery("/outside"));

        try (Output log = new Output()) {
            save("inside", "qeury:k");
            actuator("POST", "/refresh?metadata=team:inside", "");
            allOnA(byQuery("/inside"));
            assertThat(log.text()).contains("Ring on route 'inside' is wrong");
        } finally {
            save("inside", "header:X-User-Id");
        }

        actuator("POST", "/refresh?metadata=team:inside", "");
        await().until(() -> gateway.backendOf("/inside", USERS.get(0)).equals("A"));
        allOnA(user -> gateway.backendOf("/inside", user));
        allOnA(byQuery("/outside"));

        actuator("DELETE", "/routes/inside", "");
        actuator("POST", "/refresh?metadata=team:inside", "");
        await().until(() -> gateway.get("/inside").statusCode() == 404);
        assertThat(rings().routes()).containsKey("outside").doesNotContainKey("inside");
    }
}
