package dev.gatewaylb.ring.internal.cluster;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Is the instance alive? This is the one place that decides it.
 *
 * <pre>
 *            a refusal, 2 s of silence,                 refusals for 1 s,
 *            a run of resets, stuck for 15 s            silence for the grace, stuck for 60 s
 *      UP --------------------------------> SUSPECT --------------------------------------> LOST
 *     ^  |                                     |                                            ^  |
 *     |  +---- a run of the user's statuses, or a failed health check ----------------------+  |
 *     |                                        |                                               |
 *     +------------- an answer of the kind that was missing -----------------------------------+
 * </pre>
 *
 * <p>A suspect keeps its sessions and gets no new ones. The sessions of a lost instance move. Each loss begins a rest, twice
 * as long as the last. An instance that has been lost repeatedly takes no new sessions until its rest is over, and then
 * one at a time until it answers: its trial. Where no probe can show that an instance is back, the trial does.
 *
 * <p>Its {@link Member} applies the events one at a time, and publishes the {@link Verdict}.
 */
final class Liveness {

    enum State {
        UP,
        SUSPECT,
        LOST
    }

    /** How an instance that was lost takes new sessions. */
    enum Intake {
        OPEN,
        RESTING,
        TRIAL
    }

    private enum Loss {
        REFUSAL,
        SILENCE,
        STATUS,
        STUCK
    }

    /**
     * What requests read.
     *
     * @param calm whether nothing is held against it, so that an answer changes nothing
     * @param inDoubt whether a probe could change the verdict
     * @param refusing whether its latest connection was refused
     * @param confirming whether that will soon end in a verdict, which is worth waiting for
     * @param mayBeBackAfter a pin that is newer than this was made by a gateway that reached it, so it has probably restarted
     */
    record Verdict(
            State state,
            Intake intake,
            boolean calm,
            boolean inDoubt,
            boolean refusing,
            boolean confirming,
            long mayBeBackAfter) {}

    /**
     * What the {@link OutlierDetector} has seen of the service during one tick.
     *
     * @param time the sum of all ticks, as opposed to the clock's {@code now}
     * @param answering whether any instance answered
     * @param accepting whether another instance accepts new connections
     * @param probesTell whether an unanswered probe means anything, which it does once any instance has answered one
     */
    record Tick(long millis, long time, long now, boolean answering, boolean accepting, boolean probesTell) {}

    static final long REFUSAL_MILLIS = 1_000;

    /** Long enough that an instance at work is never probed, short enough that few sessions begin on a hung one. */
    private static final long SILENCE_MILLIS = 2_000;

    private static final long STALLED_MILLIS = 15_000;
    private static final long STUCK_MILLIS = 60_000;

    /** A server that shuts down in order refuses connections while it finishes its requests, for this long in Boot. */
    private static final long SHUTDOWN_MILLIS = 30_000;

    private final Map<Stall.Tally, Stall> stalls = new HashMap<>();
    private @Nullable Countdown refusal;
    private @Nullable Countdown silence;

    /** True if the instance has refused again since the last tick that counted a refusal. */
    private boolean refusedAgain;

    private int resets;
    private boolean stalled;

    private int badStatuses;
    private int firstClient;
    private boolean manyClients;
    private long answersBefore;

    private @Nullable Loss loss;
    private Intake intake = Intake.OPEN;
    private int losses;
    private long failedAt;
    private long restsUntil;
    private long recoveredAt;

    Verdict verdict(Ejection ejection, boolean unhealthy) {
        boolean silent = silence != null && silence.lasted() >= SILENCE_MILLIS;
        boolean awaitsAnswer = loss == Loss.REFUSAL || loss == Loss.SILENCE;
        boolean inDoubt =
                !ejection.isOff() && (awaitsAnswer || refusal != null || silent || resets >= ejection.failures());
        boolean suspect = inDoubt || stalled;
        State state = loss != null || unhealthy ? State.LOST : suspect ? State.SUSPECT : State.UP;
        return new Verdict(
                state,
                intake,
                !suspect && intake == Intake.OPEN && silence == null && resets + badStatuses == 0 && stalls.isEmpty(),
                inDoubt,
                refusal != null,
                state == State.SUSPECT && refusal != null && refusal.unwitnessed() < REFUSAL_MILLIS,
                !unhealthy && (loss == Loss.REFUSAL || loss == Loss.STATUS) ? failedAt : Long.MAX_VALUE);
    }

    /**
     * The instance answered a request well. That clears every doubt and loss, except an ejection for
     * {@code ejection.statuses}.
     */
    void answered(long now) {
        stalls.values().forEach(Stall::disproved);
        stalls.clear();
        stalled = false;
        badStatuses = 0;
        if (loss == Loss.STUCK) {
            recover(now);
        }
        heard(now);
        connected(now);
    }

    /** It answered something, such as a probe. */
    void heard(long now) {
        refusal = null;
        silence = null;
        resets = 0;
        if (loss == Loss.REFUSAL || loss == Loss.SILENCE) {
            recover(now);
        }
    }

    /** It accepted a request's connection. */
    void connected(long now) {
        refusal = null;
        if (loss == Loss.REFUSAL) {
            recover(now);
        }
        if (loss == null && intake == Intake.TRIAL) {
            intake = Intake.OPEN;
        }
    }

    /** It neither refused nor answered. Its silence goes on. */
    void unanswered() {
        refusal = null;
    }

    void reset() {
        resets++;
    }

