package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.route.FilterSyntax;
import dev.gatewaylb.ring.internal.route.RouteErrors;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.server.mvc.config.FilterProperties;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcProperties;
import org.springframework.cloud.gateway.server.mvc.config.RouteProperties;
import org.springframework.cloud.gateway.server.mvc.handler.HandlerFunctionDefinition;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;
import org.springframework.web.servlet.function.HandlerFilterFunction;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerResponse;

/** Gives each route in the properties that has a {@code Ring} the handler that a Java route names itself. */
final class YamlRoutes {

    private YamlRoutes() {}

    /** {@code stock} makes the handler of an {@code lb:} route, and the filters that stand around the route's own. */
    static Function<RouteProperties, HandlerFunctionDefinition> withRing(
            Function<RouteProperties, HandlerFunctionDefinition> stock) {
        return route -> {
            HandlerFunctionDefinition definition = stock.apply(route);
            List<FilterProperties> rings = rings(route);
            String service = service(route);
            if (rings.isEmpty() || service == null) {
                return definition;
            }
            HandlerFunction<ServerResponse> balanced = definition.higherPrecedenceFilters().stream()
                    .reduce(HandlerFilterFunction::andThen)
                    .map(filters -> filters.apply(definition.handlerFunction()))
                    .orElse(definition.handlerFunction());
            return new HandlerFunctionDefinition.Default(
                    "lb",
                    new RingHandler(service, rings.get(0).getArgs(), balanced),
                    definition.lowerPrecedenceFilters(),
                    List.of());
        };
    }

    /** Refuses what no handler would show. The properties are bound afresh, as the gateway binds them. */
    static void check(Environment environment) {
        FilterSyntax.check(environment, FilterSyntax.WEBMVC);
        GatewayMvcProperties gateway =
                Binder.get(environment).bindOrCreate(GatewayMvcProperties.PREFIX, GatewayMvcProperties.class);
        gateway.getRoutes().forEach(route -> check(route.getId(), route));
        gateway.getRoutesMap()
                .forEach((id, route) -> check(StringUtils.hasText(route.getId()) ? route.getId() : id, route));
    }

    private static void check(@Nullable String id, RouteProperties route) {
        String name = Objects.toString(id, "");
        int rings = rings(route).size();
        if (rings > 1) {
            throw RouteErrors.givenTwice(name);
        }
        if (rings == 1 && service(route) == null) {
            URI uri = route.getUri();
            boolean socket = uri != null && uri.toString().startsWith("lb:ws");
            throw RouteErrors.noService(name, uri, socket ? "; Gateway Server WebMVC does not proxy WebSockets" : "");
        }
    }

    private static @Nullable String service(RouteProperties route) {
        URI uri = route.getUri();
        return uri != null && "lb".equals(uri.getScheme()) ? uri.getHost() : null;
    }

    /** The gateway takes a filter's name with either initial. */
    private static List<FilterProperties> rings(RouteProperties route) {
        return route.getFilters().stream()
                .filter(filter -> "Ring".equals(filter.getName()) || "ring".equals(filter.getName()))
                .toList();
    }
}
