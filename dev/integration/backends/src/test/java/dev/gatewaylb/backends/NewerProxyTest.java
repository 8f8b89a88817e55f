package dev.gatewaylb.backends;

import dev.gatewaylb.testing.ProxyContract;
import dev.gatewaylb.testing.TestGateway;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NewerProxyTest extends ProxyContract {

    NewerProxyTest() {
        super("webflux");
    }

    /** Every address is trusted here, so the headers are read by the server and then again by the ring. */
    @Test
    void theServerMayApplyTheTrustedProxiesItself() {
        try (TestGateway gateway = start(
                "spring.cloud.gateway.server.webflux.trusted-proxies=.*",
                "spring.cloud.gateway.server.webflux.httpserver.customizer-enabled=true")) {
            assertBelieved(gateway);
            assertStandardHeaderBelieved(gateway);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"web-server", "framework"})
    void bootFoursStrategyIsFollowed(String strategy) {
        try (TestGateway gateway = start(
                "server.request.header.forwarded.strategy=" + strategy,
                "server.request.header.forwarded.naming=rfc-7239")) {
            assertStandardHeaderBelieved(gateway);
        }
    }
}
