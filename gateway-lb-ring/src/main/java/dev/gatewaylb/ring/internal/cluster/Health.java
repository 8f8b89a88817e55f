package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.Nullable;

/** One instance's run of failures, its ejection and its trial. Requests only read it, unless something is wrong. */
final class Health {

    /** The kinds of failure. A weaker sign of life disproves the first ones only. */
    enum Fault {
        REFUSAL,
        RESET,
        STATUS
    }

    private static final long NEVER = Long.MIN_VALUE;

    /** Once this time has passed the instance is on trial, until it answers. */
    private volatile long ejectedUntil = NEVER;

    private volatile boolean trialTaken;
    private volatile int failures;
    private volatile long failedAt = NEVER;
    private int ejections;
    private long recoveredAt;
    private @Nullable Integer firstClient;
    private boolean manyClients;
    private Fault latest = Fault.REFUSAL;
    private long answersBefore;

    boolean ejected(long now) {
        return now < ejectedUntil;
    }

    boolean onTrial(long now) {
        long until = ejectedUntil;
        return until != NEVER && now >= until;
    }

    /** A trial is one request at a time. */
    boolean trialBusy() {
        return trialTaken;
    }

    /** Returns whether the request is the trial, and so must call {@link #endTrial}. */
    boolean beginTrial(long now) {
        if (!onTrial(now)) {
            return false;
        }
        synchronized (this) {
            boolean free = !trialTaken;
            trialTaken = true;
            return free;
        }
    }

    void endTrial() {
        trialTaken = false;
    }

    /** When it last failed, or was ejected. */
    long failedAt() {
        return failedAt;
    }

    boolean clean() {
        return failures == 0 && ejectedUntil == NEVER;
    }

    synchronized Fault latestFault() {
        return latest;
    }

    /** Whether resets would have ejected it by now, if a probe failed too. */
    boolean awaitsProbe(Ejection ejection, long now) {
        return failures > 0 && (failures >= ejection.failures() || onTrial(now)) && latestFault() == Fault.RESET;
    }

    synchronized void answered(long now) {
        endRun();
        if (onTrial(now)) {
            ejectedUntil = NEVER;
            recoveredAt = now;
        }
    }

    /**
     * Counts a failure, and returns whether the instance has earned an ejection. It has not if nothing in the service
     * has answered well since its run began: the fault may be this gateway's network, or every instance's. Nor if one
     * client alone met a reset or a status.
     *
     * @param client null for a refusal, which no client can cause
     */
    synchronized boolean failed(
            Fault fault, @Nullable Integer client, Ejection ejection, long serviceAnswers, long now) {
        // A run of refusals can outlast this gateway's own outage, so each needs an answer since the one before.
        boolean othersAnswer = serviceAnswers != answersBefore;
        if (failures == 0 || fault == Fault.REFUSAL) {
            answersBefore = serviceAnswers;
        }
        if (firstClient == null) {
            firstClient = client;
        }
        manyClients |= client != null && !client.equals(firstClient);
        latest = fault;
        failedAt = now;
        if (ejection.failures() == 0 || ejected(now)) {
            return false;
        }
        int run = Math.min(failures, ejection.failures() - 1) + 1;
        failures = run;
        return onTrial(now) || (run == ejection.failures() && othersAnswer && (client == null || manyClients));
    }

    synchronized void eject(Ejection ejection, long now) {
        if (ejectedUntil == NEVER && now - recoveredAt >= ejection.maxDuration().toMillis()) {
            ejections = 0;
        }
        ejectedUntil = now + ejection.millisAfter(ejections++);
        failedAt = now;
        endRun();
    }

    synchronized void reset() {
        ejectedUntil = NEVER;
        ejections = 0;
        endRun();
    }

    private void endRun() {
        failures = 0;
        firstClient = null;
        manyClients = false;
    }
}
