package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.cluster.Liveness.Tick;
import dev.gatewaylb.ring.internal.cluster.Liveness.Verdict;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/**
 * Gathers the evidence for each member's {@link Liveness}: the outcomes of requests, the passing of time, and probes. A
 * member in doubt is probed, and so is one other, the witness, which shows that the fault is not this gateway's.
 */
public final class OutlierDetector {

    public static final long TICK_MILLIS = 100;

    static final long PROBE_INTERVAL = 1_000;

    /** The milliseconds between probes while a refusal is being confirmed. */
    private static final long QUICK_INTERVAL = 200;

    /** A longer step is a pause of this gateway or a jump of its clock, and no instance's silence. */
    private static final long LONGEST_STEP = 1_000;

    /** What the detector keeps on one member. */
    static final class Watch {
        private volatile long answeredAt;
        private volatile boolean probing;

        /** Whether this gateway could not send the latest probe. */
        private volatile boolean blind;

        private long probedAt = -PROBE_INTERVAL;
        private volatile long acceptedAt = -PROBE_INTERVAL;
    }

    private final Service service;

    /** Good answers from any instance, probes' too. */
    private final LongAdder answers = new LongAdder();

    /** Until some instance has answered a probe, an unanswered one proves nothing: a server may ignore that path. */
    private volatile boolean probeAnswered;

    /** The sum of the ticks, which no step of the clock disturbs. */
    private final AtomicLong time = new AtomicLong();

    private long tickedAt;
    private long answersSeen;
    private long lastAnswer;
    private long witnessAskedAt = -PROBE_INTERVAL;

    OutlierDetector(Service service) {
        this.service = service;
        this.tickedAt = service.now();
    }

    void record(Attempt attempt, Outcome outcome) {
        Member member = attempt.member();
        if (outcome == Outcome.ANSWERED) {
            member.answers.increment();
            attempt.origin.tally().answered.increment();
            answers.increment();
            Member.OWED.lazySet(member, 0);
            if (member.watch.answeredAt != time.get()) {
                member.watch.answeredAt = time.get();
            }
            if (member.verdict().calm()) {
                return;
            }
        }
        Ejection ejection = ejection();
        long now = service.now();
        if (outcome == Outcome.CONNECTED || outcome == Outcome.OWN_FAULT) {
            Member.OWED.updateAndGet(member, owed -> Math.max(0, owed - 1));
        }
        if (ejection.isOff() || !attempt.address().equals(member.instance().address())) {
            return;
        }
        member.changeLiveness(liveness -> {
            switch (outcome) {
                case ANSWERED -> liveness.answered(now);
                case CONNECTED -> liveness.connected(now);
                case BAD_STATUS -> {
                    member.owed = 0;
                    liveness.badStatus(ejection, attempt.origin.client(), answers.sum(), now);
                }
                case REFUSED -> liveness.refused(ejection, true, now);
                case RESET -> liveness.reset();
                case BAD_GATEWAY, UNSENT -> {
                    Member.OWED.compareAndSet(member, 0, 1);
                    liveness.unanswered();
                }
                case OWN_FAULT -> {}
                case ABANDONED -> {
                    if (liveness.abandoned(ejection, attempt, member.watch.answeredAt, time.get(), now)) {
                        member.waiting.forEach(Attempt::interrupt);
                    }
                }
            }
        });
    }

    /** Lets time pass and sends the probes that are due. One thread calls it, after each {@link #TICK_MILLIS}. */
    public void tick(Prober prober) {
        long now = service.now();
        long millis = Math.max(TICK_MILLIS, Math.min(now - tickedAt, LONGEST_STEP));
        long total = answers.sum();
        Ejection ejection = ejection();
        List<Member> listed = service.members().listed();
        boolean accepting = !ejection.probes() || listed.stream().anyMatch(this::acceptsProbes);
        Tick tick = new Tick(
                millis,
                time.addAndGet(millis),
                now,
                total != answersSeen,
                accepting,
                probeAnswered && ejection.probes());
        tickedAt = now;
        answersSeen = total;
        lastAnswer = tick.answering() ? time.get() : lastAnswer;

        long witnessInterval = Long.MAX_VALUE;
        long mayRest = listed.size() * (long) ejection.maxPercent() / 100;
        for (Member member : service.members().all()) {
            Verdict before = member.verdict();
            boolean idle = before.calm() && member.owed == 0;
            if (member.listed() ? idle : member.gone(now) && member.waiting.isEmpty()) {
                continue;
            }
            boolean rests = before.intake() == Liveness.Intake.RESTING && !member.lost();
            pass(member, tick, rests && --mayRest < 0);
            Verdict after = member.verdict();
            // A lingering instance is probed too, because another application may get its address once it stops.
            if (after.inDoubt() || (!member.listed() && !member.gone(now))) {
                probe(prober, member, after.confirming() ? QUICK_INTERVAL : PROBE_INTERVAL);
            }
            if (after.refusing() && !member.lost()) {
                witnessInterval = Math.min(witnessInterval, after.confirming() ? QUICK_INTERVAL : PROBE_INTERVAL);
            } else if (after.inDoubt()
                    && before.state() != Liveness.State.UP
                    && (!member.lost() || !member.waiting.isEmpty())
                    && (!probeAnswered || time.get() - lastAnswer >= PROBE_INTERVAL / 2)) {
                witnessInterval = Math.min(witnessInterval, PROBE_INTERVAL);
            }
        }
        if (witnessInterval != Long.MAX_VALUE) {
            askWitness(prober, listed, witnessInterval);
        }
    }

