package dev.gatewaylb.ring.internal.cluster;

import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Takes the outcomes of a service's attempts, and ejects the instances that keep failing. */
final class OutlierDetector {

    private final Service service;
    private final ChangeLog log;
    private final LongAdder answers = new LongAdder();
    private final RequestKinds kinds = new RequestKinds();

    OutlierDetector(Service service, ChangeLog log) {
        this.service = service;
        this.log = log;
    }

    void record(Attempt attempt, Outcome outcome) {
        Member member = attempt.member;
        if (outcome instanceof Outcome.Answered answered) {
            answers.increment();
            member.answers.increment();
            kinds.answered(answered.kind());
            if (!member.health.clean()) {
                recovered(member);
            }
        } else if (outcome instanceof Outcome.Connected) {
            // It disproves refusals, and nothing else.
            answers.increment();
            if (!member.health.clean() && member.health.lastFailedToConnect()) {
                recovered(member);
            }
        } else if (outcome instanceof Outcome.Failed failed) {
            failed(attempt, failed.kind(), failed.client());
        } else if (outcome instanceof Outcome.BadStatus bad) {
            failed(attempt, bad.kind(), bad.client());
        } else {
            refused(member);
        }
    }

    private void recovered(Member member) {
        long now = service.now();
        member.health.answered(now);
        log.state(member, now);
    }

    private void refused(Member member) {
        long now = service.now();
        if (member.health.refused(service.settings().ejection(), answers.sum(), now)) {
            eject(member, now);
        }
    }

    /** It says nothing of an instance that has answered others meanwhile. */
    private void failed(Attempt attempt, int kind, int client) {
        Member member = attempt.member;
        long now = service.now();
        if (member.answers.intValue() == attempt.answersBefore
                && kinds.blames(member, kind)
                && member.health.failed(service.settings().ejection(), client, now)) {
            eject(member, now);
        }
    }

    private synchronized void eject(Member member, long now) {
        Ejection ejection = service.settings().ejection();
        List<Member> listed = service.members().listed();
        long ejected = listed.stream().filter(each -> each.health.ejected(now)).count();
        // A lingering member takes no new sessions, so ejecting it costs the fleet nothing.
        boolean room = !member.listed() || (double) (ejected + 1) <= ejection.maxShare() * listed.size() + 1e-9;
        if (room && !member.health.ejected(now)) {
            member.health.eject(ejection, now);
            log.state(member, now);
        }
    }
}
