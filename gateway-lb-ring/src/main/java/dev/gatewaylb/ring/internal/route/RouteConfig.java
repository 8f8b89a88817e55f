package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.pin.Digest;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A route's {@code Ring}, parsed. The defaults are one too, with no id, name or service.
 *
 * @param id the route's id in the gateway
 * @param name the same, or a stable stand-in where the gateway makes up a new id at each refresh
 * @param auto whether {@code sticky} is left to the gateway. Once parsed as a route's, it holds the choice.
 * @param groups the group that it names, if any. Once installed, the group of its new sessions and then its former ones.
 * @param ids null without {@code learn}
 * @param loadFactor above 1, or 0 for off
 * @param failover whether a session may go elsewhere while its instance is unavailable
 * @param onRetry null for what suits the mode
 * @param cookiePath empty for {@code gateway.ring.cookie.path}
 * @param rebalance the time over which pinned keys go to their owners, or zero for off
 */
public record RouteConfig(
        String id,
        String name,
        String service,
        KeyExpression key,
        Sticky sticky,
        boolean auto,
        Duration ttl,
        long maxPins,
        List<String> groups,
        @Nullable IdPlaces ids,
        double loadFactor,
        boolean rejectMissingKey,
        boolean failover,
        @Nullable OnRetry onRetry,
        String cookiePath,
        Duration rebalance) {

    /** Where the user's {@code Retry} sends a session's request. */
    public enum OnRetry {
        STAY,
        NEXT
    }

    public static final RouteConfig DEFAULT = new RouteConfig(
            "",
            "",
            "",
            KeyExpression.NONE,
            Sticky.AUTO,
            true,
            Duration.ofMinutes(30),
            200_000,
            List.of(),
            null,
            0,
            false,
            true,
            null,
            "",
            Duration.ZERO);

    /** The name of a route that has no id. It names cookies and Redis keys, so it is a stored format. */
    public static String madeUpName(String service, List<String> predicates) {
        return service
                + '-'
                + HexFormat.of()
                        .toHexDigits((int) Digest.of(predicates.toString()).low());
    }

    /**
     * These arguments, with the given ones in their place.
     *
     * @param prefix goes before an argument's name in errors
     * @throws IllegalArgumentException if a name or a value is wrong
     */
    public RouteConfig with(Map<String, String> raw, String prefix) {
        Map<String, Setting> given = ArgumentNames.read(raw, prefix);

        Sticky mode = read(given, "sticky", RouteConfig::sticky, sticky);
        // Defaults are for the routes that they can apply to.
        if (prefix.isEmpty()) {
            refuse(given.get("max-pins"), mode.isInId(), "left out with sticky: " + mode + ", which keeps no pins");
            refuse(given.get("cookie-path"), !mode.equals(Sticky.COOKIE), "left out unless sticky is cookie");
        }
        RouteConfig config = new RouteConfig(
                id,
                name,
                service,
                read(given, "key", KeyExpression::parse, key),
                mode,
                given.containsKey("sticky") ? mode.equals(Sticky.AUTO) : auto,
                read(given, "ttl", Setting::duration, ttl),
                read(given, "max-pins", value -> value.whole(1, Integer.MAX_VALUE), maxPins),
                read(given, "group", value -> List.of(groupName(value)), groups),
                IdArguments.read(given.get("learn"), given.get("issued-in"), ids),
                read(given, "load-factor", RouteConfig::loadFactor, loadFactor),
                read(
                        given,
                        "on-missing-key",
                        value -> value.oneOf("spread", "reject").equals("reject"),
                        rejectMissingKey),
                read(
                        given,
                        "on-unavailable",
                        value -> value.oneOf("failover", "reject").equals("failover"),
                        failover),
                given.containsKey("on-retry") ? onRetry(given.get("on-retry")) : onRetry,
                read(
                        given,
                        "cookie-path",
                        value -> value.matching(CookieSettings.PATH, "a path, such as /shop"),
                        cookiePath),
                read(given, "rebalance", Setting::durationOrOff, rebalance));
        String obstacle = config.obstacleToRebalance();
        if (prefix.isEmpty() && obstacle != null) {
            refuse(given.get("rebalance"), !config.rebalance.isZero(), "off " + obstacle);
        }
        return config;
    }

    /** The group of its new sessions. */
    public String group() {
        return groups.isEmpty() ? name : groups.get(0);
    }

    /** That group, and then its former ones. */
    List<String> groupNames() {
        return groups.isEmpty() ? List.of(name) : groups;
    }

    /** Where clients send the session's id. */
    public @Nullable KeySource learn() {
        return ids == null ? null : ids.sent();
    }

    private @Nullable String obstacleToRebalance() {
        if (ids != null) {
            return "with learn: the session is the backend's own, and a move would end it";
        } else if (sticky.equals(Sticky.NONE)) {
            return "with sticky: none, whose keys are always on their owners";
        }
        return key.sources().isEmpty() ? "without a key, since only a key has an owner to go to" : null;
    }

    private static void refuse(@Nullable Setting value, boolean pointless, String right) {
        if (value != null && pointless) {
            throw value.wrong(right);
        }
    }

    /** These arguments as one route's. */
    public RouteConfig of(String routeId, String routeName, String serviceId, KeySourceCheck route) {
        if (loadFactor != 0 && !failover) {
            throw new IllegalArgumentException("load-factor " + loadFactor + " sends a key past its owner, which"
                    + " on-unavailable: reject forbids; drop one of them");
        }
        if (onRetry == OnRetry.NEXT && !failover) {
            throw new IllegalArgumentException(
                    "on-retry: next sends a session to another instance, which on-unavailable: reject forbids; use on-retry: stay");
        }
        return new RouteConfig(
                routeId,
                routeName,
                serviceId,
                key.map(source -> route.check("key", source)),
                sticky,
                auto,
                ttl,
                maxPins,
                groups,
                ids == null ? null : IdArguments.on(route, sticky, ids),
                loadFactor,
                rejectMissingKey,
                failover,
                onRetry,
                cookiePath,
                obstacleToRebalance() == null ? rebalance : Duration.ZERO);
    }

    /** The same, with what {@code sticky: auto} comes to in its place, and in these groups. */
    RouteConfig choosing(Sticky choice, List<String> chosen) {
        return new RouteConfig(
                id,
                name,
                service,
                key,
                auto ? choice : sticky,
                auto,
                ttl,
                maxPins,
                chosen,
                ids,
                loadFactor,
                rejectMissingKey,
                failover,
                onRetry,
                cookiePath,
                rebalance);
    }

    /** @throws IllegalArgumentException if the value of {@code sticky} cannot work here */
    Affinity affinity(RingSettings settings, Affinity.Stores stores, Warnings warnings) {
        return sticky.affinity(new Affinity.Context(
                name,
                service,
                groupNames(),
                ttl,
                maxPins,
                !key.sources().isEmpty(),
                ids,
                cookie(settings),
                settings.seal(),
                stores,
                warnings));
    }

    CookieSettings cookie(RingSettings settings) {
        return cookiePath.isEmpty() || !sticky.equals(Sticky.COOKIE)
                ? settings.cookie()
                : settings.cookie().withPath(cookiePath);
    }

    /** All that a request's key is read from, in order, as it would be written. */
    public String sources() {
        KeySource learn = learn();
        return learn == null ? key.toString() : key.sources().isEmpty() ? learn.toString() : learn + "," + key;
    }

    private static <T> T read(Map<String, Setting> given, String name, Function<Setting, T> reader, T otherwise) {
        Setting value = given.get(name);
        return value == null ? otherwise : reader.apply(value);
    }

    private static Sticky sticky(Setting value) {
        Sticky sticky = value.off() ? Sticky.NONE : Sticky.parse(value.text());
        if (sticky == null) {
            throw value.wrong(Sticky.choices());
        }
        return sticky;
    }

    private static String groupName(Setting value) {
        if (value.text().isEmpty() || !Printable.of(value.text()).equals(value.text())) {
            throw value.wrong("a short name on one line, such as cart");
        }
        return value.text();
    }

    private static OnRetry onRetry(Setting value) {
        return value.oneOf("stay", "next").equals("stay") ? OnRetry.STAY : OnRetry.NEXT;
    }

    private static double loadFactor(Setting value) {
        if (!value.off() && !(value.number() > 1)) {
            throw value.wrong("a number above 1, such as 1.25, or off");
        }
        if (value.number() >= 100) {
            throw value.wrong("a multiple of the mean and not a percentage: write "
                    + BigDecimal.valueOf(value.number())
                            .movePointLeft(2)
                            .stripTrailingZeros()
                            .toPlainString());
        }
        return value.off() ? 0 : value.number();
    }
}
