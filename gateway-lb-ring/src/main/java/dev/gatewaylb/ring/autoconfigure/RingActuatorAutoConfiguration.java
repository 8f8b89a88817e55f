package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.actuate.EndpointHints;
import dev.gatewaylb.ring.internal.actuate.Gateways;
import dev.gatewaylb.ring.internal.actuate.RingEndpoint;
import dev.gatewaylb.ring.internal.actuate.RingMetrics;
import dev.gatewaylb.ring.internal.actuate.SecretMask;
import dev.gatewaylb.ring.internal.actuate.TraceTags;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Drains;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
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
    Gateways ringGateways(RouteRegistry rings, Discovery discovery, LoadBalancerClientFactory clients) {
        return Gateways.answering(rings, discovery, clients);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration")
    @ImportRuntimeHints(EndpointHints.class)
    static class Actuator {

        @Bean
        @ConditionalOnAvailableEndpoint(exposure = EndpointExposure.WEB)
        RingEndpoint ringEndpoint(
                RouteRegistry rings,
                Discovery discovery,
                Gateways gateways,
                Drains drains,
                EndpointAccessResolver access) {
            return new RingEndpoint(rings, discovery, gateways, drains, access);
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
        RingMetrics ringMetrics(RouteRegistry rings, Discovery discovery) {
            return new RingMetrics(rings, discovery);
        }
    }

    @Bean
    @ConditionalOnWebApplication
    TraceTags ringTraceTags() {
        return new TraceTags();
    }
}
