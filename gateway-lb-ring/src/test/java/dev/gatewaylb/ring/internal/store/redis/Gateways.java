package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.Replica.soon;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.testing.TestGateway;
import java.util.stream.Stream;

/** What the tests through real gateways have in common. */
final class Gateways {

    /** Long enough that a busy machine never looks like an outage. */
    static final String PATIENT = "gateway.ring.redis.timeout=10s";

    private Gateways() {}

    static void awaitRedisDown(TestGateway... gateways) {
        soon().until(() -> Stream.of(gateways)
                .noneMatch(gateway -> gateway.bean(SharedPinStores.class).available()));
    }

    /** Waits until Redis answers, and has all that the gateways owe it. */
    static void awaitSaved(TestGateway... gateways) {
        soon().until(() -> Stream.of(gateways)
                .allMatch(gateway -> gateway.bean(SharedPinStores.class).available()
                        && gateway.bean(RouteRegistry.class).groups().stream()
                                .allMatch(group -> ((RedisPinStore) group.store())
                                        .backlog()
                                        .isEmpty())));
    }
}
