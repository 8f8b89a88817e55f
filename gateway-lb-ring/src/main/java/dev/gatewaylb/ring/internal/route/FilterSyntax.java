package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Refuses a {@code Ring} in the properties that would not reach the filter as it was meant. Spring drops some of these
 * without a word, and fails on the others with errors that do not name the cause.
 */
public final class FilterSyntax {

    public static final String WEBFLUX = "spring.cloud.gateway.server.webflux.";
    public static final String WEBMVC = "spring.cloud.gateway.server.webmvc.";

    private static final Log LOG = LogFactory.getLog(FilterSyntax.class);

    /** A route or the default filters; the route's own field; an index into that; and the rest. */
    private static final Pattern PROPERTY = Pattern.compile(
            "(routes(?:\\.\\d+)?|routes-?map\\.[^.]+|default-?filters)(?:\\.([a-z][^.]*))?(?:\\.(\\d{1,6}))?(?:\\.(.+))?");

    private static final Pattern NEARLY_RING = Pattern.compile("(?is)\\s*ring(?:[\\s=:].*)?");
    private static final String FORMS =
            "\"Ring=header:X-User-Id,cookie:uid\", or { name: Ring, args: { key: \"header:X-User-Id\", ttl: 2h } }";

    /** One list of a route in one property source, such as its filters. */
    private record Place(String route, String field) {

        boolean holdsFilters() {
            return field.equals("filters") || route.equals("defaultfilters");
        }

        /** Spring takes a list whole from the first source that has any of it. */
        String outermostList() {
            return route.startsWith("routesmap") ? route + '.' + field : route.replaceFirst("\\..*", "");
        }
    }

    private final String prefix;
    private final List<IllegalArgumentException> errors = new ArrayList<>();

    /** By index, each entry's properties. A shortcut's is named "". */
    private final Map<Place, Map<Integer, Map<String, String>>> lists = new LinkedHashMap<>();

    /** The entries with {@code name: Ring} that a source before theirs has replaced. */
    private final Set<List<Object>> replacedRings = new HashSet<>();

    private FilterSyntax(String prefix) {
        this.prefix = prefix;
    }

    /** Throws an {@link IllegalArgumentException} that names the route and the right form. */
    public static void check(Environment environment, String prefix) {
        if (isOff(environment, "gateway.ring.enabled") || !(environment instanceof ConfigurableEnvironment sources)) {
            return;
        }
        FilterSyntax syntax = new FilterSyntax(prefix);
        syntax.read(sources);
        syntax.lists.forEach(syntax::checkList);
        for (IllegalArgumentException error : syntax.errors) {
            if (!isOff(environment, prefix + "fail-on-route-definition-error")) {
                throw error;
            }
            LOG.warn(error.getMessage());
        }
    }

    private static boolean isOff(Environment environment, String property) {
        return new Setting(property, environment.getProperty(property, "")).off();
    }

    /** Not through Boot's binder, which drops from a name the very characters that show the mistake. */
    private void read(ConfigurableEnvironment environment) {
        Map<String, String> owners = new HashMap<>();
        for (PropertySource<?> source : environment.getPropertySources()) {
            String[] names =
                    source instanceof EnumerablePropertySource<?> listed ? listed.getPropertyNames() : new String[0];
            for (String written : names) {
                String name = (source instanceof SystemEnvironmentPropertySource ? written.replace('_', '.') : written)
                        .toLowerCase(Locale.ROOT);
                Matcher parts = name.startsWith(prefix)
                        ? PROPERTY.matcher(name.substring(prefix.length())
                                .replace('[', '.')
                                .replace("]", ""))
                        : null;
                if (parts != null && parts.matches()) {
                    Place place = new Place(parts.group(1).replace("-", ""), Objects.toString(parts.group(2), ""));
                    boolean inForce = owners.computeIfAbsent(place.outermostList(), list -> source.getName())
                            .equals(source.getName());
                    add(
                            place,
                            parts.group(3),
                            Objects.toString(parts.group(4), ""),
                            String.valueOf(source.getProperty(written)),
                            inForce);
                }
            }
        }
    }

