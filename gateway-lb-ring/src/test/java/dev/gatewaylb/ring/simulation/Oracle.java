package dev.gatewaylb.ring.simulation;

import static dev.gatewaylb.ring.simulation.Schedule.NEVER;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/**
 * The backends' rule: none is asked for a session that another holds, unless that one is lost, the operator asked,
 * or the docs state a limit. A gateway's reason only says which excuse it claims. The facts come from the schedule.
 */
final class Oracle {

    /** The excuses, each with the place in the docs that allows it, and other cases that schedules must reach. */
    enum Case {
        /** deploying.md, "When an instance crashes". */
        HOLDER_REFUSED,
        /** deploying.md, "When an instance is silent". */
        HOLDER_SILENT_FOR_ITS_GRACE,
        /** deploying.md, "Ejection" and "Linger". */
        HOLDER_EJECTED_SINCE_THE_SESSION_BEGAN,
        /** deploying.md, "Replacing an instance". */
        HOLDER_LEFT,
        /** how-it-works.md, "When another gateway is ahead". The pin must stay. */
        HOLDER_UNKNOWN_HERE,
        /** The same section. */
        HOLDER_UNKNOWN_FOR_FIVE_MINUTES,
        /** The same section. */
        HOLDER_CAME_BACK_WHILE_CLOCKS_DIFFER,
        /** deploying.md, "Retries". The pin must stay. */
        RETRY_GOES_NEXT,
        /** deploying.md, "Replacing a gateway". */
        MEMORY_PINS_ENDED_WITH_THEIR_GATEWAY,
        /** cookie.md, "Expiry". */
        COOKIE_EXPIRED_ON_A_FAST_CLOCK,
        /** cookie.md, "Slow responses". */
        COOKIE_RENEWED_LATE_BY_ANOTHER_GATEWAY,
        /** java-api.md, "What the gateway does". The store's pin must stay. */
        STORE_DOWN_AND_PIN_UNSEEN,
        /** The same section. */
        STORE_LOST_A_PIN_UNSEEN_HERE,
        /** The same section. */
        STORE_HAS_ANOTHER_GATEWAYS_PIN,

        /** releasing.md, "Drains that end". */
        DRAIN_IN_ITS_LAST_TENTH,
        /** releasing.md, "A rollback". */
        HOLDER_RECALLED,
        /** releasing.md, "Rebalancing". */
        REBALANCED_TO_A_WELL_INSTANCE,

        FAILED_OVER_WITHIN_THE_VERSION,
        KEPT_ON_A_SILENT_HOLDER,
        KEPT_ON_A_LINGERING_HOLDER,
        KEPT_BY_A_LATE_GATEWAY,
        KEPT_BY_A_WRONG_CLOCK,
        KEPT_ON_A_RETRY,
        KEPT_WHILE_THE_STORE_IS_DOWN,
        KEPT_THOUGH_THE_STORE_LOST_IT,
        SERVED_ELSEWHERE_IN_TIME,
        KEPT_FROM_A_STRANGER
    }

    /** The grace runs from an unanswered request, and only 2 s of that can pass before a probe would end it. */
    static final int SHORTEST_SILENCE = 8;

    private static final int SUSPECT_BY = 3;
    private static final int LOST_BY = 15;
    private static final long UNKNOWN_FOR = 300_000;

    private final Schedule schedule;
    private final Map<Case, LongAdder> reached;

    Oracle(Schedule schedule, Map<Case, LongAdder> reached) {
        this.schedule = schedule;
        this.reached = reached;
    }

    /** Judges one attempt. Returns whether the session is the target's from now, before any answer. */
    boolean asked(Exchange request, Host target, Reason reason) {
        checkLiveness(request, target, reason);
        Host holder = request.holder;
        if (holder == null || request.began || request.guessed) {
            return holder == null;
        }
        Gateway.Link link = request.gateway.link(holder);
        if (!link.listed && link.missedAt == NEVER) {
            link.missedAt = schedule.now;
        }
        if (target == holder) {
            checkRetirement(request, link, reason);
            noteKept(request, link);
            return false;
        }
        Case excuse = excuse(request, link, target, reason);
        if (excuse == null) {
            throw new AssertionError(target + " was asked for the session of " + request + ", as " + reason.label());
        }
        count(excuse, true);
        checkVersion(request, target, excuse);
        count(Case.SERVED_ELSEWHERE_IN_TIME, link.owed >= LOST_BY);
        count(Case.KEPT_FROM_A_STRANGER, holder.state == Host.State.TAKEN && lingers(link));
        if (excuse == Case.STORE_DOWN_AND_PIN_UNSEEN && request.stored == holder) {
            // A guess: whatever this request goes on to do, the session is still the holder's.
            request.guessed = true;
            // Unless the gateway has since been told the real pin, and moves that.
            request.user.split |= reason.moves();
            return false;
        }
        request.user.split |= excuse.name().startsWith("STORE");
        return reason == Reason.NEW || reason == Reason.PINNED || reason == Reason.GONE;
    }

