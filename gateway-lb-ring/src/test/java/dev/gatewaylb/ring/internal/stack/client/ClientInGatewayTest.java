package dev.gatewaylb.ring.internal.stack.client;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.loadbalancer.reactive.LoadBalancedExchangeFilterFunction;
import org.springframework.web.reactive.function.client.WebClient;

/** Clients in other applications are tested in dev/integration/webmvc. */
class ClientInGatewayTest {

    @Test
    void theGatewaysOwnCallsShareARoutesPinsAndLeaveARouteWithoutRingAlone() {
        String yaml = TestGateway.ROUTES
                + route("cart", "'Ring=header:X-User-Id'")
                + "  - { id: static, uri: 'lb://cart', predicates: ['Path=/static'] }\n"
                + "gateway.ring.services.cart: { key: 'header:X-User-Id', sticky: memory, group: cart }\n";
        try (Backend a = new Backend("A");
                Backend b = new Backend("B");
                TestGateway gateway = TestGateway.of(yaml)
                        .service("cart", a.instance("ring-id", "a"))
                        .start()) {
            WebClient client = WebClient.builder()
                    .filter(gateway.bean(LoadBalancedExchangeFilterFunction.class))
                    .build();
            List<String> users = Client.keys("user", 24);
            gateway.backendsOf("/cart/", users.subList(0, 12));
            gateway.serve("cart", a.instance("ring-id", "a"), b.instance("ring-id", "b"));

            Map<String, String> called = Client.inParallel(
                    1,
                    users,
                    user -> client.get()
                            .uri("http://cart")
                            .header(USER, user)
                            .retrieve()
                            .bodyToMono(String.class)
                            .block());

            assertThat(users.subList(0, 12)).map(called::get).containsOnly("A");
            assertThat(called).isEqualTo(gateway.backendsOf("/cart/", users)).containsValue("B");
            assertThat(Stream.generate(() -> gateway.backendOf("/static", "u1")).limit(2))
                    .containsExactlyInAnyOrder("A", "B");

            // Neither may hold the other to the group's old ttl.
            gateway.refresh(yaml + "gateway.ring.defaults.ttl: 2h\n");
            assertThat(gateway.bean(RouteRegistry.class).routes().values())
                    .map(route -> route.config().ttl())
                    .containsExactly(Duration.ofHours(2), Duration.ofHours(2));
        }
    }
}
