package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.gateway.RingGatewayFilterFactory;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.route.FilterSyntax;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.stack.webflux.DepartedPools;
import dev.gatewaylb.ring.internal.stack.webflux.GatewayProber;
import dev.gatewaylb.ring.internal.stack.webflux.HandshakeWatch;
import dev.gatewaylb.ring.internal.stack.webflux.OwnLocatorCheck;
import dev.gatewaylb.ring.internal.stack.webflux.RingRouteLocator;
import dev.gatewaylb.ring.internal.stack.webflux.VersionHeaderFilter;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.route.CachingRouteLocator;
import org.springframework.cloud.gateway.route.CompositeRouteLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Flux;
import reactor.netty.http.client.HttpClient;

/** {@code Ring} in the reactive gateway. */
@AutoConfiguration(
        after = RingAutoConfiguration.class,
        beforeName = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
@ConditionalOnClass(name = "org.springframework.cloud.gateway.route.CachingRouteLocator")
@ConditionalOnBean(RouteRegistry.class)
@ConditionalOnProperty(name = "spring.cloud.gateway.server.webflux.enabled", matchIfMissing = true)
public final class RingGatewayAutoConfiguration {

    RingGatewayAutoConfiguration() {}

    @Bean
    RingGatewayFilterFactory ringGatewayFilterFactory() {
        return new RingGatewayFilterFactory();
    }

    @Bean
    DepartedPools ringDepartedPools(RouteRegistry rings, ObjectProvider<HttpClient> client) {
        DepartedPools pools = new DepartedPools(rings, client);
        rings.follow(pools::sweep);
        return pools;
    }

    @Bean
    static VersionHeaderFilter ringVersionHeaderFilter() {
        return new VersionHeaderFilter();
    }

    @Bean
    HandshakeWatch ringHandshakeWatch() {
        return new HandshakeWatch();
    }

    @Bean
    Prober ringProber(ObjectProvider<HttpClient> client) {
        return new GatewayProber(client::getObject);
    }

    /** Declared before the next bean, so that its condition sees only the application's. */
    @Bean
    @ConditionalOnBean(name = "cachedCompositeRouteLocator")
    OwnLocatorCheck ringOwnLocatorCheck(
            @Qualifier("cachedCompositeRouteLocator") RouteLocator own,
            RouteRegistry registry,
            ApplicationContext context) {
        return new OwnLocatorCheck(own, registry, context);
    }

    /** The gateway's own bean of this name, with the ring's locator between its two layers. */
    @Bean
    @Primary
    @ConditionalOnMissingBean(name = "cachedCompositeRouteLocator")
    RouteLocator cachedCompositeRouteLocator(
            List<RouteLocator> locators, RouteRegistry registry, GatewayProperties gateway, BeanFactory beans) {
        return new CachingRouteLocator(
                new RingRouteLocator(new CompositeRouteLocator(Flux.fromIterable(locators)), registry, gateway, beans));
    }

    /** It must run before Spring binds the routes. */
    @Bean
    static BeanFactoryPostProcessor ringFilterSyntax() {
        return beans -> FilterSyntax.check(beans.getBean(Environment.class), FilterSyntax.WEBFLUX);
    }
}
