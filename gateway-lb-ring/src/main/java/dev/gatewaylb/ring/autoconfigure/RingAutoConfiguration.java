package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.balancer.Rings;
import dev.gatewaylb.ring.discovery.Discovery;
import dev.gatewaylb.ring.pin.SharedPinStores;
import dev.gatewaylb.ring.routing.RouteTable;
import java.time.Clock;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** The parts that do not depend on an HTTP stack. */
@Internal
@AutoConfiguration(afterName = "org.springframework.cloud.loadbalancer.config.LoadBalancerAutoConfiguration")
@ConditionalOnBean(LoadBalancerClientFactory.class)
@LoadBalancerClients(defaultConfiguration = RingBalancerRegistrar.class)
public final class RingAutoConfiguration {

    RingAutoConfiguration() {}

    @Bean
    LiveSettings ringSettings(Environment environment) {
        return new LiveSettings(environment);
    }

    @Bean
    Rings rings(LiveSettings settings, ObjectProvider<Clock> clock, ObjectProvider<SharedPinStores> redis) {
        return new Rings(clock.getIfUnique(Clock::systemUTC), settings.get().shards(), redis::getObject);
    }

    @Bean
    Discovery ringDiscovery(Rings rings, LoadBalancerClientFactory clients) {
        return new Discovery(rings, clients);
    }

    @Bean
    RouteTable ringRouteTable(
            Rings rings, Discovery discovery, LiveSettings settings, ObjectProvider<SharedPinStores> redis) {
        return new RouteTable(rings, discovery, settings, () -> redis.getIfAvailable() != null);
    }
}
