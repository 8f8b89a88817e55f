package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.Nullable;

/** One instance's run of failures, its ejection and its trial. Requests only read it, unless something is wrong. */
final class Health {

    private static final long NEVER = Long.MIN_VALUE;

    /** Once this time has passed the instance is on trial, until it answers. */
    private volatile long ejectedUntil = NEVER;

    private volatile boolean trialTaken;
    private volatile int failures;
    private int ejections;
    private long recoveredAt;
    private @Nullable Integer firstClient;
    private boolean manyClients;
    private boolean connectFailed;
    private long answersAtLastFailure;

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

    boolean clean() {
        return failures == 0 && ejectedUntil == NEVER;
    }

    synchronized boolean lastFailedToConnect() {
        return connectFailed;
    }

    synchronized void answered(long now) {
        endRun();
        if (onTrial(now)) {
            ejectedUntil = NEVER;
            recoveredAt = now;
        }
    }

    /**
     * Counts a failed connect, and returns whether the instance has earned an ejection. If nothing in the service has
     * answered since its last one, the fault may be this gateway's own network, and ejecting would scatter sessions
     * when that returns.
     */
    synchronized boolean refused(Ejection ejection, long serviceAnswers, long now) {
        boolean othersAnswer = serviceAnswers != answersAtLastFailure;
        answersAtLastFailure = serviceAnswers;
        connectFailed = true;
        return count(ejection, othersAnswer, now);
    }

    /** Counts a failure after the connect, and returns the same. One client's failures are never enough. */
    synchronized boolean failed(Ejection ejection, int client, long now) {
        if (firstClient == null) {
            firstClient = client;
        }
        connectFailed = false;
        manyClients |= client != firstClient;
        return count(ejection, manyClients, now);
    }

    private boolean count(Ejection ejection, boolean convincing, long now) {
        if (ejection.failures() == 0 || ejected(now)) {
            return false;
        }
        int run = Math.min(failures, ejection.failures() - 1) + 1;
        failures = run;
        return onTrial(now) || (convincing && run == ejection.failures());
    }

    synchronized void eject(Ejection ejection, long now) {
        if (ejectedUntil == NEVER && now - recoveredAt >= ejection.maxDuration().toMillis()) {
            ejections = 0;
        }
        ejectedUntil = now + ejection.millisAfter(ejections++);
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
