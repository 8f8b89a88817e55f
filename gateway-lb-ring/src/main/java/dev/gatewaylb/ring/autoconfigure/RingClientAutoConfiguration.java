package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.stack.client.ClientOutcomes;
import dev.gatewaylb.ring.internal.stack.client.ClientRoutes;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.context.annotation.Bean;

/** The ring for the application's own load-balanced calls. It comes after the gateways, to hear of a refresh last. */
@AutoConfiguration(
        after = {RingAutoConfiguration.class, RingWebMvcAutoConfiguration.class},
        afterName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
@ConditionalOnBean(RouteRegistry.class)
public final class RingClientAutoConfiguration {

    RingClientAutoConfiguration() {}

    @Bean
    ClientRoutes ringClientRoutes(RouteRegistry registry, Discovery discovery) {
        return new ClientRoutes(registry, discovery);
    }

    @Bean
    ClientOutcomes ringClientOutcomes(ClientRoutes routes) {
        return new ClientOutcomes(routes);
    }
}
