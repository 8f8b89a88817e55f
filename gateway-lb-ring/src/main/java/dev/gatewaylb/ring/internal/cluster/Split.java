package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Allowed;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How a service's versions share its sessions.
 *
 * @param by The metadata entry that names an instance's version.
 * @param shares Each version's part of the new sessions. A version at 0, or not listed, drains.
 * @param recall Versions whose sessions move off at their next request.
 */
public record Split(
        @DefaultValue("version") @Allowed(pattern = "\\S+", expected = "the name of a metadata entry, such as version")
        String by,

        @DefaultValue Map<String, Double> shares,
        @DefaultValue Set<String> recall) {

    public static final Split OFF = new Split("version", Map.of(), Set.of());

    /** Boot drops these from a map's keys, and lowers the case of those that come from the environment. */
    private static final Pattern DROPPED = Pattern.compile("[\\p{Punct}\\h&&[^._-]]");

    public Split {
        // YAML turns off into false.
        recall = recall.stream()
                .map(String::strip)
                .filter(version -> !Set.of("", "off", "false").contains(version))
                .collect(Collectors.toUnmodifiableSet());
    }

    public boolean isOn() {
        return !shares.isEmpty() || !recall.isEmpty();
    }

    /** Equal for two spellings of one version. */
    static String key(String version) {
        return DROPPED.matcher(version).replaceAll("").toLowerCase(Locale.ROOT);
    }
}
