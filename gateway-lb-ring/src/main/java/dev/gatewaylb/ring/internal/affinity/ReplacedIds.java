package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Ids that a backend has replaced, as at a login. Each keeps its pin for a minute, for requests that were already on
 * their way: at another instance they would start a new session, whose cookie would replace the login's.
 */
final class ReplacedIds {

    private static final long OVERLAP_MILLIS = 60_000;

    /** Past this, an id's pin is left to expire. */
    private static final int MOST = 100_000;

    /** Enough for any rate of logins, and too few to crowd out requests at the store. */
    private static final int MOST_AT_ONCE = 2_000;

    record Due(Digest id, PinTable table, long at) {}

    private final InstantSource clock;
    private final Map<Digest, Due> dueAt = new LinkedHashMap<>();

    ReplacedIds(InstantSource clock) {
        this.clock = clock;
    }

    synchronized void add(Digest id, PinTable table) {
        if (dueAt.size() < MOST) {
            dueAt.putIfAbsent(id, new Due(id, table, clock.millis() + OVERLAP_MILLIS));
        }
    }

    /** The backend has issued it again. */
    synchronized void keep(Digest id) {
        dueAt.remove(id);
    }

    /** Takes out those whose minute is over. */
    synchronized List<Due> takeDue() {
        long now = clock.millis();
        List<Due> due = dueAt.values().stream()
                .takeWhile(each -> each.at() <= now)
                .limit(MOST_AT_ONCE)
                .toList();
        due.forEach(each -> dueAt.remove(each.id()));
        return due;
    }
}
