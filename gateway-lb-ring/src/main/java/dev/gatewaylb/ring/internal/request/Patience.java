package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.Attempt;
import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Service;
import org.jspecify.annotations.Nullable;

/**
 * How long a session's request waits for an instance that it cannot connect to. A stand-in would destroy a session that
 * may be alive, so the request pauses and tries again, until the instance accepts it or is lost.
 */
final class Patience {

    /** The most pauses of one request. Each lasts a tenth of a second. */
    private static final int MOST_PAUSES = 30;

    private static final int PAUSES_IN_A_SECOND = 10;

    /** The pauses for an instance that has not been probed yet. They give a probe time to find that it has stopped. */
    private static final int PAUSES_FOR_AN_UNKNOWN = 3;

    /** After this long, a connect that timed out is not tried again. */
    private static final long LONGEST_CONNECTING = 3_000;

    private final Service service;
    private final boolean onlyTry;
    private @Nullable Attempt first;
    private boolean refused;
    private boolean pauseIsDue;
    private int pauses;

    /** A load-balanced client has {@code onlyTry}: it cannot send its call again. */
    Patience(Service service, boolean onlyTry) {
        this.onlyTry = onlyTry;
        this.service = service;
    }

    /** Takes a failed connect. Returns false if no verdict is in sight, so that the client must come back later. */
    boolean bears(Attempt attempt, boolean wasRefused, long now) {
        Member member = attempt.member();
        first = first != null && first.member().equals(member) ? first : attempt;
        refused = wasRefused;
        pauseIsDue = true;
        boolean verdictIsNear =
                wasRefused ? member.confirming() || !member.doubted() : now - first.sentAt() < LONGEST_CONNECTING;
        return isLost(member, now) || (verdictIsNear && pauses < MOST_PAUSES);
    }

    /** Adds the instance to those that were tried, once it is lost. */
    Query.@Nullable Tried giveUp(Query.@Nullable Tried tried, long now) {
        Member member = first == null ? null : first.member();
        if (member == null || !isLost(member, now)) {
            return tried;
        }
        first = null;
        pauseIsDue = false;
        return new Query.Tried(member, refused, tried);
    }

    /**
     * Whether to give the instance up. With ejection off there is no shared verdict, so the request goes by its own
     * refusals.
     */
    private boolean isLost(Member member, long now) {
        Ejection ejection = service.settings().ejection();
        boolean foundOut = ejection.isOff() ? onlyTry || pauses >= PAUSES_IN_A_SECOND : onlyTry && !ejection.probes();
        return member.lost() || member.gone(now) || (refused && foundOut);
    }

    /** Whether to pause before going to the session's instance. A request that has one try waits for the verdict. */
    boolean pausesFor(Member home) {
        boolean pause = pauseIsDue
                || (onlyTry
                        && home.confirming()
                        && service.settings().ejection().probes());
        pauseIsDue = false;
        return pause && pauses++ < MOST_PAUSES;
    }

    boolean pausesForAnUnknown() {
        return pauses++ < PAUSES_FOR_AN_UNKNOWN;
    }
}
