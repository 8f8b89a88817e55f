package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Puts the routes that name no group into one, if they lead to one service by the same key and keep pins alike.
 *
 * <p>A group's name is part of its cookies, seals and pins. A route that stands alone uses its own name, and several use a
 * name made of their key. Each also honours the other names as its former groups, so a route can join or leave.
 */
final class ImplicitGroups {

    /** How many names of routes that a refresh has removed a group goes on honouring. */
    private static final int MOST_REMEMBERED = 8;

    private record Shared(String service, Sticky sticky, String name) {
        static Shared of(RouteConfig route) {
            return new Shared(route.service(), route.sticky(), sharedName(route));
        }
    }

    private ImplicitGroups() {}

    /**
     * The routes, each with its groups.
     *
     * @param others the application's own calls, which may name a group but join none unasked
     * @param before the routes that are installed
     */
    static List<RouteConfig> resolve(List<RouteConfig> routes, List<RouteConfig> others, List<RouteConfig> before) {
        Set<List<String>> named = Stream.concat(routes.stream(), others.stream())
                .filter(route -> !route.groups().isEmpty())
                .map(route -> List.of(route.service(), route.group()))
                .collect(Collectors.toSet());
        Map<List<Object>, List<RouteConfig>> alike = routes.stream()
                .filter(route -> route.groups().isEmpty() && !route.sticky().equals(Sticky.NONE))
                .sorted(Comparator.comparing(RouteConfig::name))
                .collect(Collectors.groupingBy(
                        route -> List.of(Shared.of(route), RouteConflicts.pins(route)),
                        LinkedHashMap::new,
                        Collectors.toList()));
        Map<String, RouteConfig> resolved = new HashMap<>();
        Set<List<String>> taken = new HashSet<>();
        for (List<RouteConfig> members : alike.values()) {
            Shared shared = Shared.of(members.get(0));
            List<String> names = members.stream().map(RouteConfig::name).toList();
            // If another route or a client names one of these routes as its group, the sessions must stay under that
            // name.
            String own = names.stream()
                    .filter(name -> named.contains(List.of(shared.service(), name)))
                    .findFirst()
                    .orElseGet(() -> names.size() > 1 && taken.add(List.of(shared.service(), shared.name()))
                            ? shared.name()
                            : names.get(0));
            List<String> remembered = remembered(shared, names, before);
            for (RouteConfig route : members) {
                List<String> groups = Stream.of(List.of(own, route.name(), shared.name()), names, remembered)
                        .flatMap(List::stream)
                        .distinct()
                        .toList();
                resolved.put(route.name(), route.choosing(route.sticky(), groups));
            }
        }
        return routes.stream()
                .map(route -> resolved.getOrDefault(route.name(), route))
                .toList();
    }

    private static List<String> remembered(Shared shared, List<String> present, List<RouteConfig> before) {
        return before.stream()
                .filter(route -> route.groups().contains(shared.name())
                        && Shared.of(route).equals(shared))
                .flatMap(route -> route.groups().stream())
                .filter(name -> !name.equals(shared.name()) && !present.contains(name))
                .distinct()
                .limit(MOST_REMEMBERED)
                .toList();
    }

    /** It names cookies and Redis keys, so it is a stored format. */
    private static String sharedName(RouteConfig route) {
        KeySource learn = route.learn();
        return learn != null
                ? "learn:" + inOneCase(learn)
                : "key:" + route.key().map(ImplicitGroups::inOneCase);
    }

    private static KeySource inOneCase(KeySource source) {
        return source.kind() == KeySource.Kind.HEADER
                ? new KeySource(source.kind(), source.name().toLowerCase(Locale.ROOT))
                : source;
    }
}
