package dev.gatewaylb.ring.internal.stack.webmvc;

import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcPropertiesBeanDefinitionRegistrar.RouterFunctionHolder;
import org.springframework.cloud.gateway.server.mvc.config.RouteProperties;
import org.springframework.cloud.gateway.server.mvc.handler.HandlerFunctionDefinition;
import org.springframework.web.servlet.function.RouterFunction;

/** Shows {@link ServletRoutes} every bean of routes as it is made. This gateway keeps no list of its routes. */
public final class RouteFinder implements BeanPostProcessor {

    private final Supplier<ServletRoutes> routes;

    public RouteFinder(Supplier<ServletRoutes> routes) {
        this.routes = routes;
    }

    @Override
    @SuppressWarnings("unchecked") // The gateway finds the function by this name, and casts it likewise.
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ScopedObject) {
            // Its target comes here too.
            return bean;
        }
        if (name.equals("lbHandlerFunctionDefinition") && bean instanceof Function<?, ?> stock) {
            return YamlRoutes.withRing((Function<RouteProperties, HandlerFunctionDefinition>) stock);
        }
        if (bean instanceof RouterFunctionHolder yaml) {
            return routes.get().takeYaml(yaml);
        }
        return bean instanceof RouterFunction<?> java ? routes.get().takeJava(name, java) : bean;
    }
}