    /**
     * The instance refused a connection. It is lost only if it still refuses after a second, since it may come back
     * within that time.
     */
    void refused(Ejection ejection, boolean ofRequest, long now) {
        refusedAgain = refusal != null;
        refusal = refusal != null ? refusal : new Countdown();
        if (loss == Loss.REFUSAL ? ofRequest : loss != null || refusal.counted() >= REFUSAL_MILLIS) {
            lose(Loss.REFUSAL, ejection, now);
        }
    }

    /**
     * The instance answered with one of {@code ejection.statuses}. One client alone cannot eject it, nor can a path
     * that fails on every instance.
     */
    void badStatus(Ejection ejection, int client, long serviceAnswers, long now) {
        heard(now);
        if (badStatuses == 0) {
            firstClient = client;
            manyClients = false;
            answersBefore = serviceAnswers;
        }
        badStatuses = Math.min(badStatuses + 1, ejection.failures());
        manyClients |= client != firstClient;
        boolean run = badStatuses == ejection.failures() && manyClients && serviceAnswers != answersBefore;
        if (run || intake == Intake.TRIAL || loss == Loss.STATUS) {
            badStatuses = 0;
            lose(Loss.STATUS, ejection, now);
        }
    }

    /** Returns whether the instance is lost by this, so that the requests that still wait on it should end. */
    boolean abandoned(Ejection ejection, Attempt attempt, long answeredAt, long time, long now) {
        long waited = now - attempt.sentAt();
        long stuckFor = stalls.computeIfAbsent(
                        attempt.origin.tally(), route -> new Stall(route, Math.max(answeredAt, time - waited)))
                .add(attempt.origin.client(), waited, time);
        stalled |= stuckFor >= STALLED_MILLIS;
        boolean stuck = loss == null ? stuckFor >= STUCK_MILLIS : loss == Loss.STUCK && attempt.isTrial();
        if (stuck) {
            lose(Loss.STUCK, ejection, now);
        }
        return stuck;
    }

    /**
     * Lets time pass. Returns whether the requests that wait on the instance should end.
     *
     * @param owes whether it has left requests or probes unanswered
     * @param blind whether the gateway could not even send its latest probe
     */
    boolean pass(Tick tick, Ejection ejection, boolean owes, boolean blind) {
        stalls.values().removeIf(stall -> stall.isStale(tick.time()));
        stalled &= !stalls.isEmpty();
        if (refusal != null) {
            boolean witnessed = refusedAgain && tick.accepting();
            // The first tick began before the refusal, so only a part of it counts.
            refusal.pass(
                    refusal.lasted() == 0 ? 1 : Math.min(tick.millis(), REFUSAL_MILLIS / 4),
                    witnessed,
                    REFUSAL_MILLIS / 4);
            refusedAgain &= !witnessed;
        }
        if (intake == Intake.RESTING && tick.now() >= restsUntil) {
            endRest(tick);
        }
        Countdown quiet = !owes && refusal == null ? null : silence != null ? silence : new Countdown();
        silence = quiet;
        if (quiet == null) {
            return false;
        }
        long grace = ejection.grace().toMillis();
        boolean witnessed = tick.answering() && !blind;
        quiet.pass(tick.millis(), witnessed, Math.max(grace / 4, OutlierDetector.PROBE_INTERVAL * 5 / 4));
        if (!witnessed || quiet.lasted() < SILENCE_MILLIS || quiet.counted() < grace) {
            return false;
        }
        boolean judged = tick.probesTell() || !ejection.probes();
        if (judged && loss == null) {
            lose(Loss.SILENCE, ejection, tick.now());
        }
        return judged && (refusal == null || quiet.counted() >= SHUTDOWN_MILLIS);
    }

    /** Whether it has been silent for its grace in a service that answers no probes, where only a trial can tell more. */
    boolean isBeyondProbes(Tick tick, Ejection ejection) {
        return ejection.probes()
                && !tick.probesTell()
                && loss == null
                && refusal == null
                && silence != null
                && silence.counted()
                        >= Math.max(
                                ejection.grace().toMillis(), ejection.duration().toMillis());
    }

    /** Ends the rest of an instance that is alive. */
    void wake() {
        if (loss == null && intake == Intake.RESTING) {
            intake = Intake.TRIAL;
        }
    }

    /** Puts the instance on trial: probes cannot tell whether it has recovered, so a real request must. */
    void beginTrial(long now) {
        refusal = null;
        silence = null;
        resets = 0;
        loss = null;
        recoveredAt = now;
        intake = Intake.TRIAL;
    }

    private void endRest(Tick tick) {
        if (loss == null || loss == Loss.STUCK) {
            intake = Intake.TRIAL;
        } else if (loss == Loss.STATUS || !tick.probesTell()) {
            beginTrial(tick.now());
        }
    }

    private void lose(Loss cause, Ejection ejection, long now) {
        if (intake == Intake.OPEN && now - recoveredAt >= ejection.maxDuration().toMillis()) {
            losses = 0;
        }
        if (loss == null || intake == Intake.TRIAL) {
            restsUntil = now + ejection.millisAfter(losses++);
            intake = Intake.RESTING;
        }
        // A refusal shows that the process has ended. It replaces the earlier cause, so that a restarted instance comes
        // back at its first answer.
        loss = loss == null || cause == Loss.REFUSAL ? cause : loss;
        failedAt = now;
        if (cause == Loss.REFUSAL) {
            stalls.clear();
            stalled = false;
        }
    }

    private void recover(long now) {
        loss = null;
        recoveredAt = now;
        intake = losses > 1 ? intake : Intake.OPEN;
    }
}
