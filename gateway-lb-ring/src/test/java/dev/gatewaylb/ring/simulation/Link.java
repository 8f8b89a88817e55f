package dev.gatewaylb.ring.simulation;

import static dev.gatewaylb.ring.simulation.Schedule.NEVER;
import static dev.gatewaylb.ring.simulation.Schedule.STEP;

import dev.gatewaylb.ring.simulation.Host.State;

/** The facts between one gateway process and one host: the network, what its lists said, and the faults so far. */
final class Link {

    /** A gateway probes once a second, so it may not notice a shorter recovery. */
    private static final long NOTICED = 1_200;

    final Host host;

    /** Packets are dropped. */
    boolean cut;

    long cutAt = NEVER;

    /** Connections are refused, as by a firewall. */
    boolean rejected;

    boolean listed;
    boolean everListed;
    boolean draining;
    long joinedAt;
    long leftAt = NEVER;

    /** Since when the registry or the split has drained it. */
    long drainedAt = NEVER;

    /** The latest time at which the host was not listed here, and refused a connection or could count as lost. */
    long stoppedUnlistedAt = NEVER;

    /** Whether a stranger took the address at a time when nothing could have told this gateway so. */
    boolean takenUnseen;

    boolean everTroubled;
    long wellFor = NOTICED;

    /** The present trouble: all of it, and the parts in which another host worked. */
    long troubledFor;

    long refusedFor;
    long refusedAloneFor;
    long silentAloneFor;

    /** The time since a request went unanswered, during all of which another host answered; -1 without one. */
    long owedFor = -1;

    private long refusedAt;
    private long silentAt;

    Link(Host host) {
        this.host = host;
    }

    /** What a connection meets. */
    State state() {
        return cut ? State.BACKLOGGED : rejected || host.state == State.STOPPED ? State.REFUSING : host.state;
    }

    boolean answersProbes() {
        return state() == State.RUNNING || state() == State.STUCK || state() == State.TAKEN;
    }

    /** A new connection that is closed unanswered is a refusal too. */
    boolean refuses() {
        return state() == State.REFUSING || state() == State.BROKEN;
    }

    /** A refusal before and after a stretch in which nobody answered may each count for a quarter of that second. */
    boolean hasRefusedForASecond() {
        return troubledFor >= 1_000 && refusedAloneFor >= 500;
    }

    /** The grace runs from an unanswered request, and only 2 s of that can pass before a probe would end it. */
    boolean hasBeenSilentForItsGrace() {
        return troubledFor >= 8_000 && silentAloneFor >= 7_500;
    }

    void stoodStill() {
        owedFor = -1;
        troubledFor += troubledFor > 0 ? 1_000 : 0;
    }

    /** A stretch in which nobody worked counts for a quarter of the limit at most. */
    private static long witnessed(long last, long now, long most) {
        return Math.min(now - last, most);
    }

    void step(long now, boolean gatewayWorks, boolean otherAccepts, boolean otherAnswers, boolean listedOtherAnswers) {
        if (answersProbes()) {
            wellFor += gatewayWorks ? STEP : 0;
            owedFor = -1;
            if (wellFor >= NOTICED) {
                troubledFor = refusedFor = refusedAloneFor = silentAloneFor = 0;
            }
        } else {
            wellFor = 0;
            refusedFor += refuses() ? STEP : 0;
            refusedAloneFor += refuses() && otherAccepts && gatewayWorks ? witnessed(refusedAt, now, 250) : 0;
            refusedAt = refuses() && otherAccepts && gatewayWorks ? now : refusedAt;
            owedFor = owedFor >= 0 && listedOtherAnswers && gatewayWorks ? owedFor + STEP : -1;
        }
        if (wellFor < NOTICED) {
            troubledFor += STEP;
            silentAloneFor += otherAnswers && gatewayWorks ? witnessed(silentAt, now, 2_500) : 0;
        }
        silentAt = (otherAnswers && gatewayWorks) || wellFor >= NOTICED ? now : silentAt;
        cutAt = cut ? now : cutAt;
        everTroubled |= state() != State.RUNNING;
        if (!listed && (state() == State.REFUSING || hasRefusedForASecond() || hasBeenSilentForItsGrace())) {
            stoppedUnlistedAt = now;
        }
    }
}
