package dev.gatewaylb.ring.simulation;

import static dev.gatewaylb.ring.simulation.Schedule.NEVER;

import dev.gatewaylb.ring.simulation.Visitor.Session;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The backends' rule: none is asked for a session that another holds, unless that one is lost, the operator asked, or the
 * docs state a limit. It knows only the faults that the schedule injected and where requests went. It never asks a gateway
 * for a reason or a state.
 */
final class Oracle {

    /** The excuses, each with the place in the docs that allows it, and then other cases that schedules must reach. */
    enum Case {
        /** failures.md, its first table. */
        HOLDER_REFUSED_FOR_A_SECOND,
        /** The same section. */
        HOLDER_SILENT_FOR_ITS_GRACE,
        /** The same section. */
        HOLDER_STUCK_FOR_A_MINUTE,
        /** failures.md, "An instance that leaves the registry". */
        LINGER_IS_OVER,
        /** gateways.md, "An instance that one gateway lacks". */
        PIN_IS_OLDER_THAN_ANY_LAG,
        /** The same section. */
        HOLDER_UNLISTED_WHILE_CLOCKS_DIFFER,
        /** deploying.md, "Drains that end". */
        DRAIN_IN_ITS_LAST_TENTH,
        /** canaries.md, "A rollback". */
        HOLDER_RECALLED,
        /** caches.md, "State that is costly to rebuild". */
        REBALANCED_TO_A_WELL_INSTANCE,
        /** deploying.md, "Replacing a gateway". */
        MEMORY_PINS_ENDED_WITH_THEIR_GATEWAY,
        /** reference.md, "The cookie". */
        COOKIE_EXPIRED_ON_A_FAST_CLOCK,
        /** The same section. */
        COOKIE_RENEWED_LATE_BY_ANOTHER_GATEWAY,
        /** java-api.md, "A pin store of your own". */
        STORE_DOWN_AND_PIN_UNSEEN,
        /** The same section. */
        STORE_MISSED_OR_LOST_THE_PIN,
        /** gateways.md, "When gateways are cut off". */
        PIN_COULD_NOT_REACH_THIS_GATEWAY,
        /** The same section. */
        KEY_WAS_PINNED_ON_BOTH_SIDES,
        /** failures.md, "An instance that leaves the registry". */
        STRANGER_CAME_UNSEEN,

        FAILED_OVER_WITHIN_THE_VERSION,
        KEPT_THROUGH_A_REFUSAL,
        KEPT_ON_A_SILENT_HOLDER,
        KEPT_ON_A_LINGERING_HOLDER,
        KEPT_BY_ITS_ADDRESS,
        KEPT_BY_A_503,
        KEPT_BY_A_WRONG_CLOCK,
        KEPT_AFTER_THE_GATEWAYS_OWN_FAULT,
        KEPT_WHILE_THE_STORE_IS_DOWN,
        KEPT_BY_A_503_FOR_AN_UNKNOWN_ID,
        SERVED_ELSEWHERE_IN_TIME,
        WAIT_ENDED_WITH_THE_LOSS,
        SOCKET_CLOSED_AS_ASKED,
        SOCKET_CLOSED_AFTER_A_MOVE
    }

    private static final long SUSPECT_BY = 3_000;
    private static final long LOST_BY = 15_000;
    private static final long STUCK_FOR = 59_000;
    private static final long UNSTUCK_BY = 80_000;
    private static final long LAG = 300_000;

    /** A gateway tries a store that has failed once a second. */
    private static final long RETRIES_STORE = 2_000;

    private final Schedule schedule;
    private final Map<Case, LongAdder> reached;

    Oracle(Schedule schedule, Map<Case, LongAdder> reached) {
        this.schedule = schedule;
        this.reached = reached;
    }

    /** Judges one attempt, whether or not it arrives. */
    void asked(Exchange request, Host target) {
        Gateway gateway = request.gateway;
        Session session = request.session;
        checkLiveness(request, gateway.link(target));
        boolean alive = session != null && session.isAlive() && session == request.user.session;
        Link link = alive ? gateway.link(session.holder) : null;
        if (alive && target == session.holder) {
            checkRetirement(request, link);
            noteKept(request, link);
        } else if (alive) {
            Case excuse = excuse(request, link, target);
            require(excuse != null, target, " was asked for the session of ", request);
            count(excuse, true);
            checkVersion(request, target, excuse);
            count(Case.SERVED_ELSEWHERE_IN_TIME, link.owedFor >= LOST_BY);
            session.orphaned = true;
            session.orphanedAt = schedule.now;
        }
        if (schedule.setup.mode().hasStore() && !hasStore(gateway) && !(alive && target == session.holder)) {
            request.user.storeIsBehind = true;
            request.user.apart.add(request.process);
        }
    }

