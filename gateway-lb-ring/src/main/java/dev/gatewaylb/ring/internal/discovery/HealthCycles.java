package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.LoadBalancerProperties;

/**
 * Reads the verdicts of Spring's health-check supplier. In each cycle it emits a list that grows as instances answer,
 * so an instance is unhealthy only once a whole cycle has passed without it.
 */
final class HealthCycles {

    private static final Log LOG = LogFactory.getLog(HealthCycles.class);

    private final Service service;
    private final boolean growing;

    /** A refetch restarts the cycle under way. One that lasted less than this was cut short, and the next adds to it. */
    private final long shortestMillis;

    private final CompletableFuture<Void> allPassed = new CompletableFuture<>();
    private volatile Set<String> healthy = Set.of();
    private volatile @Nullable List<ServiceInstance> whole;
    private Set<String> thisCycle = new HashSet<>();
    private Set<String> lastCycle = Set.of();
    private Set<String> checked = Set.of();
    private Map<String, Long> missingSince = Map.of();
    private @Nullable List<ServiceInstance> latest;
    private boolean stopped;
    private long cycleBegan;
    private long lists;

    HealthCycles(Service service, LoadBalancerProperties.HealthCheck settings) {
        this.service = service;
        service.expectHealthChecks();
        this.growing = settings.isUpdateResultsList();
        Duration refetch =
                settings.getRefetchInstances() ? settings.getRefetchInstancesInterval() : settings.getInterval();
        this.shortestMillis =
                Math.min(refetch.toMillis(), settings.getInterval().toMillis()) / 2;
    }

    @SuppressWarnings("ReferenceEquality") // Each list that the supplier emits is a new object.
    synchronized void accept(List<ServiceInstance> alive) {
        if (alive == latest) {
            // A renewed subscription begins with a replay.
            return;
        }
        latest = alive;
        stopped = false;
        if (alive.isEmpty()) {
            // Spring also emits an empty list when the registry fails. And if no instance is healthy, the last healthy
            // ones should serve anyway.
            thisCycle.addAll(lastCycle);
            whole = null;
            return;
        }
        Set<String> ids = RegisteredInstance.identities(alive, service.members());
        if (!growing) {
            thisCycle.clear();
        } else if (alive.size() == 1 && service.now() - cycleBegan >= shortestMillis) {
            cycleBegan = service.now();
            lastCycle = thisCycle;
            thisCycle = new HashSet<>();
        }
        thisCycle.addAll(ids);
        Set<String> union = new HashSet<>(lastCycle);
        union.addAll(thisCycle);
        healthy = union;
        whole = ids.equals(union) ? alive : null;
        tellMembers();
    }

    /** Verdicts that nothing renews would bar every new or recovered instance for good, so they are dropped. */
    synchronized void stopped(Throwable error) {
        if (!stopped) {
            LOG.error(
                    "The health checks of " + Printable.of(service.id()) + " stopped, so their verdicts are ignored."
                            + " Spring's own supplier never resumes: remove the cause and restart the gateway.",
                    error);
        }
        stopped = true;
        healthy = Set.of();
        whole = null;
        thisCycle.clear();
        lastCycle = Set.of();
        checked = Set.of();
        missingSince = Map.of();
        service.members().all().forEach(member -> member.healthChecked(null));
    }

    /** The ring has read the list that the checks run on. That the list may be a stale copy is no matter here. */
    synchronized void listed() {
        lists++;
        if (!missingSince.isEmpty()) {
            tellMembers();
        }
    }

    /** One that has never passed may not have been checked yet. It gets no new sessions, but serves its pins. */
    private void tellMembers() {
        Set<String> seen = new HashSet<>();
        Map<String, Long> missing = new HashMap<>();
        List<Member> listed = service.members().listed();
        for (Member member : listed) {
            if (healthy.contains(member.id()) || checked.contains(member.id())) {
                seen.add(member.id());
                member.healthChecked(verdict(member, missing));
            }
        }
        checked = seen;
        missingSince = missing;
        if (!growing || seen.size() == listed.size()) {
            allPassed.complete(null);
        }
    }

    /** An instance is also absent if it was not checked: the client hides it, or has seen it leave before the ring has. */
    private @Nullable Boolean verdict(Member member, Map<String, Long> missing) {
        if (healthy.contains(member.id())) {
            return true;
        }
        long since = missingSince.getOrDefault(member.id(), lists);
        missing.put(member.id(), since);
        boolean hidden = RegisteredInstance.isOutOfService(RegisteredInstance.sourceOf(member));
        boolean mayLinger = !service.settings().linger().isZero() && lists == since;
        return (hidden || mayLinger) ? null : false;
    }

    /** Whether a verdict waits for the registry to say that the instance is still listed. */
    synchronized boolean awaitsList() {
        return missingSince.containsValue(lists);
    }

    /** The instances that passed this cycle or the last; empty before any has. */
    Set<String> healthy() {
        return healthy;
    }

    /** The supplier's latest list, if it has every healthy instance. */
    @Nullable
    List<ServiceInstance> whole() {
        return whole;
    }

    /** Completes once no first verdict is outstanding, which is never if an instance is sick from the start. */
    CompletableFuture<Void> firstVerdicts() {
        return allPassed.copy();
    }
}