    private Case excuse(Exchange request, Gateway.Link link, Host target, Reason reason) {
        if (schedule.setup.mode() == Setup.Mode.STORE) {
            Case ofStore = excuseOfStore(request);
            if (ofStore != null) {
                return ofStore;
            }
        }
        return switch (reason) {
            case REFUSED -> request.refusedByHolder ? Case.HOLDER_REFUSED : null;
            case EJECTED -> excuseOfEjection(request, link);
            case GONE -> link.listed ? null : excuseOfAbsence(request, link);
            case LAGGING -> link.listed || mustAdopt(request) ? null : Case.HOLDER_UNKNOWN_HERE;
            case RETRY -> request.retried && !schedule.setup.retriesStay() ? Case.RETRY_GOES_NEXT : null;
            case DRAINED ->
                drainedFor(link) >= Setup.DRAIN_TIMEOUT.toMillis() * 9 / 10 ? Case.DRAIN_IN_ITS_LAST_TENTH : null;
            case RECALLED -> request.gateway.recalls(request.holder) ? Case.HOLDER_RECALLED : null;
            case REBALANCED -> excuseOfRebalance(request, target);
            case NEW -> excuseOfMissingPin(request, link);
            default -> null;
        };
    }

    private long drainedFor(Gateway.Link link) {
        return schedule.setup.releases() && link.drainedAt != NEVER ? schedule.now - link.drainedAt : 0;
    }

    private Case excuseOfRebalance(Exchange request, Host target) {
        return !schedule.setup.route().rebalance().isZero() && isWell(request.gateway, target)
                ? Case.REBALANCED_TO_A_WELL_INSTANCE
                : null;
    }

    private static boolean isWell(Gateway gateway, Host host) {
        return gateway.link(host).listed && gateway.state(host) == Member.State.ACTIVE;
    }

    /** What the operator asked for must happen, too. */
    private void checkRetirement(Exchange request, Gateway.Link link, Reason reason) {
        // The drain of an instance that has left and come back may have begun anew.
        long drained = link.listed ? Math.min(drainedFor(link), schedule.now - link.joinedAt) : 0;
        boolean over = request.gateway.recalls(request.holder) || (drained >= Setup.DRAIN_TIMEOUT.toMillis());
        if (over && !request.retried && Stream.of(schedule.hosts).anyMatch(host -> isWell(request.gateway, host))) {
            throw new AssertionError(request + " stayed on a retired instance, as " + reason.label());
        }
    }

    private void checkVersion(Exchange request, Host target, Case excuse) {
        String version = request.holder.version();
        boolean versionCanServe = request.gateway.divides()
                && !request.retried
                && !request.user.split
                && Set.of(
                                Case.HOLDER_LEFT,
                                Case.HOLDER_SILENT_FOR_ITS_GRACE,
                                Case.DRAIN_IN_ITS_LAST_TENTH,
                                Case.REBALANCED_TO_A_WELL_INSTANCE)
                        .contains(excuse)
                && Stream.of(schedule.hosts)
                        .anyMatch(host -> host.version().equals(version) && isWell(request.gateway, host));
        if (versionCanServe && !target.version().equals(version)) {
            throw new AssertionError(request + " left its version for " + target);
        }
        count(Case.FAILED_OVER_WITHIN_THE_VERSION, versionCanServe);
    }

    private Case excuseOfEjection(Exchange request, Gateway.Link link) {
        long failedAt = Math.max(link.failedAt, link.vacatedAt);
        if (link.dark >= SHORTEST_SILENCE) {
            return Case.HOLDER_SILENT_FOR_ITS_GRACE;
        } else if (failedAt >= request.user.heldSince || (failedAt != NEVER && link.dark > 0)) {
            return Case.HOLDER_EJECTED_SINCE_THE_SESSION_BEGAN;
        }
        return failedAt != NEVER && schedule.skewed ? Case.HOLDER_CAME_BACK_WHILE_CLOCKS_DIFFER : null;
    }

    private Case excuseOfAbsence(Exchange request, Gateway.Link link) {
        long since = request.user.heldSince;
        long listedAt = request.gateway.listedAt;
        if (lingers(link)) {
            return null;
        } else if (link.leftAt != NEVER && since <= link.leftAt + linger()) {
            return Case.HOLDER_LEFT;
        } else if (listedAt >= link.missedAt + UNKNOWN_FOR && listedAt >= since) {
            return Case.HOLDER_UNKNOWN_FOR_FIVE_MINUTES;
        }
        boolean knewItGone = link.leftAt != NEVER || listedAt >= link.missedAt + UNKNOWN_FOR;
        return knewItGone && schedule.skewed ? Case.HOLDER_CAME_BACK_WHILE_CLOCKS_DIFFER : null;
    }