    /** The holder's own trouble is tried first, so that a store's excuse cannot hide it. */
    private Case excuse(Exchange request, Link link, Host target) {
        Gateway gateway = request.gateway;
        Host holder = link.host;
        if (link.hasRefusedForASecond()) {
            return Case.HOLDER_REFUSED_FOR_A_SECOND;
        } else if (link.hasBeenSilentForItsGrace()) {
            return Case.HOLDER_SILENT_FOR_ITS_GRACE;
        } else if (holder.state == Host.State.STUCK && schedule.now - holder.since >= STUCK_FOR) {
            return Case.HOLDER_STUCK_FOR_A_MINUTE;
        } else if (gateway.recalls(holder)) {
            return Case.HOLDER_RECALLED;
        } else if (drainedFor(link) >= Setup.DRAIN_TIMEOUT.toMillis() * 9 / 10) {
            return Case.DRAIN_IN_ITS_LAST_TENTH;
        }
        Case ofAbsence = link.listed ? null : excuseOfAbsence(request, link);
        if (ofAbsence != null) {
            return ofAbsence;
        }
        Link other = gateway.link(target);
        boolean rebalances = !schedule.setup.route().rebalance().isZero();
        return rebalances && other.listed && other.drainedAt == NEVER && other.owedFor < SUSPECT_BY
                ? Case.REBALANCED_TO_A_WELL_INSTANCE
                : excuseOfMissingPin(request, link);
    }

    private long drainedFor(Link link) {
        return schedule.setup.releases() && link.drainedAt != NEVER ? schedule.now - link.drainedAt : 0;
    }

    private Case excuseOfAbsence(Exchange request, Link link) {
        Gateway gateway = request.gateway;
        Session session = request.session;
        long lingerEnd = link.leftAt == NEVER ? NEVER : link.leftAt + linger();
        long endedAt = Math.max(link.stoppedUnlistedAt, schedule.now >= lingerEnd ? lingerEnd : NEVER);
        if (session.pinnedAt <= endedAt) {
            return Case.LINGER_IS_OVER;
        } else if (endedAt == NEVER && link.leftAt != NEVER) {
            return null;
        }
        boolean mayLingerElsewhere = !link.everListed
                && schedule.setup.mode() != Setup.Mode.SEALED_ID
                && gateway.listedAt < Math.min(gateway.startedAt, session.servedAt) + linger();
        if (gateway.listedAt >= session.pinnedAt + LAG && !mayLingerElsewhere) {
            return Case.PIN_IS_OLDER_THAN_ANY_LAG;
        }
        return schedule.skewed ? Case.HOLDER_UNLISTED_WHILE_CLOCKS_DIFFER : null;
    }

    private Case excuseOfMissingPin(Exchange request, Link link) {
        boolean unseen = !request.session.servedBy.contains(request.process);
        return switch (schedule.setup.mode()) {
            case MEMORY -> unseen ? Case.MEMORY_PINS_ENDED_WITH_THEIR_GATEWAY : null;
            case COOKIE -> schedule.skewed && link.drainedAt != NEVER ? Case.COOKIE_EXPIRED_ON_A_FAST_CLOCK : null;
            case SEALED_ID -> null;
            case STORE, LEARN -> {
                if (schedule.sharing != Schedule.Sharing.BEAN) {
                    yield excuseOfTable(request, unseen);
                }
                if (unseen && request.gateway.storeMissedAt >= request.sentAt - RETRIES_STORE) {
                    yield Case.STORE_DOWN_AND_PIN_UNSEEN;
                }
                yield request.user.storeIsBehind || !request.user.apart.isEmpty()
                        ? Case.STORE_MISSED_OR_LOST_THE_PIN
                        : null;
            }
        };
    }

    /** A gateway that is cut off itself must not give an unknown id away, unless it has been for minutes. */
    private Case excuseOfTable(Exchange request, boolean unseen) {
        boolean mustDoubt = schedule.setup.mode().hasIds() && !request.gateway.reachesStore && !schedule.hasIdled();
        if (unseen && schedule.anyMissedAt() != NEVER && !mustDoubt) {
            return Case.PIN_COULD_NOT_REACH_THIS_GATEWAY;
        }
        // A gateway that has moved the pin while it was cut off knows the id, although the others never heard of that.
        boolean known = !unseen || request.user.apart.contains(request.process);
        return known && (request.user.storeIsBehind || !request.user.apart.isEmpty())
                ? Case.KEY_WAS_PINNED_ON_BOTH_SIDES
                : null;
    }

    /** Once a pin is shared, every gateway in reach must have it, whether or not it has seen the session. */
    void spread(Visitor user, Gateway[] gateways) {
        if (user.session != null
                && Stream.of(gateways)
                        .anyMatch(gateway -> hasStore(gateway) && user.session.servedBy.contains(gateway.route))
                && user.session.holder.id.equals(schedule.stored(user))) {
            Stream.of(gateways).filter(this::hasStore).forEach(gateway -> user.session.servedBy.add(gateway.route));
        }
    }

