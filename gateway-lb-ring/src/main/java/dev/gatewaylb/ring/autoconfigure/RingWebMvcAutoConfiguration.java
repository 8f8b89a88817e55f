package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.FilterSyntax;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.stack.webmvc.ClientVersionFilter;
import dev.gatewaylb.ring.internal.stack.webmvc.RingFilterSupplier;
import dev.gatewaylb.ring.internal.stack.webmvc.RouteFinder;
import dev.gatewaylb.ring.internal.stack.webmvc.ServletRoutes;
import dev.gatewaylb.ring.internal.stack.webmvc.ServletVersionFilter;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.annotation.RegisterReflection;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** {@code Ring} in Gateway Server WebMVC. */
@AutoConfiguration(after = RingAutoConfiguration.class)
@ConditionalOnClass(name = "org.springframework.cloud.gateway.server.mvc.config.RouterFunctionHolderFactory")
@ConditionalOnBean(RouteRegistry.class)
@ConditionalOnProperty(name = "spring.cloud.gateway.server.webmvc.enabled", matchIfMissing = true)
public final class RingWebMvcAutoConfiguration {

    RingWebMvcAutoConfiguration() {}

    @Bean
    @RegisterReflection(
            classes = {RingFilterSupplier.class, RingFilterSupplier.AnyArguments.class},
            memberCategories = {MemberCategory.INVOKE_DECLARED_CONSTRUCTORS, MemberCategory.INVOKE_DECLARED_METHODS})
    RingFilterSupplier ringFilterSupplier() {
        return new RingFilterSupplier();
    }

    @Bean
    ServletVersionFilter ringServletVersionFilter() {
        return new ServletVersionFilter();
    }

    @Bean
    ClientVersionFilter ringClientVersionFilter() {
        return new ClientVersionFilter();
    }

    @Bean
    ServletRoutes ringServletRoutes(RouteRegistry registry, ApplicationContext context) {
        return new ServletRoutes(registry, context);
    }

    @Bean
    static RouteFinder ringRouteFinder(ObjectProvider<ServletRoutes> routes) {
        return new RouteFinder(routes::getObject);
    }

    /** It must run before Spring binds the routes. */
    @Bean
    static BeanFactoryPostProcessor ringServletFilterSyntax() {
        return beans -> FilterSyntax.check(beans.getBean(Environment.class), FilterSyntax.WEBMVC);
    }
}
