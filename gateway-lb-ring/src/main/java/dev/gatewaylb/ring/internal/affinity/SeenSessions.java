package dev.gatewaylb.ring.internal.affinity;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import com.dynatrace.hash4j.hashing.Hashing;
import java.time.Duration;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * Estimates how many sessions each version has seen within the ttl, for the modes in which clients carry their pins.
 * Sketches merge without counting a session twice, whether they are of different times or of different gateways.
 */
public final class SeenSessions {
    /** 4 KB for each sketch, and a standard error of 1.2%. Gateways exchange the sketches as they are. */
    private static final int PRECISION = 12;

    /** The ttl is covered by this many sketches, so the window is off by at most half of one. */
    private static final int SLICES = 32;

    private static final int MOST_VERSIONS = 64;

    private record Slice(long begun, UltraLogLog sessions) {}

    private final Map<String, Deque<Slice>> byVersion = new ConcurrentHashMap<>();

    public static UltraLogLog emptySketch() {
        return UltraLogLog.create(PRECISION);
    }

    static long hash(String session) {
        return Hashing.xxh3_64().hashCharsToLong(session);
    }

    /** Two threads may write one register at once. That loses one sighting, far less than the sketch's own error. */
    void add(String version, long session, long now, Duration ttl) {
        Slice slice = current(version, now, ttl);
        if (slice == null) {
            slice = begin(version, now, ttl);
        }
        if (slice != null) {
            slice.sessions().add(session);
        }
    }

    private @Nullable Slice current(String version, long now, Duration ttl) {
        Deque<Slice> slices = byVersion.get(version);
        Slice last = slices == null ? null : slices.peekLast();
        return last != null && now - last.begun() <= ttl.toMillis() / SLICES ? last : null;
    }

    private synchronized @Nullable Slice begin(String version, long now, Duration ttl) {
        expire(now, ttl);
        if (current(version, now, ttl) == null
                && (byVersion.size() < MOST_VERSIONS || byVersion.containsKey(version))) {
            byVersion
                    .computeIfAbsent(version, name -> new ConcurrentLinkedDeque<>())
                    .add(new Slice(now, emptySketch()));
        }
        return current(version, now, ttl);
    }

    synchronized void expire(long now, Duration ttl) {
        long oldest = now - ttl.toMillis() - ttl.toMillis() / SLICES / 2;
        byVersion.values().forEach(slices -> slices.removeIf(slice -> slice.begun() < oldest));
        byVersion.values().removeIf(Deque::isEmpty);
    }

    /** Merges each version's sessions into its sketch in {@code sketches}. */
    void addTo(Map<String, UltraLogLog> sketches, long now, Duration ttl) {
        expire(now, ttl);
        byVersion.forEach((version, slices) -> slices.forEach(slice ->
                sketches.computeIfAbsent(version, name -> emptySketch()).add(slice.sessions())));
    }
}
