package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Warns if the cookies of all groups together could fill a request's headers. */
final class CookieBudget {

    /** Half of the 8 KiB that servers take by default. The rest is for the application's own cookies and headers. */
    private static final int MOST_BYTES = 4096;

    /** A cookie's value, its name's ending and the separators. A long identity makes it longer. */
    private static final int BYTES_BEYOND_NAME = 154;

    private record Excess(String route, String message) {}

    private final Warnings warnings;

    CookieBudget(Warnings warnings) {
        this.warnings = warnings;
    }

    void review(List<RouteConfig> configs, RingSettings settings) {
        Map<List<String>, RouteConfig> groups = new LinkedHashMap<>();
        configs.stream()
                .filter(config -> config.sticky().equals(Sticky.COOKIE))
                .forEach(config -> groups.putIfAbsent(List.of(config.service(), config.group()), config));
        Map<String, List<RouteConfig>> byPath = groups.values().stream()
                .collect(Collectors.groupingBy(
                        config -> config.cookie(settings).path(), TreeMap::new, Collectors.toList()));
        Map<String, String> found = byPath.keySet().stream()
                .map(path -> excess(path, byPath, settings))
                .filter(Objects::nonNull)
                .findFirst()
                .map(excess -> Map.of(excess.route(), excess.message()))
                .orElse(Map.of());
        warnings.replace(Warnings.Code.COOKIES_TOO_LARGE, "", found);
    }

    private static @Nullable Excess excess(String path, Map<String, List<RouteConfig>> byPath, RingSettings settings) {
        // A browser sends the cookies of every path above too.
        int count = byPath.entrySet().stream()
                .filter(above -> (path + '/').startsWith(above.getKey().replaceFirst("/?$", "/")))
                .mapToInt(above -> above.getValue().size())
                .sum();
        int bytes = count * (settings.cookie().name().length() + BYTES_BEYOND_NAME);
        return bytes <= MOST_BYTES
                ? null
                : new Excess(
                        requireNonNull(byPath.get(path)).get(0).name(),
                        count + " groups with sticky: cookie set cookies that a browser sends to " + Printable.of(path)
                                + ". On one host they come to " + bytes
                                + " bytes, and servers refuse headers over 8 KiB with a 431. Give each service's routes their own cookie-path.");
    }
}
