package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.integration.webmvc.Fleet.A;
import static dev.gatewaylb.integration.webmvc.Fleet.B;
import static dev.gatewaylb.integration.webmvc.Fleet.C;
import static dev.gatewaylb.integration.webmvc.Fleet.USERS;
import static dev.gatewaylb.integration.webmvc.Fleet.down;
import static dev.gatewaylb.integration.webmvc.Fleet.up;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A gateway and another application on one Redis. The application's clients do not retry. */
@ExtendWith(Fleet.class)
class SharedPinsTest {

    private static RedisServer redis;
    private static TestGateway gateway;
    private static TestGateway application;

    @BeforeAll
    static void start() {
        redis = RedisServer.start();
        String patient = "gateway.ring.redis.timeout=10s";
        gateway = TestGateway.of(Fleet.ROUTES + route("cart", ring("sticky: redis")))
                .properties(redis.properties())
                .properties(patient)
                .start();
        application = Caller.application("""
                        gateway.ring.services.cart: { key: "header:X-User-Id", sticky: redis, group: cart }
                        spring.cloud.loadbalancer.retry.enabled: false
                        """)
                .properties(redis.properties())
                .properties(patient)
                .properties(Stream.of(Caller.values())
                        .map(caller -> "gateway.ring.services." + service(caller) + ".key=header:" + USER)
                        .toArray(String[]::new))
                .start();
    }

    private static String service(Caller caller) {
        return List.of("web", "rest", "template", "feign")
                .get(List.of(Caller.values()).indexOf(caller));
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable each : new AutoCloseable[] {application, gateway, redis}) {
            if (each != null) {
                each.close();
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCallerFollowsTheGatewaysPins(Caller caller) {
        List<String> users = Client.keys(caller.name(), 12);
        gateway.serve("cart", up(A));
        gateway.backendsOf("/cart/", users);
        application.serve("cart", Fleet.all());

        assertThat(caller.backendsOf(application, "cart", users).values()).containsOnly("A");
    }

    @Test
    void theGatewayFollowsACallersPins() {
        application.serve("cart", up(B));
        Caller.REST_CLIENT.backendsOf(application, "cart", USERS);
        gateway.serve("cart", Fleet.all());

        assertThat(gateway.backendsOf("/cart/", USERS).values()).containsOnly("B");
    }

    @ParameterizedTest
    @EnumSource
    void withoutRetryOnlyTheCallThatMeetsACrashFails(Caller caller) {
        application.serve(service(caller), down(A), up(B), up(C));

        assertThat(Client.keys("user", 45).stream()
                        .map(user -> catchThrowable(
                                () -> caller.get(application, "http://" + service(caller), Map.of(USER, user))))
                        .filter(Objects::nonNull)
                        .count())
                .isBetween(1L, 2L);
    }
}