    private void add(Place place, @Nullable String index, String property, String value, boolean inForce) {
        // Spring splits a text that stands for a list at its commas.
        String[] values = index == null && property.isEmpty() && place.holdsFilters()
                ? value.split(",", -1)
                : new String[] {value};
        for (int i = 0; i < values.length; i++) {
            int at = index == null ? i : Integer.parseInt(index);
            if (inForce) {
                lists.computeIfAbsent(place, each -> new TreeMap<>())
                        .computeIfAbsent(at, each -> new TreeMap<>())
                        .put(property, values.length > 1 ? values[i].strip() : value);
            } else if (property.equals("name") && value.equals("Ring")) {
                replacedRings.add(List.of(place, at));
            }
        }
    }

    private void checkList(Place place, Map<Integer, Map<String, String>> entries) {
        String previous = "";
        for (var entry : entries.entrySet()) {
            Map<String, String> filter = entry.getValue();
            String fault = place.holdsFilters()
                    ? fault(filter, previous, replacedRings.contains(List.of(place, entry.getKey())))
                    : misplaced(place, filter);
            if (fault != null) {
                errors.add(RouteErrors.wrong(id(place), fault));
                return;
            }
            previous = filter.getOrDefault("", "");
        }
    }

    private static @Nullable String misplaced(Place place, Map<String, String> entry) {
        boolean ring = entry.getOrDefault("", "").startsWith("Ring=") || "Ring".equals(entry.get("name"));
        return ring && !place.field().equals("metadata")
                ? "it stands under '" + Printable.of(place.field()) + "', but must stand under filters"
                : null;
    }

    private @Nullable String fault(Map<String, String> filter, String previous, boolean replacesRing) {
        String shortcut = filter.get("");
        String name = shortcut != null ? shortcut.split("=", 2)[0] : filter.get("name");
        String first = filter.keySet().iterator().next();
        if (previous.startsWith("Ring=") && !filter.containsKey("name")) {
            String piece = shortcut != null ? shortcut : first + ": " + filter.get(first);
            String whole = Printable.of(previous.substring("Ring=".length()) + ',' + piece);
            // The names of filters begin with a capital, but for WebMVC's, and none of those is one of these words.
            String word = piece.split("[ =:+]", 2)[0];
            boolean ours = ArgumentNames.NAMES.contains(word)
                    || Stream.of(KeySource.Kind.values())
                            .anyMatch(
                                    kind -> kind.name().toLowerCase(Locale.ROOT).equals(word));
            if (ours) {
                return "its shortcut was split at a comma, and '" + Printable.of(piece)
                        + "' taken for another filter; write filters: [ "
                        + requireNonNullElse(KeySyntax.longForm(whole), "\"Ring=" + whole + '"') + " ]";
            }
        }
        if (name == null) {
            if (NEARLY_RING.matcher(first.replace('.', ' ')).matches()) {
                return "YAML reads it as a map, because of a colon before a space or a line's end; write " + FORMS;
            }
            return replacesRing
                    ? "its " + Printable.of(first)
                            + " is set apart from its name. Spring takes the whole list from one source, so an"
                            + " environment variable or a profile cannot change one argument. Give the whole route there, or"
                            + " write a placeholder in the file, as in on-missing-key: ${ON_MISSING_KEY:spread}"
                    : null;
        }
        boolean ring = name.equals("Ring") || (name.equals("ring") && prefix.equals(WEBMVC));
        if (!ring) {
            return NEARLY_RING.matcher(name).matches()
                    ? "its name is '" + Printable.of(name) + "', but must be Ring, as in " + FORMS
                    : null;
        }
        for (var property : filter.entrySet()) {
            if (property.getKey().equals("args") && !property.getValue().matches("|null|\\{}")) {
                return "its args are one text, but must have names, as in " + FORMS;
            } else if (!property.getKey().startsWith("args.") && namesAnArgument(property.getKey())) {
                return "'" + Printable.of(property.getKey())
                        + "' stands beside its name, where Spring ignores it; put each argument" + " under args, as in "
                        + FORMS;
            }
        }
        return null;
    }

    /** Any other field, such as a description, is a note that Spring ignores beside every filter. */
    private static boolean namesAnArgument(String property) {
        return Stream.concat(Stream.of(property.replace('.', '-')), Stream.of(property.split("\\.")))
                .anyMatch(word -> ArgumentNames.known(word) != null);
    }

    private String id(Place place) {
        return lists.getOrDefault(new Place(place.route(), "id"), Map.of())
                .getOrDefault(0, Map.of())
                .getOrDefault(
                        "",
                        place.route()
                                .replace("defaultfilters", "default-filters")
                                .replace("routesmap.", ""));
    }
}
