package dev.gatewaylb.ring.internal.stack.webmvc;

import java.lang.reflect.Method;
import java.util.Collection;
import java.util.List;
import org.springframework.cloud.gateway.server.mvc.common.Configurable;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.cloud.gateway.server.mvc.filter.FilterSupplier;
import org.springframework.util.ClassUtils;
import org.springframework.web.servlet.function.HandlerFilterFunction;
import org.springframework.web.servlet.function.ServerResponse;

/** The filter named {@code Ring} in YAML. It reads the key where it stands; {@link RingHandler} does the rest. */
public final class RingFilterSupplier implements FilterSupplier {

    /** Binding would drop misspelt arguments, so {@link YamlRoutes} takes them from the route's properties. */
    public static final class AnyArguments {}

    @Override
    public Collection<Method> get() {
        return List.of(ClassUtils.getMethod(RingFilterSupplier.class, "ring", AnyArguments.class));
    }

    @Configurable
    public static HandlerFilterFunction<ServerResponse, ServerResponse> ring(AnyArguments arguments) {
        return (request, next) -> {
            String route = MvcUtils.getAttribute(request, MvcUtils.GATEWAY_ROUTE_ID_ATTR);
            return ServletExchange.of(request).begin(route, request, next);
        };
    }
}
