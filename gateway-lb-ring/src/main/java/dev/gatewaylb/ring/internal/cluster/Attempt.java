package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.Nullable;

/**
 * One try of a request at one instance. It counts as in flight until it is closed. It is not thread-safe: its request
 * makes one call at a time.
 */
public final class Attempt {

    /** The facts about the request that help to judge the instance. */
    public interface Origin {
        Stall.Tally tally();

        /** A number that is the same for all requests of one client. */
        int client();
    }

    final Origin origin;
    private final Member member;

    /** The instance's presence when the attempt began. */
    private final Presence presence;

    private final long sentAt;
    private final boolean counted;
    private boolean trial;

    /** Set while a stack waits for the answer. */
    private @Nullable Runnable interrupt;

    /**
     * {@code counted} is false for a load-balanced client's call. Spring may never report its end, so it does not count
     * as in flight.
     */
    public Attempt(Member member, Origin origin, boolean counted, long now) {
        this.member = member;
        this.origin = origin;
        this.presence = member.presence();
        this.sentAt = now;
        this.counted = counted;
        Member.IN_FLIGHT.addAndGet(member, counted ? 1 : 0);
    }

    public Member member() {
        return member;
    }

    /**
     * Starts waiting for the instance's answer. Silence counts from now, even if the client gives up. {@code ifLost}
     * runs if the instance is lost meanwhile.
     */
    public void awaitAnswer(@Nullable Runnable ifLost) {
        Member.OWED.lazySet(member, Math.min(member.owed, Integer.MAX_VALUE - 1) + 1);
        trial = trial || (counted && isOnTrial() && member.trialTaken.compareAndSet(false, true));
        interrupt = ifLost;
        if (ifLost != null) {
            member.waiting.add(this);
        }
    }

    public boolean awaitsAnswer() {
        return interrupt != null;
    }

    /** An outcome ends a trial at once, though an answer's body may stream for long. */
    public void report(Outcome outcome) {
        member.service.outliers().record(this, outcome);
        endWait();
    }

    public void close() {
        if (awaitsAnswer()) {
            member.service.outliers().record(this, Outcome.ABANDONED);
        }
        endWait();
        Member.IN_FLIGHT.addAndGet(member, counted ? -1 : 0);
    }

    private void endWait() {
        if (interrupt != null) {
            interrupt = null;
            member.waiting.remove(this);
        }
        if (trial) {
            trial = false;
            member.trialTaken.set(false);
        }
    }

    public long sentAt() {
        return sentAt;
    }

    void interrupt() {
        Runnable action = interrupt;
        if (action != null && member.waiting.remove(this)) {
            action.run();
        }
    }

    String address() {
        return presence.instance.address();
    }

    /**
     * Whether this attempt tests an instance that is on trial. An uncounted attempt cannot reserve the trial, so every
     * one counts as a test.
     */
    boolean isTrial() {
        return trial || (!counted && isOnTrial());
    }

    private boolean isOnTrial() {
        return member.ifWell == null && member.verdict().intake() == Liveness.Intake.TRIAL;
    }
}
