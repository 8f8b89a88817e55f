package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Takes routes one by one, and refuses one that contradicts an earlier one. */
public final class RouteConflicts {

    private final Set<String> names = new HashSet<>();
    private final Map<List<String>, RouteConfig> groups = new HashMap<>();

    public void add(RouteConfig config) {
        if (names.contains(config.name())) {
            throw RouteErrors.wrong(config.name(), "another route with Ring has the same id; give each its own");
        }
        RouteConfig first = groups.putIfAbsent(List.of(config.service(), config.group()), config);
        if (first != null && !pins(first).equals(pins(config))) {
            throw RouteErrors.wrong(
                    config.name(),
                    "it has " + pins(config) + ", but route '" + Printable.of(first.name()) + "' of the same group '"
                            + config.group() + "' has " + pins(first)
                            + (first.auto() == config.auto() ? "" : ", where sticky: auto has chosen for one of them")
                            + "; make them equal, or use two groups");
        }
        names.add(config.name());
    }

    /** What the routes of a group must agree on. */
    static String pins(RouteConfig config) {
        return "sticky " + config.sticky() + ", ttl " + config.ttl()
                + " and max-pins " + config.maxPins()
                + (config.sticky().equals(Sticky.COOKIE) && !config.cookiePath().isEmpty()
                        ? " with cookie-path " + config.cookiePath()
                        : "");
    }
}
