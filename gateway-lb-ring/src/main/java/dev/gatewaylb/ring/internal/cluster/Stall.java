package dev.gatewaylb.ring.internal.cluster;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;

/**
 * One route's requests that were given up on at an instance since it last answered one. They show that it is stuck if
 * they are of several sessions, and if the other instances answer nearly all of that route's, which they do not for long
 * polls. Times are the {@link OutlierDetector}'s own, so that a pause of the gateway does not count.
 */
public final class Stall {

    /** One route's requests at the instances that work. */
    public static final class Tally {
        final LongAdder answered = new LongAdder();
        private final LongAdder abandoned = new LongAdder();
    }

    private static final int SESSIONS = 3;
    private static final int FEWEST_ANSWERS = 5;
    private static final int ANSWERS_FOR_EACH_ABANDONED = 10;

    /**
     * A gap between requests adds at most this to the time of being stuck, so that a few cancelled requests prove
     * nothing.
     */
    private static final long LONGEST_IDLE = 10_000;

    private static final long FORGOTTEN_AFTER = 120_000;

    private final Tally route;
    private final long answeredBefore;
    private final long abandonedBefore;
    private final Set<Integer> clients = new HashSet<>();
    private long requests;
    private long millis;
    private long until;

    Stall(Tally route, long since) {
        this.route = route;
        this.answeredBefore = route.answered.sum();
        this.abandonedBefore = route.abandoned.sum();
        this.until = since;
    }

    /** Adds a request. Returns for how long the instance has been stuck, or 0 if this does not show that it is. */
    long add(int client, long waited, long now) {
        requests++;
        if (clients.size() < SESSIONS) {
            clients.add(client);
        }
        millis += Math.max(0, Math.min(now - until, waited + LONGEST_IDLE));
        until = now;
        long answered = route.answered.sum() - answeredBefore;
        long abandoned = route.abandoned.sum() - abandonedBefore;
        boolean othersWork = answered >= Math.max(FEWEST_ANSWERS, abandoned * ANSWERS_FOR_EACH_ABANDONED);
        return clients.size() == SESSIONS && othersWork ? millis : 0;
    }

    /** The instance has answered, so these requests show what is usual for the route. */
    void disproved() {
        route.abandoned.add(requests);
    }

    boolean isStale(long now) {
        return now - until > FORGOTTEN_AFTER;
    }
}
