package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.route.RouteConfig;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.discovery.DiscoveryLocatorProperties;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;

/** What {@code Ring} needs to know of a gateway's route. */
final class RouteFacts {

    private static final Pattern UUID_ID = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    /** What differs between processes in a predicate's text. */
    private static final Pattern OBJECT_NAME = Pattern.compile("[\\w.$]*\\$\\$Lambda[\\w$/@]*|@\\p{XDigit}{1,8}\\b");

    private RouteFacts() {}

    /** The id in {@code lb://id} or {@code lb:ws://id}; null for any other URI. */
    static @Nullable String service(Route route) {
        URI uri = route.getUri();
        if (!"lb".equals(uri.getScheme())) {
            return null;
        }
        return (uri.isOpaque() ? URI.create(uri.getSchemeSpecificPart()) : uri).getHost();
    }

    /** A route without an id gets a random UUID at each refresh. */
    static boolean hasMadeUpId(Route route) {
        return UUID_ID.matcher(route.getId()).matches();
    }

    /** The same at each refresh and on each gateway. It names cookies and Redis keys, so it is a stored format. */
    static String nameFromPredicates(Route route) {
        List<String> predicates = new ArrayList<>();
        route.getPredicate()
                .accept(predicate -> predicates.add(
                        predicate.getConfig() instanceof PathRoutePredicateFactory.Config path
                                ? path.getPatterns().toString()
                                : OBJECT_NAME.matcher(predicate.toString()).replaceAll("")));
        return RouteConfig.madeUpName(Objects.toString(service(route), "route"), predicates);
    }

    /** The patterns of the route's {@code Path} predicates. */
    static List<String> paths(Route route) {
        List<String> patterns = new ArrayList<>();
        route.getPredicate().accept(predicate -> {
            if (predicate.getConfig() instanceof PathRoutePredicateFactory.Config path) {
                patterns.addAll(path.getPatterns());
            }
        });
        return patterns;
    }

    /** Whether the discovery locator made the route, which then vanishes whenever the registry fails. */
    static boolean comesFromRegistry(String id, @Nullable DiscoveryLocatorProperties locator) {
        String prefix = locator == null ? null : locator.getRouteIdPrefix();
        return (prefix == null || prefix.isBlank()) ? id.contains("DiscoveryClient_") : id.startsWith(prefix);
    }
}