    private void pass(Member member, Tick tick, boolean wakes) {
        Ejection ejection = ejection();
        Watch watch = member.watch;
        // Without probes, a request or two that a client gave up on must not be enough.
        boolean owes = !ejection.isOff() && member.owed >= (ejection.probes() ? 1 : ejection.failures());
        member.changeLiveness(liveness -> {
            boolean wasLost = member.lost();
            if (liveness.pass(tick, ejection, owes, watch.blind)) {
                member.waiting.forEach(Attempt::interrupt);
            } else if (liveness.isBeyondProbes(tick, ejection)) {
                service.log().probesIgnored();
                liveness.beginTrial(tick.now());
                member.owed = 0;
            }
            if (wakes) {
                liveness.wake();
            }
            if (wasLost && !ejection.probes()) {
                member.owed = 0;
            }
        });
        boolean silent = member.verdict().inDoubt()
                && tick.probesTell()
                && !member.verdict().refusing();
        if ((silent || watch.blind) && !member.listed() && !service.settings().readsWholeRegistry()) {
            // After a silence, another application may have the address. Other services are not watched here, so the
            // gateway cannot rule that out.
            member.changePresence(next -> next.doubtedAt = Presence.NEVER);
        }
    }

    /**
     * Whether a probe shows that the member is up. If no instance of the service answers probes, an accepted connection
     * is enough.
     */
    private boolean acceptsProbes(Member member) {
        Watch watch = member.watch;
        return !member.verdict().refusing()
                && (time.get() - watch.acceptedAt <= QUICK_INTERVAL || (watch.probing && !probeAnswered));
    }

    /**
     * Probes another instance, to learn whether the fault is this gateway's own. The instances take turns, since any
     * one of them may be dead too.
     */
    private void askWitness(Prober prober, List<Member> listed, long interval) {
        if (time.get() - witnessAskedAt >= interval) {
            witnessAskedAt = time.get();
            listed.stream()
                    .filter(member -> !member.watch.probing && member.verdict().state() == Liveness.State.UP)
                    .min(Comparator.comparingLong(member -> member.watch.probedAt))
                    .ifPresent(member -> probe(prober, member, 0));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A probe's future does not fail.
    private void probe(Prober prober, Member member, long interval) {
        Watch watch = member.watch;
        if (!ejection().probes() || watch.probing || time.get() - watch.probedAt < interval) {
            return;
        }
        watch.probedAt = time.get();
        watch.probing = true;
        watch.blind = false;
        boolean newlyOwed = (probeAnswered || !member.listed()) && Member.OWED.compareAndSet(member, 0, 1);
        String address = member.instance().address();
        prober.probe(service, member).thenAccept(outcome -> {
            if (outcome == Outcome.OWN_FAULT) {
                watch.blind = true;
                Member.OWED.compareAndSet(member, newlyOwed ? 1 : 0, 0);
            } else if (address.equals(member.instance().address())) {
                probed(member, outcome);
            }
            watch.probing = false;
        });
    }

    private void probed(Member member, Outcome outcome) {
        long now = service.now();
        if (outcome == Outcome.REFUSED) {
            member.vacate();
        }
        // A forwarder in front of a dead process accepts the connection and closes it.
        boolean refused = outcome == Outcome.REFUSED || (outcome == Outcome.RESET && probeAnswered);
        if (outcome.reached() || (outcome == Outcome.RESET && !refused)) {
            member.watch.acceptedAt = time.get();
        }
        member.changeLiveness(liveness -> {
            if (outcome == Outcome.ANSWERED) {
                probeAnswered = true;
                answers.increment();
                member.owed = 0;
                liveness.heard(now);
            } else if (refused) {
                liveness.refused(ejection(), false, now);
            } else {
                liveness.unanswered();
            }
        });
    }

    private Ejection ejection() {
        return service.settings().ejection();
    }
}
