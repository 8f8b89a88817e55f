package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteMatch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.handler.predicate.CookieRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.HeaderRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.HostRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.MethodRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteDefinitionRouteLocator;
import org.springframework.cloud.gateway.support.HasConfig;
import org.springframework.cloud.gateway.support.WeightConfig;

/** Reads a route's predicates as a {@link RouteMatch}. */
final class ReactiveMatches {

    /** The predicates whose text says all that they test. */
    private static final Set<Class<?>> COMPARABLE = Set.of(
            HostRoutePredicateFactory.class,
            MethodRoutePredicateFactory.class,
            HeaderRoutePredicateFactory.class,
            CookieRoutePredicateFactory.class);

    /** Brackets, "and", and the lambda that is always true, with which a route from a definition begins. */
    private static final Pattern CONJUNCTION =
            Pattern.compile("[()]| && |" + RouteDefinitionRouteLocator.class.getSimpleName() + "\\$\\$Lambda[\\w$/.]*");

    private ReactiveMatches() {}

    static RouteMatch of(Route route, @Nullable RouteConfig ring, boolean discovered) {
        List<HasConfig> predicates = new ArrayList<>();
        route.getPredicate().accept(predicates::add);
        // A visitor is shown neither "or", "not" nor an application's lambdas. Only the text has them.
        String rest = route.getPredicate().toString();
        for (HasConfig predicate : predicates) {
            rest = rest.replaceFirst(Pattern.quote(predicate.toString()), "");
        }
        rest = CONJUNCTION.matcher(rest).replaceAll("");

        List<RouteMatch.Path> paths = null;
        Set<Object> conditions = new HashSet<>();
        RouteMatch.Weight weight = null;
        if (!rest.isEmpty()) {
            conditions.add(route);
        }
        for (HasConfig predicate : rest.contains("||") || rest.contains("!") ? List.<HasConfig>of() : predicates) {
            Class<?> factory = predicate.getClass().getEnclosingClass();
            if (paths == null && predicate.getConfig() instanceof PathRoutePredicateFactory.Config path) {
                paths = path.getPatterns().stream().map(RouteMatch.Path::of).toList();
            } else if (predicate.getConfig() instanceof WeightConfig config) {
                weight = new RouteMatch.Weight(config.getGroup(), config.getWeight());
            } else {
                conditions.add(factory != null && COMPARABLE.contains(factory) ? predicate.toString() : predicate);
            }
        }
        return new RouteMatch(
                ring != null
                        ? ring.name()
                        : RouteFacts.hasMadeUpId(route) ? RouteFacts.nameFromPredicates(route) : route.getId(),
                ring,
                paths == null ? RouteMatch.ANY_PATH : paths,
                conditions,
                weight,
                route.getOrder(),
                discovered);
    }
}
