package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;

import dev.gatewaylb.testing.TestGateway;
import java.util.stream.Stream;

/** What the tests through real gateways have in common. */
final class Gateways {

    /** Long enough that a busy machine never looks like an outage. */
    static final String PATIENT = "gateway.ring.redis.timeout=10s";

    private Gateways() {}

    static void awaitRedisDown(TestGateway... gateways) {
        soon().until(() -> Stream.of(gateways)
                .noneMatch(gateway -> gateway.bean(RedisSharing.class).available()));
    }

    /** Waits until Redis answers, and has all that the gateways owe it. */
    static void awaitSaved(TestGateway... gateways) {
        soon().until(() -> Stream.of(gateways)
                .allMatch(gateway -> gateway.bean(RedisSharing.class).isSettled()));
    }
}
