package dev.gatewaylb.ring.spring;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestGateway;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.route.CachingRouteLocator;
import org.springframework.cloud.gateway.route.CompositeRouteLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import reactor.core.publisher.Flux;

/** An application that declares the gateway's route cache itself, where the library would put its own. */
class OwnRouteLocatorTest {

    static final String WITH_RING = ROUTES + route("plain") + route("cart", "'Ring=header:X-User-Id'");

    static class OwnLocator {
        @Bean
        @Primary
        RouteLocator cachedCompositeRouteLocator(List<RouteLocator> locators) {
            return new CachingRouteLocator(new CompositeRouteLocator(Flux.fromIterable(locators)));
        }
    }

    @Test
    void aRingRouteStopsStartUpAndSaysWhy() {
        assertThatThrownBy(() ->
                        TestGateway.of(WITH_RING).sources(OwnLocator.class).start())
                .hasMessageContainingAll("Ring on route 'cart'", "cachedCompositeRouteLocator", "Remove that bean");
    }

    @Test
    void itStartsWithoutRingAndASwitchedOffRingDoesNothing() {
        try (Backend a = new Backend("A");
                Backend b = new Backend("B");
                TestGateway gateway = TestGateway.of(ROUTES + route("cart"))
                        .sources(OwnLocator.class)
                        .service("cart", a.instance(), b.instance())
                        .start()) {
            assertThat(gateway.backendOf("/cart/", "alice")).isIn("A", "B");

            gateway.refresh(WITH_RING + "gateway.ring.enabled: false\n");

            assertThat(Stream.generate(() -> gateway.backendOf("/cart/", "alice"))
                            .limit(4))
                    .containsExactlyInAnyOrder("A", "B", "A", "B");
        }
    }
}
