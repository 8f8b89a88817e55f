package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Printable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Writes one line for each change of a service's membership, or of a member's state. */
final class ChangeLog {

    private static final Log LOG = LogFactory.getLog(Service.class);

    private final String service;
    private final Map<String, Member.State> states = new HashMap<>();
    private boolean toldOfProbes;

    ChangeLog(String service) {
        this.service = Printable.of(service);
    }

    synchronized void membership(Members before, Members after, long now) {
        List<String> joined = new ArrayList<>();
        List<String> reweighted = new ArrayList<>();
        for (Member member : after.listed()) {
            Double weight = before.weights().get(member.id());
            if (weight == null) {
                joined.add(member.id());
                states.put(member.id(), member.state(now));
            } else if (!weight.equals(after.weights().get(member.id()))) {
                reweighted.add(member.id());
            }
        }
        List<String> left = before.placement().nodes().stream()
                .filter(id -> !after.weights().containsKey(id))
                .toList();
        String changes = names("joined", joined) + names("left", left) + names("reweighted", reweighted);
        LOG.info("Service " + service + " has " + after.listed().size() + " instances" + changes);
    }

    synchronized void state(Member member, long now) {
        Member.State state = member.state(now);
        Member.State was = states.replace(member.id(), state);
        if (was != null && was != state) {
            String line = "Instance " + Printable.of(member.id()) + " of " + service + " is " + state.label() + ", was "
                    + was.label();
            if (state == Member.State.EJECTED) {
                LOG.warn(line);
            } else {
                LOG.info(line);
            }
        }
    }

    synchronized void forget(Member member) {
        if (states.remove(member.id()) == Member.State.LINGERING) {
            LOG.info("Instance " + Printable.of(member.id()) + " of " + service + " is gone, was lingering");
        }
    }

    synchronized void probesIgnored() {
        if (!toldOfProbes) {
            toldOfProbes = true;
            LOG.warn("No instance of " + service + " has answered a probe, so a hung one would not be ejected. Set"
                    + " gateway.ring.services." + service + ".ejection.probe to a path that they answer.");
        }
    }

    void refused(int instances, String why) {
        LOG.error("Service " + service + " keeps its last ring; a list of " + instances + " instances is refused: "
                + why);
    }

    private static String names(String what, List<String> ids) {
        return ids.isEmpty() ? "" : "; " + what + ": " + Printable.list(ids);
    }
}