    /** Whether a gateway that started during a linger has all that it needs to join in. */
    private boolean mustAdopt(Exchange request) {
        Host holder = request.holder;
        Gateway.Link link = request.gateway.link(holder);
        return schedule.idsAreAddresses
                && !schedule.skewed
                && holder.leftAt <= request.gateway.startedAt
                && link.leftAt == NEVER
                && link.failedAt == NEVER
                && link.vacatedAt == NEVER
                && holder.state == Host.State.RUNNING
                && schedule.now < Math.min(holder.leftAt, request.user.servedAt) + linger()
                && !schedule.storeFailed;
    }

    private Case excuseOfMissingPin(Exchange request, Gateway.Link link) {
        return switch (schedule.setup.mode()) {
            case MEMORY ->
                request.user.movedAt != request.gateway.route ? Case.MEMORY_PINS_ENDED_WITH_THEIR_GATEWAY : null;
            case COOKIE ->
                schedule.skewed && (!link.listed || link.drainedAt != NEVER)
                        ? Case.COOKIE_EXPIRED_ON_A_FAST_CLOCK
                        : null;
            case STORE -> null;
        };
    }

    private Case excuseOfStore(Exchange request) {
        boolean unseen = request.seen != request.holder || request.user.split;
        if (!request.gateway.reachesStore) {
            return unseen ? Case.STORE_DOWN_AND_PIN_UNSEEN : null;
        } else if (request.stored == null) {
            return unseen ? Case.STORE_LOST_A_PIN_UNSEEN_HERE : null;
        }
        // A copy is trusted for a second, in which another gateway may have caught up.
        boolean differs = request.stored != request.holder || schedule.storeBackAt == schedule.second;
        return differs && (request.user.split || request.user.lost) ? Case.STORE_HAS_ANOTHER_GATEWAYS_PIN : null;
    }

    private void checkLiveness(Exchange request, Host target, Reason reason) {
        Gateway gateway = request.gateway;
        Gateway.Link link = gateway.link(target);
        if (link.owed >= LOST_BY && !request.retried) {
            throw new AssertionError(request + " went to " + target + ", silent for " + link.owed + " s");
        }
        if (link.owed >= SUSPECT_BY && reason == Reason.NEW) {
            for (Host other : schedule.hosts) {
                if (gateway.link(other).listed && gateway.state(other) == Member.State.ACTIVE) {
                    throw new AssertionError(request + " began on " + target + ", silent for " + link.owed + " s");
                }
            }
        }
        if (target.state == Host.State.TAKEN && lingers(link) && link.sawItStopped) {
            throw new AssertionError(request + " reached the stranger at " + target);
        }
    }

    private void noteKept(Exchange request, Gateway.Link link) {
        Gateway gateway = request.gateway;
        boolean store = schedule.setup.mode() == Setup.Mode.STORE;
        count(Case.KEPT_ON_A_SILENT_HOLDER, link.owed >= 5);
        count(Case.KEPT_ON_A_LINGERING_HOLDER, lingers(link));
        count(Case.KEPT_BY_A_LATE_GATEWAY, !link.listed && link.leftAt == NEVER);
        count(Case.KEPT_BY_A_WRONG_CLOCK, gateway.skew > 0 && schedule.setup.mode() == Setup.Mode.COOKIE);
        count(Case.KEPT_ON_A_RETRY, request.retried);
        count(Case.KEPT_WHILE_THE_STORE_IS_DOWN, store && !gateway.reachesStore);
        count(Case.KEPT_THOUGH_THE_STORE_LOST_IT, store && gateway.reachesStore && request.stored == null);
    }

    /** A slow response has set the cookie again. */
    void renewedLate(Exchange request) {
        if (request.user.holder != request.holder) {
            if (request.user.moves.stream()
                    .anyMatch(move -> move.from() == request.holder
                            && move.by() == request.route
                            && move.at() > request.sentAt)) {
                throw new AssertionError("A slow response took " + request + " back from " + request.user.holder);
            }
            count(Case.COOKIE_RENEWED_LATE_BY_ANOTHER_GATEWAY, true);
        }
    }

    void probed(boolean again) {
        if (!schedule.troubled || again) {
            throw new AssertionError(again ? "Two probes at once" : "A healthy fleet was probed");
        }
    }

    private boolean lingers(Gateway.Link link) {
        return !link.listed && schedule.now < link.leftAt + linger();
    }

    private long linger() {
        return schedule.setup.linger().toMillis();
    }

    private void count(Case which, boolean holds) {
        if (holds) {
            reached.get(which).increment();
        }
    }
}
