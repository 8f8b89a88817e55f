package dev.gatewaylb.ring.internal.cluster;

import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a service's instances are suspect or ejected: outcomes and time go in, states come out.
 *
 * <p>An instance is judged by whether it answers. Refusals and listed statuses eject it at once. Silence and resets may
 * be the doing of one path or client, so it is probed first, and any answer clears it. Nobody is ejected while nobody
 * else answers, since the fault may then be this gateway's.
 */
public final class OutlierDetector {

    /** A longer step is a pause of this gateway or a jump of its clock, and no instance's silence. */
    private static final long LONGEST_STEP = 1_000;

    /** A silence counts beyond this only while the service's last answer is younger than this. */
    private static final long UNWITNESSED = 3_000;

    private final Service service;
    private final ChangeLog log;

    /** Good answers from any instance, probes' too. */
    private final LongAdder answers = new LongAdder();

    /** False until something can send probes. */
    private volatile boolean hasProber;

    /** Until some instance has answered a probe, an unanswered one proves nothing: a server may ignore that path. */
    private volatile boolean probeAnswered;

    private long unprovenMillis;
    private long lastTick;
    private long answersSeen;
    private long quietMillis = UNWITNESSED;

    OutlierDetector(Service service, ChangeLog log) {
        this.service = service;
        this.log = log;
        this.lastTick = service.now();
    }

    void record(Member member, Outcome outcome) {
        if (outcome instanceof Outcome.Answered) {
            member.answers.increment();
            endSilence(member);
            disprove(member, Health.Fault.STATUS);
        } else if (outcome instanceof Outcome.Connected) {
            disprove(member, Health.Fault.REFUSAL);
        } else if (outcome instanceof Outcome.BadStatus bad) {
            endSilence(member);
            failed(member, Health.Fault.STATUS, bad.client());
        } else if (outcome instanceof Outcome.Reset reset) {
            failed(member, Health.Fault.RESET, reset.client());
        } else if (outcome instanceof Outcome.Refused) {
            if (!member.silence.suspect()) {
                member.silence.end();
            }
            service.vacate(member);
            failed(member, Health.Fault.REFUSAL, null);
        }
    }

    private void endSilence(Member member) {
        if (member.silence.end()) {
            log.state(member, service.now());
        }
    }

    /** Counts a sign of life, which ends a run of faults up to the given kind. */
    private void disprove(Member member, Health.Fault upTo) {
        answers.increment();
        if (!member.health.clean() && member.health.latestFault().compareTo(upTo) <= 0) {
            long now = service.now();
            member.health.answered(now);
            log.state(member, now);
        }
    }

    private void failed(Member member, Health.Fault fault, @Nullable Integer client) {
        long now = service.now();
        boolean earned = member.health.failed(fault, client, ejection(), answers.sum(), now);
        if (earned && !(fault == Health.Fault.RESET && probes())) {
            eject(member, () -> member.health.eject(ejection(), now));
        }
    }

    /** Lets time pass and sends the probes that are due. One thread calls it, several times a second. */
    public void tick(Prober prober) {
        hasProber = true;
        long now = service.now();
        long elapsed = Math.max(0, now - lastTick);
        long total = answers.sum();
        quietMillis = total == answersSeen ? quietMillis + elapsed : 0;
        answersSeen = total;
        lastTick = now;

        Ejection ejection = ejection();
        boolean witnessed = quietMillis < UNWITNESSED;
        // Without probes, a request or two that a client gave up on must not be enough.
        int fewest = ejection.failures() == 0 ? Integer.MAX_VALUE : probes() ? 1 : ejection.failures();
        boolean proven = probeAnswered || !probes();
        boolean needsProof = false;
        boolean needsWitness = false;
        for (Member member : service.members().all()) {
            if (member.vacated()) {
                continue;
            }
            boolean was = member.silence.suspect();
            long silent = member.silence.pass(
                    Math.min(elapsed, LONGEST_STEP), witnessed ? Long.MAX_VALUE : UNWITNESSED, fewest);
            boolean suspect = member.silence.suspect();
            long grace = ejection.grace().toMillis();
            needsProof |= !proven && suspect && silent >= Math.min(grace, UNWITNESSED);
            if (suspect && witnessed && proven && silent >= grace && !member.ejected(now)) {
                eject(member, () -> lose(member, now));
            } else if (suspect != was) {
                log.state(member, now);
            }
            boolean doubted = member.health.awaitsProbe(ejection, now);
            needsWitness |= (doubted || silent >= UNWITNESSED) && !member.ejected(now);
            // A lingering instance is asked too: its address is up for the taking once it stops.
            if (suspect || doubted || !member.listed()) {
                probe(prober, member, now);
            }
        }
        if (needsWitness && quietMillis >= LONGEST_STEP) {
            askWitness(prober, quietMillis, now);
        } else if (needsProof && witnessed) {
            askWitness(prober, unprovenMillis, now);
            unprovenMillis += elapsed;
        }
    }

    private void lose(Member member, long now) {
        service.vacate(member);
        if (probes()) {
            member.silence.lose();
        } else {
            // Only a trial can find out that it is back.
            member.silence.end();
            member.health.eject(ejection(), now);
        }
    }

    /** Another instance's answer must show that the silence is not the fault of this gateway, or of its probe. */
    private void askWitness(Prober prober, long waitedMillis, long now) {
        List<Member> others = service.members().listed().stream()
                .filter(member -> !member.silence.suspect() && !member.down(now))
                .toList();
        // The next is asked only if this one lets a second go by.
        if (!others.isEmpty()) {
            probe(prober, others.get((int) (waitedMillis / LONGEST_STEP % others.size())), now);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A probe's future does not fail.
    private void probe(Prober prober, Member member, long now) {
        if (!probes() || !member.silence.beginProbe(now)) {
            return;
        }
        Instance asked = member.instance();
        boolean witnessed = quietMillis < UNWITNESSED;
        prober.probe(service, member).thenAccept(outcome -> {
            if (asked.address().equals(member.instance().address())) {
                probed(member, outcome, witnessed);
            }
            member.silence.endProbe();
        });
    }

    private void probed(Member member, Outcome outcome, boolean witnessed) {
        long now = service.now();
        if (outcome instanceof Outcome.Answered) {
            probeAnswered = true;
            endSilence(member);
            disprove(member, Health.Fault.RESET);
        } else if (outcome instanceof Outcome.Refused && !member.listed()) {
            service.vacate(member);
        } else if (!(outcome instanceof Outcome.Unsent) && witnessed && member.health.awaitsProbe(ejection(), now)) {
            eject(member, () -> member.health.eject(ejection(), now));
        } else if (!probeAnswered && witnessed && !member.silence.suspect()) {
            log.probesIgnored();
        }
    }

    /** Ejects the member in the given way, if {@code max-percent} leaves room. */
    private synchronized void eject(Member member, Runnable how) {
        long now = service.now();
        List<Member> listed = service.members().listed();
        long ejected = listed.stream().filter(each -> each.ejected(now)).count();
        // A lingering member takes no new sessions, so ejecting it costs the fleet nothing.
        boolean room = !member.listed() || (double) (ejected + 1) <= ejection().maxShare() * listed.size() + 1e-9;
        if (room && !member.ejected(now)) {
            how.run();
        }
        log.state(member, now);
    }

    private boolean probes() {
        return hasProber && ejection().probes();
    }

    private Ejection ejection() {
        return service.settings().ejection();
    }
}
