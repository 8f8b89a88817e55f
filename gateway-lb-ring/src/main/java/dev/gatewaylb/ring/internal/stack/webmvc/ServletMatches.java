package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteMatch;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.server.mvc.common.ArgumentSupplier;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.cloud.gateway.server.mvc.common.WeightConfig;
import org.springframework.core.io.Resource;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.RequestPredicate;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerRequest;

/** Reads the predicates of the application's routes as {@link RouteMatch}es, in the order in which they are tried. */
final class ServletMatches implements RouterFunctions.Visitor {

    /** One call of a predicate's visitor. */
    private record Step(String name, List<Object> arguments) {}

    private final Map<String, Route> installed;
    private final List<RouteMatch> found = new ArrayList<>();
    private @Nullable String id;
    private int nests;

    private ServletMatches(Map<String, Route> installed) {
        this.installed = installed;
    }

    static List<RouteMatch> in(RouterFunction<?> routes, Map<String, Route> installed) {
        ServletMatches matches = new ServletMatches(installed);
        routes.accept(matches);
        return matches.found;
    }

    @Override
    public void attributes(Map<String, Object> attributes) {
        if (attributes.get(MvcUtils.GATEWAY_ROUTE_ID_ATTR) instanceof String given) {
            id = given;
        }
    }

    @Override
    public void route(RequestPredicate predicate, HandlerFunction<?> handler) {
        List<RouteMatch.Path> paths = null;
        Set<Object> conditions = new HashSet<>();
        RouteMatch.Weight weight = null;
        for (List<Step> term : terms(predicate)) {
            if (paths == null
                    && nests == 0
                    && term.stream().allMatch(step -> step.name().matches("path|startOr|or|endOr"))) {
                paths = term.stream()
                        .flatMap(step -> step.arguments().stream())
                        .map(pattern -> RouteMatch.Path.of((String) pattern))
                        .toList();
            } else if (term.get(0).name().equals("unknown")
                    && term.get(0).arguments().get(0) instanceof ArgumentSupplier<?> supplier
                    && supplier.getArgumentSuppliedEvent().getArgument() instanceof WeightConfig config) {
                weight = new RouteMatch.Weight(config.getGroup(), config.getWeight());
            } else if (nests == 0) {
                conditions.add(term);
            }
        }
        if (nests > 0) {
            // Its paths are relative, and its nests add conditions.
            conditions.add(new Object());
        }
        String name = handler instanceof RingHandler ring ? ring.route() : null;
        Route ring = name == null ? null : installed.get(name);
        found.add(new RouteMatch(
                name != null ? name : id != null ? id : predicate.toString(),
                ring == null ? null : ring.config(),
                paths == null ? RouteMatch.ANY_PATH : paths,
                conditions,
                weight,
                0,
                false));
    }

    /** The parts that "and" joins. */
    private static List<List<Step>> terms(RequestPredicate predicate) {
        List<Step> steps = new ArrayList<>();
        FoundHandler.visit(predicate, (name, arguments) -> steps.add(new Step(name, arguments)));
        List<List<Step>> terms = new ArrayList<>();
        int depth = 0;
        for (Step step : steps) {
            if (depth > 0) {
                terms.get(terms.size() - 1).add(step);
            } else if (!step.name().matches("startAnd|and|endAnd")) {
                terms.add(new ArrayList<>(List.of(step)));
            }
            depth += step.name().matches("start(Or|Negate)") ? 1 : step.name().matches("end(Or|Negate)") ? -1 : 0;
        }
        return terms;
    }

    @Override
    public void startNested(RequestPredicate predicate) {
        nests++;
    }

    @Override
    public void endNested(RequestPredicate predicate) {
        nests--;
    }

    @Override
    public void resources(Function<ServerRequest, Optional<Resource>> lookup) {}

    @Override
    public void unknown(RouterFunction<?> routes) {}
}
