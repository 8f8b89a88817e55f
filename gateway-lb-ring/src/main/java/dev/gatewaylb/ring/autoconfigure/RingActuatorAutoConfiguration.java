package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.actuate.Drains;
import dev.gatewaylb.ring.internal.actuate.EndpointHints;
import dev.gatewaylb.ring.internal.actuate.Gateways;
import dev.gatewaylb.ring.internal.actuate.RingEndpoint;
import dev.gatewaylb.ring.internal.actuate.RingMetrics;
import dev.gatewaylb.ring.internal.actuate.SecretMask;
import dev.gatewaylb.ring.internal.actuate.TraceTags;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.expose.EndpointExposure;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** What operators use, each part only if the application has the library for it. */
@AutoConfiguration(after = RingAutoConfiguration.class)
@ConditionalOnBean(RouteRegistry.class)
public final class RingActuatorAutoConfiguration {

    RingActuatorAutoConfiguration() {}

    @Bean
    @Lazy(false)
    Drains ringDrains(RouteRegistry rings, ObjectProvider<SharedPinStores> redis) {
        return Drains.following(rings, redis.getIfAvailable());
    }

    @Bean
    @Lazy(false)
    Gateways ringGateways(
            RouteRegistry rings,
            Discovery discovery,
            LoadBalancerClientFactory clients,
            ObjectProvider<SharedPinStores> redis) {
        return Gateways.answering(rings, discovery, clients, redis.getIfAvailable());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration")
    @ImportRuntimeHints(EndpointHints.class)
    static class Actuator {

        @Bean
        @ConditionalOnAvailableEndpoint(exposure = EndpointExposure.WEB)
        RingEndpoint ringEndpoint(
                RouteRegistry rings,
                Gateways gateways,
                Drains drains,
                ObjectProvider<SharedPinStores> redis,
                EndpointAccessResolver access) {
            return new RingEndpoint(rings, gateways, drains, redis.getIfAvailable(), access);
        }

        @Bean
        SecretMask ringSecretMask(Environment environment) {
            return new SecretMask(environment);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.binder.MeterBinder")
    static class Metrics {

        @Bean
        RingMetrics ringMetrics(RouteRegistry rings, ObjectProvider<SharedPinStores> redis) {
            return new RingMetrics(rings, redis.getIfAvailable());
        }
    }

    /** The same on both stacks, under the two names that applications may refer to. */
    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    TraceTags ringReactiveTraceTags() {
        return new TraceTags();
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    TraceTags ringServletTraceTags() {
        return new TraceTags();
    }
}
