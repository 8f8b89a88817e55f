package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.actuate.HiddenKeyServletFilter;
import dev.gatewaylb.ring.internal.actuate.HiddenKeyWebFilter;
import dev.gatewaylb.ring.internal.actuate.RingEndpoint;
import dev.gatewaylb.ring.internal.actuate.StatusPageServletFilter;
import dev.gatewaylb.ring.internal.actuate.StatusPageWebFilter;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.expose.EndpointExposure;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Goes into the context that serves Actuator, so that with a management port no gateway traffic meets these filters. */
@ManagementContextConfiguration(proxyBeanMethods = false)
@ConditionalOnAvailableEndpoint(endpoint = RingEndpoint.class, exposure = EndpointExposure.WEB)
public final class RingManagementConfiguration {

    RingManagementConfiguration() {}

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class Reactive {

        @Bean
        HiddenKeyWebFilter ringHiddenKeyFilter(PathMappedEndpoints endpoints) {
            return new HiddenKeyWebFilter(endpoints);
        }

        @Bean
        StatusPageWebFilter ringStatusPageFilter(PathMappedEndpoints endpoints) {
            return new StatusPageWebFilter(endpoints);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class Servlet {

        @Bean
        HiddenKeyServletFilter ringHiddenKeyFilter(PathMappedEndpoints endpoints) {
            return new HiddenKeyServletFilter(endpoints);
        }

        @Bean
        StatusPageServletFilter ringStatusPageFilter(PathMappedEndpoints endpoints) {
            return new StatusPageServletFilter(endpoints);
        }
    }
}
