package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Allowed;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How a service's versions share its sessions.
 *
 * @param by The metadata entry that names an instance's version.
 * @param shares Each version's part of the new sessions. A version at 0, or not listed, drains.
 * @param recall Versions whose sessions move off at their next request.
 * @param match For a version, the requests that must reach it, such as header:X-User-Id=ann,bob.
 */
public record Split(
        @DefaultValue("version") @Allowed(pattern = "\\S+", expected = "the name of a metadata entry, such as version")
        String by,

        @DefaultValue Map<String, Double> shares,
        @DefaultValue Set<String> recall,
        @DefaultValue Map<String, List<String>> match) {

    public static final Split OFF = new Split("version", Map.of(), Set.of(), Map.of());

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
        return !shares.isEmpty() || !recall.isEmpty() || !match.isEmpty();
    }

    /** Whether the version has a match and no share, and so serves only the requests that match. */
    boolean isExclusive(@Nullable String version) {
        return match.keySet().stream().anyMatch(name -> same(name, version))
                && shares.entrySet().stream().noneMatch(share -> share.getValue() > 0 && same(share.getKey(), version));
    }

    /** The instances that a load-balanced client's call may reach: those of its version if one serves, and else any that is not exclusive. */
    public <T> List<T> forCall(
            @Nullable String version, List<T> all, Function<T, @Nullable String> versionOf, Predicate<T> serves) {
        List<T> own = version == null || recall.stream().anyMatch(name -> same(name, version))
                ? List.of()
                : all.stream()
                        .filter(each -> same(version, versionOf.apply(each)))
                        .toList();
        return own.stream().anyMatch(serves)
                ? own
                : all.stream()
                        .filter(each -> !isExclusive(versionOf.apply(each)))
                        .toList();
    }

    private static boolean same(String version, @Nullable String other) {
        return other != null && (version.equals(other) || key(version).equals(key(other)));
    }

    /** Equal for two spellings of one version. */
    static String key(String version) {
        return DROPPED.matcher(version).replaceAll("").toLowerCase(Locale.ROOT);
    }
}
