package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
        splitSessions(configs, warnings);
        twoSpellings(services, warnings);
        unusedSettings(services, configured, warnings);
        warnings.stream().filter(warning -> !logged.contains(warning)).forEach(LOG::warn);
        logged = warnings;
    }

    private static void splitSessions(List<RouteConfig> configs, Set<String> warnings) {
        Map<List<String>, RouteConfig> byKey = new HashMap<>();
        for (RouteConfig config : configs) {
            KeySource learn = config.learn();
            List<String> keys = Stream.concat(
                            Stream.ofNullable(learn).map(List::of), config.key().alternatives().stream())
                    .map(sources -> new KeyExpression(List.of(sources)).toString())
                    .toList();
            for (String key : keys.isEmpty() ? List.of("its cookie") : keys) {
                RouteConfig first = byKey.putIfAbsent(List.of(config.service(), key.toLowerCase(Locale.ROOT)), config);
                boolean pinned = first != null
                        && !(first.sticky().equals(Sticky.NONE)
                                && config.sticky().equals(Sticky.NONE));
                if (first != null && pinned && !first.group().equals(config.group())) {
                    warnings.add("Routes '" + Printable.of(first.name()) + "' and '" + Printable.of(config.name())
                            + "' share the service " + config.service() + " and the key " + key
                            + ", but not their pins, so one session can end up on two instances."
                            + " Give both the same group.");
                    break;
                }
            }
        }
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
