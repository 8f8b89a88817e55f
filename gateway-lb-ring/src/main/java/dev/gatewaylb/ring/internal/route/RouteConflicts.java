package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.RouteSpec;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Takes routes one by one, and refuses one that contradicts an earlier one. */
public final class RouteConflicts {

    private final Set<String> names = new HashSet<>();
    private final Map<List<String>, RouteSpec> groups = new HashMap<>();

    public void add(RouteSpec spec) {
        if (names.contains(spec.name())) {
            throw RouteErrors.wrong(spec.name(), "another route with Ring has the same id; give each its own");
        }
        RouteSpec first = groups.putIfAbsent(List.of(spec.service(), spec.group()), spec);
        if (first != null && !pins(first).equals(pins(spec))) {
            throw RouteErrors.wrong(
                    spec.name(),
                    "it has " + pins(spec) + ", but route '" + Printable.of(first.name()) + "' of the same group '"
                            + spec.group() + "' has " + pins(first) + "; make them equal, or use two groups");
        }
        names.add(spec.name());
    }

    private static String pins(RouteSpec spec) {
        return "sticky " + spec.sticky().name().toLowerCase(Locale.ROOT) + ", ttl " + spec.ttl() + " and max-pins "
                + spec.maxPins();
    }
}
