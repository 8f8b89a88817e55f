package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.RouteTable;
import dev.gatewaylb.ring.internal.stack.client.ClientOutcomes;
import dev.gatewaylb.ring.internal.stack.client.ClientRoutes;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.context.annotation.Bean;

/** The ring for the application's own load-balanced calls. It comes after the gateways, to hear of a refresh last. */
@AutoConfiguration(
        after = {RingAutoConfiguration.class, RingWebMvcAutoConfiguration.class},
        afterName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
@ConditionalOnBean(RouteTable.class)
public final class RingClientAutoConfiguration {

    RingClientAutoConfiguration() {}

    @Bean
    ClientRoutes ringClientRoutes(RouteTable table) {
        return new ClientRoutes(table);
    }

    @Bean
    ClientOutcomes ringClientOutcomes(ClientRoutes routes) {
        return new ClientOutcomes(routes);
    }
}
