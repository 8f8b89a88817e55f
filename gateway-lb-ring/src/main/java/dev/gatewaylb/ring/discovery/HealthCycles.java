package dev.gatewaylb.ring.discovery;

import dev.gatewaylb.ring.balancer.Member;
import dev.gatewaylb.ring.balancer.Service;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.cloud.client.ServiceInstance;

/**
 * Reads the verdicts of Spring's health-check supplier. In each cycle it emits a list that grows as instances answer,
 * so an instance is unhealthy only once a whole cycle has passed without it.
 */
final class HealthCycles {

    private final Service service;
    private final boolean growing;
    private volatile Set<String> current = Set.of();
    private volatile Set<String> healthy = Set.of();
    private Set<String> lastCycle = Set.of();
    private Set<String> checked = Set.of();
    private int lastSize;

    /** {@code growing} is false where the supplier emits only whole lists. */
    HealthCycles(Service service, boolean growing) {
        this.service = service;
        this.growing = growing;
    }

    synchronized void accept(List<ServiceInstance> alive) {
        Set<String> ids = alive.stream().map(RegisteredInstance::identity).collect(Collectors.toSet());
        if (!growing || alive.isEmpty()) {
            lastCycle = ids;
        } else if (alive.size() <= lastSize) {
            lastCycle = current;
        }
        lastSize = alive.size();
        Set<String> union = new HashSet<>(lastCycle);
        union.addAll(ids);
        healthy = union;
        current = ids;
        // One that has never passed may not have been checked yet. It is skipped, but its pins stay.
        Set<String> seen = new HashSet<>();
        for (Member member : service.members().listed()) {
            if (union.contains(member.id()) || checked.contains(member.id())) {
                seen.add(member.id());
                service.healthChecked(member, union.contains(member.id()));
            }
        }
        checked = seen;
    }

    /** The instances that passed this cycle or the last. */
    Set<String> healthy() {
        return healthy;
    }

    /** The instances that have passed this cycle so far. */
    Set<String> current() {
        return current;
    }
}
