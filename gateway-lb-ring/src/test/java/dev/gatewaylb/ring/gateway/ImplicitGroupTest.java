package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/** Routes to one service share their sessions with no {@code group}, whatever happens to the list of routes. */
class ImplicitGroupTest {

    private static final String SECRET = "gateway.ring.secrets: AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=\n";

    private static final Map<String, String> MODES = Map.of(
            "memory", "key: 'header:X-User-Id', sticky: memory",
            "redis", "key: 'header:X-User-Id', sticky: redis",
            "learned", "learn: 'cookie:SID', sticky: redis",
            "cookie", "sticky: cookie",
            "sealed", "learn: 'cookie:SID', sticky: sealed-id");

    @AutoClose
    final RedisServer redis = RedisServer.start();

    @AutoClose
    final SessionBackend a = new SessionBackend("A");

    @AutoClose
    final SessionBackend b = new SessionBackend("B");

    /** For each mode a service of its name, with these routes. {@code more} may use ID for the route's id. */
    private static String routes(String more, String... names) {
        StringBuilder yaml = new StringBuilder(SECRET + ROUTES);
        MODES.forEach((mode, arguments) -> Stream.of(names)
                .forEach(name -> yaml.append(
                        "  - { id: ID, uri: 'lb://%s', predicates: ['Path=/ID'], filters: [{ name: Ring, args: { %s } }] }\n"
                                .formatted(mode, arguments + more)
                                .replaceAll("\\bID\\b", mode + '-' + name))));
        return yaml.toString();
    }

    private TestGateway start(String yaml, ServiceInstance... instances) {
        TestGateway.Builder builder = TestGateway.of(yaml).properties(redis.properties());
        MODES.keySet().forEach(mode -> builder.service(mode, instances));
        return builder.start();
    }

    /** Begins a session in each mode on A, which then drains, so that only its pin leads back there. */
    private Map<String, User> begin(TestGateway gateway, String route) {
        Map<String, User> users = new HashMap<>();
        for (String mode : MODES.keySet()) {
            gateway.serve(mode, a.instance());
            users.put(mode, new User("first seen on " + route));
            assertThat(users.get(mode).visit(gateway, "/" + mode + '-' + route)).isEqualTo("A");
            gateway.serve(mode, a.instance("ring-draining", "true"), b.instance());
        }
        return users;
    }

    private void assertAtHome(TestGateway gateway, Map<String, User> users, String... routes) {
        users.forEach((mode, user) -> assertThat(List.of(routes))
                .map(route -> user.visit(gateway, "/" + mode + '-' + route))
                .as(mode)
                .containsOnly("A"));
        assertThat(a.lost() + b.lost()).isZero();
    }

    private static void refresh(TestGateway gateway, String... names) {
        gateway.refresh(routes("", names));
        await().until(() -> gateway.get("/cookie-" + names[0]).statusCode() == 200
                && gateway.bean(RouteRegistry.class).routes().size() == names.length * MODES.size());
    }

    @Test
    void noSessionIsLostAsRoutesAreAddedReorderedAndRemoved() {
        try (TestGateway gateway = start(routes("", "pages"), a.instance())) {
            Map<String, User> alone = begin(gateway, "pages");

            refresh(gateway, "api", "pages");
            assertAtHome(gateway, alone, "api", "pages");
            Map<String, User> shared = begin(gateway, "api");
            assertAtHome(gateway, shared, "pages", "api");

            refresh(gateway, "upload", "pages", "api");
            assertAtHome(gateway, alone, "upload");
            assertAtHome(gateway, shared, "upload");

            refresh(gateway, "upload");
            assertAtHome(gateway, alone, "upload");
            assertAtHome(gateway, shared, "upload");
        }
    }

    /** A route that names itself as its group stores what every route without a group stored in 0.2.0. */
    @Test
    void whatWasStoredUnderARoutesOwnNameLeadsHomeAfterARestart() {
        Map<String, User> users;
        try (TestGateway before = start(routes(", group: ID", "api", "pages"), a.instance())) {
            users = begin(before, "pages");
        }
        users.remove("memory");

        try (TestGateway after = start(routes("", "api", "pages"), a.instance("ring-draining", "true"), b.instance())) {
            assertAtHome(after, users, "api", "pages");
        }
    }

    @Test
    void routesWithOneKeyAndDifferentModesFormAGroupForEachMode() {
        String yaml = routes("", "api", "pages").replace("lb://redis", "lb://memory");
        try (TestGateway gateway = start(yaml, a.instance())) {
            Map<String, Route> routes = gateway.bean(RouteRegistry.class).routes();
            assertThat(routes.get("memory-api").group())
                    .isSameAs(routes.get("memory-pages").group());
            assertThat(routes.get("redis-api").group())
                    .isSameAs(routes.get("redis-pages").group())
                    .isNotSameAs(routes.get("memory-api").group());
        }
    }

    @Test
    void theNamesOfSharedGroupsAreAStoredFormat() {
        try (TestGateway gateway = start(routes("", "api", "pages"), a.instance())) {
            Map<String, Route> routes = gateway.bean(RouteRegistry.class).routes();

            assertThat(List.of("redis-api", "redis-pages", "sealed-api", "cookie-api"))
                    .map(id -> routes.get(id).group().name())
                    .containsExactly("key:header:x-user-id", "key:header:x-user-id", "learn:cookie:SID", "key:");
        }
    }
}
