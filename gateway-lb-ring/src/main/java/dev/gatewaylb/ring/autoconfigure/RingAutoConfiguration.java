package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.cluster.Rings;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteTable;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.time.Clock;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** The parts that do not depend on an HTTP stack. */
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
