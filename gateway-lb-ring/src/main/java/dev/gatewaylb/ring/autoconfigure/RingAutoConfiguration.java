package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.LingerWatch;
import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.ring.internal.request.JdkProber;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.time.Clock;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** The parts that do not depend on an HTTP stack. */
@AutoConfiguration(afterName = "org.springframework.cloud.loadbalancer.config.LoadBalancerAutoConfiguration")
@ConditionalOnBean(LoadBalancerClientFactory.class)
@LoadBalancerClients(defaultConfiguration = RingBalancerRegistrar.class)
@ImportRuntimeHints(RingRuntimeHints.class)
public final class RingAutoConfiguration {

    RingAutoConfiguration() {}

    @Bean
    LiveSettings ringSettings(Environment environment) {
        return new LiveSettings(environment);
    }

    /** Its second name is that of a bean which applications may refer to. */
    @Bean({"rings", "ringRouteTable"})
    RouteRegistry rings(
            LiveSettings settings,
            ObjectProvider<Clock> clock,
            ObjectProvider<SharedPinStores> redis,
            BeanFactory beans) {
        RingClock time = new RingClock(clock.getIfUnique(Clock::systemUTC));
        return new RouteRegistry(
                settings::get, new Affinity.Stores(time, settings.get().shards(), redis::getIfAvailable, beans));
    }

    @Bean
    static ClientFactoryPostProcessor ringClientFactoryPostProcessor() {
        return new ClientFactoryPostProcessor();
    }

    @Bean
    @Lazy(false)
    Discovery ringDiscovery(RouteRegistry registry, LoadBalancerClientFactory clients, Warnings warnings) {
        Discovery discovery = new Discovery(registry, clients, warnings);
        registry.onChange(discovery::follow);
        discovery.follow();
        return discovery;
    }

    @Bean
    Warnings ringWarnings(RouteRegistry registry) {
        return registry.warnings();
    }

    @Bean
    LingerWatch ringLingerWatch(RouteRegistry registry, BeanFactory beans) {
        LingerWatch watch = new LingerWatch(registry, beans);
        registry.onChange(watch::noteAliases);
        return watch;
    }

    @Bean
    @Lazy(false)
    HealthTicker ringHealthTicker(RouteRegistry registry, ObjectProvider<Prober> prober, LingerWatch lingers) {
        HealthTicker ticker = new HealthTicker(registry, prober.getIfAvailable(JdkProber::new), lingers);
        registry.onChange(ticker::follow);
        ticker.follow();
        return ticker;
    }
}
