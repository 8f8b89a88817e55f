package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Sticky;
import dev.gatewaylb.ring.internal.config.Setting;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The checked arguments of one {@code Ring}.
 *
 * @param group null for the route's own name
 * @param loadFactor 0 for off
 */
public record RingArguments(
        KeyExpression key,
        Sticky sticky,
        Duration ttl,
        long maxPins,
        @Nullable String group,
        @Nullable KeySource learn,
        double loadFactor,
        boolean rejectMissingKey,
        boolean failover) {

    public static final RingArguments DEFAULT = new RingArguments(
            KeyExpression.NONE, Sticky.MEMORY, Duration.ofMinutes(30), 200_000, null, null, 0, false, true);

    /**
     * These arguments, with the given ones in their place.
     *
     * @param prefix goes before an argument's name in errors
     * @throws IllegalArgumentException if a name or a value is wrong
     */
    public RingArguments with(Map<String, String> raw, String prefix) {
        Map<String, Setting> given = RawArguments.read(raw, prefix);
        Setting learnt = given.get("learn");
        Setting grouped = given.get("group");
        return new RingArguments(
                read(given, "key", KeyExpression::parse, key),
                read(given, "sticky", RingArguments::sticky, sticky),
                read(given, "ttl", Setting::duration, ttl),
                read(given, "max-pins", value -> value.whole(1, Integer.MAX_VALUE), maxPins),
                grouped == null ? group : group(grouped),
                learnt == null ? learn : learn(learnt),
                read(given, "load-factor", RingArguments::loadFactor, loadFactor),
                read(
                        given,
                        "on-missing-key",
                        value -> value.oneOf("spread", "reject").equals("reject"),
                        rejectMissingKey),
                read(
                        given,
                        "on-unavailable",
                        value -> value.oneOf("failover", "reject").equals("failover"),
                        failover));
    }

    /** Refuses arguments that are each right, but cannot all be honoured. */
    void checkTogether() {
        String mode = sticky.name().toLowerCase(Locale.ROOT);
        if (key.sources().isEmpty() && learn == null && sticky != Sticky.COOKIE) {
            throw new IllegalArgumentException(
                    "it has no key; give one, as in Ring=header:X-User-Id, or use learn or sticky: cookie");
        }
        if (learn != null && !sticky.stored()) {
            throw new IllegalArgumentException(
                    "learn is '" + learn + "', which sticky: " + mode + " cannot store; use sticky: memory or redis");
        }
        if (loadFactor != 0 && !failover) {
            throw new IllegalArgumentException("load-factor " + loadFactor + " sends a key past its owner, which"
                    + " on-unavailable: reject forbids; drop one of them");
        }
    }

    /** All that a request's key is read from, in order, as it would be written. */
    public String sources() {
        return learn == null ? key.toString() : key.sources().isEmpty() ? learn.toString() : learn + "," + key;
    }

    RingArguments withKey(KeyExpression other) {
        return new RingArguments(other, sticky, ttl, maxPins, group, learn, loadFactor, rejectMissingKey, failover);
    }

    private static <T> T read(Map<String, Setting> given, String name, Function<Setting, T> reader, T otherwise) {
        Setting value = given.get(name);
        return value == null ? otherwise : reader.apply(value);
    }

    private static Sticky sticky(Setting value) {
        return value.off()
                ? Sticky.NONE
                : Sticky.valueOf(
                        value.oneOf("none", "memory", "cookie", "redis").toUpperCase(Locale.ROOT));
    }

    private static String group(Setting value) {
        if (value.text().isEmpty() || !Printable.of(value.text()).equals(value.text())) {
            throw value.wrong("a short name on one line, such as cart");
        }
        return value.text();
    }

    private static @Nullable KeySource learn(Setting value) {
        if (value.off() || value.text().isEmpty()) {
            return null;
        }
        KeySource source = KeySource.parse(value.text());
        if (source == null || (source.kind() != KeySource.Kind.COOKIE && source.kind() != KeySource.Kind.HEADER)) {
            throw value.wrong("one cookie:NAME or header:NAME, such as cookie:JSESSIONID");
        }
        return source;
    }

    private static double loadFactor(Setting value) {
        if (!value.off() && !(value.number() > 1)) {
            throw value.wrong("a number above 1, such as 1.25, or off");
        }
        return value.off() ? 0 : value.number();
    }
}
