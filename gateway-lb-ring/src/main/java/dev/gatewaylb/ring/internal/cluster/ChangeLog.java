package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Printable;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Writes one line for each change of a service's membership, or of a member's state. */
final class ChangeLog {

    private static final Log LOG = LogFactory.getLog(Service.class);

    private final String service;
    private boolean toldOfProbes;

    ChangeLog(String service) {
        this.service = Printable.of(service);
    }

    void membership(Members before, Members after) {
        List<String> joined = new ArrayList<>();
        List<String> reweighted = new ArrayList<>();
        for (Member member : after.listed()) {
            Double weight = before.weights().get(member.id());
            if (weight == null) {
                joined.add(member.id());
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

    /** {@code state} is null for a member that is gone. One that a list has just dropped needs no second line. */
    void state(Member member, Member.State was, Member.@Nullable State state) {
        String line = "Instance " + Printable.of(member.id()) + " of " + service + " is "
                + (state == null ? "gone" : state.label()) + ", was " + was.label();
        if (state == Member.State.EJECTED) {
            LOG.warn(line);
        } else if (state != null || was == Member.State.LINGERING) {
            LOG.info(line);
        }
    }

    synchronized void probesIgnored() {
        if (!toldOfProbes) {
            toldOfProbes = true;
            LOG.warn("No instance of " + service + " has answered a probe, so a hung one would not be ejected. Set"
                    + " gateway.ring.services." + service + ".ejection.probe to a path that they answer.");
        }
    }

    private static String names(String what, List<String> ids) {
        return ids.isEmpty() ? "" : "; " + what + ": " + Printable.list(ids);
    }
}
