package dev.gatewaylb.ring.internal.cluster;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** What a service's requests have shown: how many are in flight, and which instances to eject. */
final class Traffic {

    private final Service service;
    private final ChangeLog log;
    private final AtomicInteger inFlight = new AtomicInteger();
    private final LongAdder answers = new LongAdder();
    private final Evidence evidence = new Evidence();

    /** Held from deciding to counting a request, where a load bound must hold exactly. */
    final Object admission = new Object();

    Traffic(Service service, ChangeLog log) {
        this.service = service;
        this.log = log;
    }

    int inFlight() {
        return inFlight.get();
    }

    void add(Member member, int requests) {
        member.inFlight.addAndGet(requests);
        inFlight.addAndGet(requests);
    }

    void answered(Member member, int kind) {
        answers.increment();
        member.answers.increment();
        evidence.answered(kind);
        if (!member.health.clean()) {
            recovered(member);
        }
    }

    /** Disproves refusals, and nothing else. */
    void connected(Member member) {
        answers.increment();
        if (!member.health.clean() && member.health.lastFailedToConnect()) {
            recovered(member);
        }
    }

    private void recovered(Member member) {
        long now = service.now();
        member.health.answered(now);
        log.state(member, now);
    }

    void refused(Member member) {
        long now = service.now();
        if (member.health.refused(service.settings().ejection(), answers.sum(), now)) {
            eject(member, now);
        }
    }

    void failed(Member member, int kind, int client) {
        long now = service.now();
        if (evidence.blames(member, kind)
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
