package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Logs what is allowed in a set of routes but is probably not meant, once for as long as it holds. */
final class RouteWarnings {

    private static final Log LOG = LogFactory.getLog(RouteRegistry.class);

    private Set<String> logged = Set.of();

    /** {@code configured} holds the ids under {@code gateway.ring.services} that should each have a route. */
    void review(List<RouteConfig> configs, Set<String> configured) {
        Set<String> services =
                configs.stream().map(RouteConfig::service).collect(Collectors.toCollection(TreeSet::new));
        Set<String> warnings = new LinkedHashSet<>();

        twoSpellings(services, warnings);
        unusedSettings(services, configured, warnings);
        warnings.stream().filter(warning -> !logged.contains(warning)).forEach(LOG::warn);
        logged = warnings;
    }

    /** They cannot be merged here: the id as it is spelt names cookies and Redis keys. */
    private static void twoSpellings(Set<String> services, Set<String> warnings) {
        Map<String, String> first = new HashMap<>();
        for (String service : services) {
            String other = first.putIfAbsent(service.toLowerCase(Locale.ROOT), service);
            if (other != null) {
                warnings.add("The service ids " + Printable.of(other) + " and " + Printable.of(service)
                        + " differ only in case, but share no pins, drains or ejections. Spell them alike.");
            }
        }
    }

    /** Not an error: the route may yet come, from a registry or an operator. */
    private static void unusedSettings(Set<String> services, Set<String> configured, Set<String> warnings) {
        Set<String> unused = new TreeSet<>(configured);
        services.forEach(service -> unused.removeAll(RingSettings.namesOf(service)));
        for (String id : unused) {
            warnings.add("gateway.ring.services." + Printable.of(id) + " has no effect yet: no route with Ring leads to"
                    + " lb://" + Printable.of(id) + ". It takes the service's id, not the route's.");
        }
    }
}
