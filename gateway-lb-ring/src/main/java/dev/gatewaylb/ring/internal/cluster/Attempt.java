package dev.gatewaylb.ring.internal.cluster;

/** One request's stay at one instance. It counts in flight until it is closed. Its request serializes the calls. */
public final class Attempt {

    private final Service service;
    private final Member member;
    private final int counted;
    private boolean trial;

    /** An attempt whose end nobody will see is not {@code counted}: it holds nothing. */
    public Attempt(Service service, Member member, boolean counted, long now) {
        this.service = service;
        this.member = member;
        this.counted = counted ? 1 : 0;
        this.trial = counted && member.health.beginTrial(now);
        member.inFlight.addAndGet(this.counted);
    }

    public Member member() {
        return member;
    }

    /** From now the instance owes an answer, also if the client gives up. */
    public void awaitAnswer() {
        member.silence.asked();
    }

    public void report(Outcome outcome) {
        service.outliers().record(member, outcome);
        // An answer ends a trial at once, though its body may stream for long.
        if (outcome.reached()) {
            endTrial();
        }
    }

    public void close() {
        member.inFlight.addAndGet(-counted);
        endTrial();
    }

    private void endTrial() {
        if (trial) {
            trial = false;
            member.health.endTrial();
        }
    }
}
