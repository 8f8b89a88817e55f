package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Warns of a {@code Ring} that the gateway's other routes keep from working. */
public final class RouteTableCheck {

    private final List<RouteMatch> routes;

    private RouteTableCheck(List<RouteMatch> routes) {
        this.routes = routes;
    }

    /**
     * Replaces one stack's warnings.
     *
     * @param routes all of them, in the order in which the gateway tries them
     * @param ordered whether a route's {@code order} decides that, and not only its place in the list
     */
    public static void review(String stack, List<RouteMatch> routes, boolean ordered, Warnings warnings) {
        RouteTableCheck table = new RouteTableCheck(routes);
        Map<String, String> shadowed = new LinkedHashMap<>();
        Map<String, String> weighted = new LinkedHashMap<>();
        for (int i = 0; i < routes.size(); i++) {
            RouteMatch route = routes.get(i);
            if (route.ring() != null) {
                List<RouteMatch> earlier = routes.subList(0, i);
                shadowed(route, earlier, ordered).ifPresent(message -> shadowed.put(route.name(), message));
                table.weighted(route, earlier).ifPresent(message -> weighted.put(route.name(), message));
            }
        }
        warnings.replace(Warnings.Code.ROUTE_SHADOWED, stack, shadowed);
        warnings.replace(Warnings.Code.WEIGHT_PREDICATE, stack, weighted);
    }

    /**
     * The message for a route that an earlier one shadows. Taking only a part of its paths, or replacing a route of the
     * discovery locator, is taken to be meant.
     */
    private static Optional<String> shadowed(RouteMatch route, List<RouteMatch> earlier, boolean ordered) {
        if (route.discovered()) {
            return Optional.empty();
        }
        for (RouteMatch first : earlier) {
            for (RouteMatch.Path path : route.paths()) {
                if (first.weight() == null
                        && route.conditions().containsAll(first.conditions())
                        && first.covers(path)) {
                    String name = Printable.of(route.name());
                    String other = Printable.of(first.name());
                    String remedy = ordered && first.order() > Integer.MIN_VALUE
                            ? "Give it a lower order: { id: " + name + ", order: " + (first.order() - 1) + " }"
                            : "Put it first: routes: [ { id: " + name + " }, { id: " + other + " } ]";
                    return Optional.of("Route '" + name + "' gets no request for " + Printable.of(path)
                            + ", so its Ring does"
                            + " nothing there: " + (first.discovered() ? "the discovery locator's route '" : "route '")
                            + other + "' matches first. " + remedy);
                }
            }
        }
        return Optional.empty();
    }

    private Optional<String> weighted(RouteMatch route, List<RouteMatch> earlier) {
        RouteMatch.Weight weight = route.weight();
        if (weight == null || weight.weight() == 0) {
            return Optional.empty();
        }
        List<RouteMatch> group = routes.stream()
                .filter(other -> other.weight() != null
                        && other.weight().group().equals(weight.group())
                        && other.weight().weight() > 0)
                .toList();
        List<String> rivals = group.stream()
                .filter(other -> !sharePins(route, other))
                .map(other -> "'" + other.name() + "'")
                .toList();
        // An earlier route to the same service may take a session's later requests, by a cookie for instance. Weight
        // then places only the first.
        boolean heldEarlier = earlier.stream()
                .anyMatch(first -> first.weight() == null
                        && sharePins(route, first)
                        && route.paths().stream().allMatch(first::covers));
        if (rivals.isEmpty() || heldEarlier) {
            return Optional.empty();
        }
        String shares = IntStream.range(0, group.size())
                .mapToObj(i -> "v" + (i + 1) + ": "
                        + requireNonNull(group.get(i).weight()).weight())
                .collect(Collectors.joining(", "));
        return Optional.of(
                "Route '" + Printable.of(route.name()) + "' shares the Weight group " + Printable.of(weight.group())
                        + " with " + Printable.list(rivals)
                        + ". Weight picks a route for each request, so sessions flip between them."
                        + " Register the instances as one service, each with its version in the metadata entry version. Keep"
                        + " one route, without Weight, and split the new sessions: gateway.ring.services."
                        + Printable.of(requireNonNull(route.ring()).service()) + ".split.shares: { " + shares + " }");
    }

    /** Whether a key goes to the same instance by either route. */
    private static boolean sharePins(RouteMatch one, RouteMatch other) {
        RouteConfig a = one.ring();
        RouteConfig b = other.ring();
        return a != null
                && b != null
                && a.service().equals(b.service())
                && (a.group().equals(b.group())
                        || (a.sticky().equals(Sticky.NONE) && b.sticky().equals(Sticky.NONE)));
    }
}