    private boolean hasStore(Gateway gateway) {
        return gateway.reachesStore && schedule.now - gateway.storeMissedAt > RETRIES_STORE;
    }

    /** The holder has served the session. Once the store and this gateway agree on that, neither excuses anything more. */
    void served(Exchange request, boolean begins) {
        Visitor user = request.user;
        boolean agrees = hasStore(request.gateway) && user.session.holder.id.equals(schedule.stored(user));
        // A lucky guess teaches a gateway nothing.
        if (begins || agrees || !schedule.setup.mode().hasStore()) {
            user.session.servedBy.add(request.process);
        }
        if (schedule.setup.mode().hasStore()) {
            if (agrees) {
                user.storeIsBehind = false;
                user.apart.remove(request.process);
                user.apart.removeIf(process -> !schedule.runs(process));
            } else if (user.session != request.session && !hasStore(request.gateway)) {
                user.storeIsBehind = true;
                user.apart.add(request.process);
            }
        }
    }

    /** Whether the host has never given this gateway cause to keep a new session from it. */
    private static boolean isWell(Link link) {
        return link.listed && !link.everTroubled && link.state() == Host.State.RUNNING && link.drainedAt == NEVER;
    }

    private static boolean any(Gateway gateway, Predicate<Link> test) {
        return Stream.of(gateway.links).anyMatch(test);
    }

    /** What the operator asked for must happen, too. */
    private void checkRetirement(Exchange request, Link link) {
        // The drain of an instance that has left and come back may have begun anew.
        long drained = link.listed ? Math.min(drainedFor(link), schedule.now - link.joinedAt) : 0;
        boolean over = (link.listed && request.gateway.recalls(link.host)) || drained >= Setup.DRAIN_TIMEOUT.toMillis();
        require(
                !over || request.attempts > 0 || !any(request.gateway, Oracle::isWell),
                request,
                " stayed on a retired instance");
    }

    private void checkVersion(Exchange request, Host target, Case excuse) {
        String version = request.session.holder.version();
        boolean versionCanServe = request.gateway.divides()
                && request.attempts == 0
                && request.gateway.link(request.session.holder).listed
                && excuseOfMissingPin(request, request.gateway.link(request.session.holder)) == null
                && excuse != Case.HOLDER_RECALLED
                && schedule.now - request.gateway.exhaustedAt > SUSPECT_BY
                && any(
                        request.gateway,
                        link -> link.host.version().equals(version)
                                && isWell(link)
                                && link.host != request.session.holder);
        require(!versionCanServe || target.version().equals(version), request, " left its version for ", target);
        count(Case.FAILED_OVER_WITHIN_THE_VERSION, versionCanServe);
    }

    private void checkLiveness(Exchange request, Link link) {
        if (link.owedFor >= SUSPECT_BY && request.attempts == 0 && any(request.gateway, Oracle::isWell)) {
            // A pin that is newer than the last refusal gets one try, in case the instance has restarted.
            boolean late = link.owedFor >= LOST_BY && link.refusedFor == 0 && (link.listed || !schedule.skewed);
            boolean isNew = request.session == null && request.user.idleFrom == 0;
            require(!late && !isNew, request, " went to ", link.host, ", silent for ", link.owedFor, " ms");
        }
        boolean stuck = link.host.state == Host.State.STUCK && schedule.now - link.host.since >= UNSTUCK_BY;
        require(
                !stuck
                        || request.session == null
                        || request.session.holder != link.host
                        || !schedule.showsStuck(request.gateway),
                request,
                " stayed on an instance that is stuck");
    }

    /** A request waits for its instance. */
    void waits(Exchange request, Link link, long waited) {
        require(
                Math.min(link.owedFor, waited) < LOST_BY || link.refusedFor > 0,
                request,
                " still waits for ",
                link.host,
                ", silent for ",
                link.owedFor,
                " ms");
    }

    /** The gateway has ended that wait. */
    void interrupted(Exchange request, Link link) {
        require(
                link.hasBeenSilentForItsGrace() || link.host.state == Host.State.STUCK,
                request,
                " was ended, though ",
                link.host,
                " is not lost");
        count(Case.WAIT_ENDED_WITH_THE_LOSS, true);
    }

    void connected(Exchange request, Link link) {
        if (link.host.state == Host.State.TAKEN) {
            link.host.strangerIsPinned |= link.listed;
            boolean justCame = schedule.setup.readsWholeRegistry() && schedule.now - link.host.since <= 1_000;
            require(
                    justCame || link.host.strangerIsPinned || link.takenUnseen,
                    request,
                    " reached the stranger at ",
                    link.host);
            count(Case.STRANGER_CAME_UNSEEN, !link.listed);
        }
    }

