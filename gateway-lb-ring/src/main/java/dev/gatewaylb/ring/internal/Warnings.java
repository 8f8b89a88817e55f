package dev.gatewaylb.ring.internal;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * What the gateway can see going wrong, each with its remedy. A warning is logged once as it is raised, and stands until
 * it is cleared or has not been raised again for a while. Any thread may call it, event loops too.
 */
public final class Warnings {

    /** How long a warning outlasts the last sign of its cause. */
    public static final Duration LIFE = Duration.ofMinutes(5);

    private static final Log LOG = LogFactory.getLog(Warnings.class);
    private static final int MOST_OF_A_CODE = 100;
    private static final long STANDING = Long.MAX_VALUE;

    /** Each is about one route or one service, except that a refresh is about the whole gateway. */
    public enum Code {
        KEY_ISSUED_BY_BACKEND(true),
        KEY_MOSTLY_MISSING(true),
        ONE_CLIENT_ADDRESS(true),
        ROUTE_SHADOWED(true),
        WEIGHT_PREDICATE(true),
        COOKIE_NOT_RETURNED(true),
        COOKIES_TOO_LARGE(true),
        UNKNOWN_IDS(true),
        RETRY_REPLACED_SESSION(true),
        REGISTRY_SILENT(false),
        PINS_EVICTED(false),
        PINS_NOT_SHARED(false),
        SPLIT_UNMATCHED(false),
        CLOCK_SKEW(false),
        REFRESH_REFUSED(false);

        private final boolean ofRoute;

        Code(boolean ofRoute) {
            this.ofRoute = ofRoute;
        }

        public String label() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    /**
     * A warning as operators see it.
     *
     * @param lastSeen null if the configuration causes it, so that it holds for as long as it stands
     */
    public record Warning(
            String code,
            @Nullable String route,
            @Nullable String service,
            String message,
            @Nullable String lastSeen) {}

    private record Key(Code code, String subject, String cause) {}

    private record Raised(String message, long until) {}

    private final InstantSource clock;
    private final Map<Key, Raised> raised = new ConcurrentHashMap<>();

    public Warnings(InstantSource clock) {
        this.clock = clock;
    }

    /**
     * Raises a warning, or renews it with its latest message.
     *
     * @param subject the route's name or the service's id, as the code has it
     * @param cause tells apart a subject's warnings of one code, such as those of two groups; never a client's text
     */
    public void raise(Code code, String subject, String cause, String message) {
        put(new Key(code, subject, cause), message, clock.millis() + LIFE.toMillis());
    }

    /** For what the configuration causes: these messages, by subject, stand until the next call with this code and cause. */
    public void replace(Code code, String cause, Map<String, String> messages) {
        raised.keySet()
                .removeIf(
                        key -> key.code() == code && key.cause().equals(cause) && !messages.containsKey(key.subject()));
        messages.forEach((subject, message) -> put(new Key(code, subject, cause), message, STANDING));
    }

    /** {@code what} names the settings, as in "The routes". The warning stands until they are {@link #refreshed}. */
    public void refreshRefused(String what, Throwable error) {
        replace(Code.REFRESH_REFUSED, what, Map.of("", what + " stay as they were: " + error.getMessage()));
    }

    public void refreshed(String what) {
        replace(Code.REFRESH_REFUSED, what, Map.of());
    }

    private void put(Key key, String message, long until) {
        if (raised.containsKey(key) || count(key.code()) < MOST_OF_A_CODE) {
            Raised before = raised.put(key, new Raised(message, until));
            if (before == null
                    || before.until() <= clock.millis()
                    || (until == STANDING && !message.equals(before.message()))) {
                LOG.warn(key.code().label() + ": " + message);
            }
        }
    }

    /** For a cause whose end can be seen. */
    public void clear(Code code, String subject, String cause) {
        raised.remove(new Key(code, subject, cause));
    }

    /** How many warnings of this code stand. */
    public long count(Code code) {
        prune();
        return raised.keySet().stream().filter(key -> key.code() == code).count();
    }

    /** The warnings that stand, in a steady order. */
    public List<Warning> list() {
        prune();
        return raised.entrySet().stream()
                .sorted(Map.Entry.comparingByKey(Comparator.comparing(Key::code)
                        .thenComparing(Key::subject)
                        .thenComparing(Key::cause)))
                .map(entry -> describe(entry.getKey(), entry.getValue()))
                .toList();
    }

    private static Warning describe(Key key, Raised raised) {
        boolean ofRoute = key.code().ofRoute;
        String subject = key.subject().isEmpty() ? null : key.subject();
        return new Warning(
                key.code().label(),
                ofRoute ? subject : null,
                ofRoute ? null : subject,
                raised.message(),
                raised.until() == STANDING
                        ? null
                        : Instant.ofEpochMilli(raised.until()).minus(LIFE).toString());
    }

    private void prune() {
        long now = clock.millis();
        raised.values().removeIf(each -> each.until() <= now);
    }
}
