package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tells a pin to an instance that has left from a pin to one that this gateway has not heard of. It trusts only what it
 * has seen itself, since another gateway's list may be newer and its clock may differ.
 */
final class Departures {

    /** How far one gateway's list may trail another's unnoticed. Eureka's three caches alone make 90 s. */
    static final long LAG_MILLIS = 300_000;

    private static final int MOST = 20_000;

    /** {@code until} is the end of its linger. */
    record Departure(String address, @Nullable String version, long joinedAt, long warmAt, long at, long until) {}

    /** For an instance that pins up to {@code since} named and no list had: one from {@code dueBy} on must, or it is gone. */
    private record Wait(long since, long dueBy) {}

    private final Map<String, Departure> left = bounded();

    private final Map<String, Wait> waits = bounded();

    /** When the registry last answered; 0 if never. */
    volatile long lastAnswer;

    private static <V> Map<String, V> bounded() {
        return new LinkedHashMap<>() {
            private static final long serialVersionUID = 1;

            @Override
            protected boolean removeEldestEntry(Map.Entry<String, V> eldest) {
                return size() > MOST;
            }
        };
    }

    synchronized void left(Member member, Split split, long now, long until) {
        left.put(
                member.id(),
                new Departure(
                        member.instance().address(),
                        member.instance().label(split.by()),
                        member.joinedAt(),
                        member.warmAt(),
                        now,
                        until));
    }

    /** Forgets what was known of an instance that is listed now. Returns how it left, if it did. */
    synchronized @Nullable Departure joined(String id) {
        waits.remove(id);
        return left.remove(id);
    }

    /** Starts the wait for an instance that is not a member here, and that may linger elsewhere for so long. */
    synchronized void missed(Pin pin, long now, Duration linger) {
        if (waitFor(pin) == null) {
            long dueBy = now + Math.max(LAG_MILLIS, linger.toMillis());
            waits.put(pin.instance(), new Wait(Math.max(now, pin.created()), dueBy));
        }
    }

    /** A newer pin is news of the instance, which an earlier wait does not answer. */
    private @Nullable Wait waitFor(Pin pin) {
        Wait wait = waits.get(pin.instance());
        return wait != null && pin.created() <= wait.since() ? wait : null;
    }

    /** For a pin whose instance is not a member here. A pin made after it left says that it has come back. */
    synchronized boolean mayBeNew(Pin pin) {
        Departure departure = left.get(pin.instance());
        boolean sawItLeave = departure != null && pin.created() <= departure.until();
        Wait wait = waitFor(pin);
        return !sawItLeave && (wait == null || lastAnswer < wait.dueBy());
    }

    /** The version of an instance that has left, if this gateway saw it. */
    synchronized @Nullable String versionOf(String id) {
        Departure departure = left.get(id);
        return departure == null ? null : departure.version();
    }

    synchronized boolean sawLeave(String id) {
        return left.containsKey(id);
    }
}