    /** Refusals alone fail no request while another instance is well, and neither does a pin that names an address. */
    void failed(Exchange request) {
        Gateway gateway = request.gateway;
        Session session = request.session;
        if (request.metSilence
                || schedule.now - gateway.exhaustedAt < SUSPECT_BY
                || !any(gateway, link -> isWell(link) && request.sentAt - link.joinedAt > SUSPECT_BY)) {
            return;
        }
        long apartAt = schedule.sharing == Schedule.Sharing.PEERS ? schedule.anyMissedAt() : gateway.storeMissedAt;
        if (schedule.setup.mode() == Setup.Mode.LEARN
                && request.attempts == 0
                && (!gateway.reachesStore || request.sentAt - apartAt <= SUSPECT_BY)
                && (session == null || !session.isAlive() || !session.servedBy.contains(request.process))) {
            count(Case.KEPT_BY_A_503_FOR_AN_UNKNOWN_ID, true);
            return;
        }
        boolean unknown = any(
                        gateway,
                        link -> !link.listed && (request.attempts == 0 || request.user.triedAt[link.host.index] != 0))
                || (schedule.setup.mode().hasStore() && any(gateway, link -> !link.listed && link.host.listedOnce));
        Link link = session == null ? null : gateway.link(session.holder);
        if (link != null && !link.listed && session.isAlive()) {
            boolean named =
                    schedule.idsAreAddresses && !link.everListed && schedule.setup.mode() != Setup.Mode.SEALED_ID;
            boolean mustFollow = named
                    && !link.everTroubled
                    && !schedule.skewed
                    && gateway.exhaustedAt == NEVER
                    && session.pinnedAt > gateway.startedAt
                    && excuseOfMissingPin(request, link) == null
                    && excuse(request, link, link.host) == null;
            require(!mustFollow, request, " failed, though its pin names an address");
            count(Case.KEPT_BY_A_503, true);
        } else {
            require(unknown || (link != null && !link.listed), request, " failed, though an instance is well");
        }
    }

    /** A socket is closed only if the operator asked, its handshake waits on a lost instance, or its user has gone elsewhere. */
    void disconnected(Exchange request, Link peer, boolean unanswered) {
        if (any(request.gateway, link -> request.gateway.recalls(link.host) || drainedFor(link) > 0)) {
            count(Case.SOCKET_CLOSED_AS_ASKED, true);
        } else if (any(request.gateway, link -> link != peer && request.user.pinnedAt[link.host.index] != 0)) {
            count(Case.SOCKET_CLOSED_AFTER_A_MOVE, true);
        } else {
            require(unanswered, request, " was closed for no reason");
            interrupted(request, peer);
        }
    }

    /** A slow response has come after the user's session changed. */
    void answeredLate(Exchange request, boolean withCookie) {
        Session now = request.user.session;
        if (withCookie && request.session != null && now.holder != request.session.holder) {
            count(Case.COOKIE_RENEWED_LATE_BY_ANOTHER_GATEWAY, true);
        }
        now.orphaned |= withCookie;
        now.orphanedAt = withCookie ? schedule.now : now.orphanedAt;
    }

    private void noteKept(Exchange request, Link link) {
        Gateway gateway = request.gateway;
        count(
                Case.KEPT_THROUGH_A_REFUSAL,
                link.refusedFor > 0 && link.state() == Host.State.RUNNING && request.attempts > 0);
        count(Case.KEPT_ON_A_SILENT_HOLDER, link.owedFor >= 5_000);
        count(Case.KEPT_ON_A_LINGERING_HOLDER, !link.listed && link.leftAt != NEVER);
        count(Case.KEPT_BY_ITS_ADDRESS, !link.everListed);
        count(Case.KEPT_BY_A_WRONG_CLOCK, gateway.skew > 0 && schedule.setup.mode() == Setup.Mode.COOKIE);
        count(Case.KEPT_AFTER_THE_GATEWAYS_OWN_FAULT, !gateway.exhausted && gateway.exhaustedAt != NEVER);
        count(Case.KEPT_WHILE_THE_STORE_IS_DOWN, !gateway.reachesStore);
    }

    void probed(boolean again) {
        require(schedule.troubled, "A healthy fleet was probed");
        require(!again, "Two probes at once");
    }

    private long linger() {
        return schedule.setup.linger().toMillis();
    }

    private void require(boolean holds, Object... otherwise) {
        if (!holds) {
            schedule.fail(
                    new AssertionError(Stream.of(otherwise).map(String::valueOf).collect(Collectors.joining())));
        }
    }

    private void count(Case which, boolean holds) {
        if (holds) {
            reached.get(which).increment();
        }
    }
}
