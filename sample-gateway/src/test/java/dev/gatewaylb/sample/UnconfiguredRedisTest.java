package dev.gatewaylb.sample;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.TestGateway;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.registry.ReactiveHealthContributorRegistry;

/** The library calls Boot's health registry by name, and this module has Boot 4's. */
class UnconfiguredRedisTest {

    @Test
    void leavesHealthWithTheFirstRing() {
        try (TestGateway gateway = TestGateway.of(ROUTES + route("cart")).start()) {
            ReactiveHealthContributorRegistry checks = gateway.bean(ReactiveHealthContributorRegistry.class);
            assertThat(checks.getContributor("redis")).isNotNull();

            gateway.refresh(ROUTES + route("cart", "'Ring=header:X-User-Id'"));

            await().until(() -> checks.getContributor("redis") == null);
        }
    }
}
