package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.CookieSeal;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.Hearsay;
import dev.gatewaylb.ring.internal.discovery.LingerWatch;
import dev.gatewaylb.ring.internal.discovery.RegisteredGateways;
import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.ring.internal.request.JdkProber;
import dev.gatewaylb.ring.internal.route.Drains;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.internal.store.peers.GatewayList;
import dev.gatewaylb.ring.internal.store.peers.PeerSharing;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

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

    @Bean
    LiveSettings.Refresh ringSettingsRefresh(LiveSettings settings, Warnings warnings) {
        return new LiveSettings.Refresh(settings, warnings);
    }

    @Bean
    RouteRegistry rings(
            LiveSettings settings,
            ObjectProvider<Clock> clock,
            ObjectProvider<Sharing> sharings,
            AutoChoice auto,
            BeanFactory beans) {
        RingClock time = new RingClock(clock.getIfUnique(Clock::systemUTC));
        RouteRegistry registry = new RouteRegistry(
                settings::get,
                new Affinity.Stores(
                        time,
                        settings.get().shards(),
                        SingletonSupplier.of(() -> sharings.stream().toList()),
                        auto::get,
                        beans));
        registry.onChange(auto::routesChanged);
        return registry;
    }

    @Bean
    GatewayList ringGatewayList(LiveSettings settings, Environment environment, BeanFactory beans) {
        return new RegisteredGateways(settings.get().peers(), environment, beans);
    }

    @Bean
    AutoChoice ringAutoChoice(
            LiveSettings settings,
            ObjectProvider<AutoChoice.Redis> redis,
            GatewayList gateways,
            ObjectProvider<RouteRegistry> registry) {
        return new AutoChoice(
                settings.get(),
                () -> redis.stream().anyMatch(AutoChoice.Redis::isConfigured),
                gateways,
                SingletonSupplier.of(registry::getObject));
    }

    @Bean
    @Lazy(false)
    PeerSharing ringPeerSharing(LiveSettings settings, GatewayList gateways, RouteRegistry registry) {
        Supplier<List<byte[]>> secrets =
                () -> Optional.ofNullable(settings.get().seal())
                        .map(CookieSeal::secrets)
                        .orElse(List.of());
        PeerSharing peers = new PeerSharing(settings.get().peers(), gateways, secrets, registry::clock);
        registry.onChange(() -> peers.want(settings.get().seal() != null
                && registry.groups().stream().anyMatch(group -> group.holder() == Affinity.Holder.CLIENT)));
        return peers;
    }

    @Bean
    SharingLifecycle ringSharingLifecycle(RouteRegistry registry, ConfigurableApplicationContext context) {
        return new SharingLifecycle(registry, context);
    }

    @Bean
    @Lazy(false)
    Drains ringDrains(RouteRegistry registry) {
        return Drains.following(registry);
    }

    @Bean
    @Lazy(false)
    Hearsay ringHearsay(RouteRegistry registry) {
        Hearsay hearsay = new Hearsay(registry);
        registry.follow(hearsay::tell);
        return hearsay;
    }

    @Bean
    static ClientFactoryPostProcessor ringClientFactoryPostProcessor() {
        return new ClientFactoryPostProcessor();
    }

    @Bean
    @Lazy(false)
    Discovery ringDiscovery(
            RouteRegistry registry, LoadBalancerClientFactory clients, Warnings warnings, LingerWatch lingers) {
        Discovery discovery = new Discovery(registry, clients, warnings, lingers);
        registry.onChange(discovery::follow);
        discovery.follow();
        return discovery;
    }

    @Bean
    Warnings ringWarnings(RouteRegistry registry) {
        return registry.warnings();
    }

    @Bean
    LingerWatch ringLingerWatch(RouteRegistry registry, Hearsay hearsay, BeanFactory beans) {
        LingerWatch watch = new LingerWatch(registry, hearsay, beans);
        registry.onChange(watch::review);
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
