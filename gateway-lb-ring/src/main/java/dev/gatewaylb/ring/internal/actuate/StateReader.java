package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.WeakHashMap;
import java.util.stream.IntStream;

/** Describes a service. It keeps each service's shares until the ring or a state changes, and is not thread-safe. */
final class StateReader {

    private final RouteRegistry registry;
    private final Stopping stopping;
    private final Map<Placement, Shares> shares = new WeakHashMap<>();

    private static final class Shares {
        final double[] factors;
        final List<Versions.Version> versions;
        final double[] byNode;

        Shares(Owners owners) {
            this.factors = owners.factors();
            this.versions = owners.versions();
            this.byNode = owners.shares();
        }
    }

    StateReader(RouteRegistry registry, Stopping stopping) {
        this.registry = registry;
        this.stopping = stopping;
    }

    /** By node. */
    double[] shares(ServiceSnapshot snapshot) {
        Shares known = shares.get(snapshot.members().placement());
        if (known == null
                || !Arrays.equals(known.factors, snapshot.owners().factors())
                || !known.versions.equals(snapshot.owners().versions())) {
            known = new Shares(snapshot.owners());
            shares.put(snapshot.members().placement(), known);
        }
        return known.byNode;
    }

    Answers.ServiceState read(ServiceSnapshot snapshot) {
        Service service = snapshot.service();
        double[] byNode = shares(snapshot);
        List<Member> members = snapshot.members().present(snapshot.now());
        List<String> notes = snapshot.notes();
        if (service.doubtsEmpty()) {
            notes.add("The registry lists no instances. The last ring serves until empty-grace has passed.");
        }
        return new Answers.ServiceState(
                service.id(),
                Fingerprint.of(snapshot.members()).toString(),
                service.settings().nginx() ? "nginx" : "ring",
                snapshot.members().placement().pointCount(),
                Formats.timeIfEver(service.builtAt()),
                new Answers.RegistryState(
                        Formats.timeIfEver(service.lastAnswer()),
                        Formats.secondsSince(service.lastAnswer(), snapshot.now()),
                        service.registryErrors(),
                        service.registryFailing()),
                Formats.LOCAL,
                service.inFlight(),
                IntStream.range(0, members.size())
                        .mapToObj(
                                node -> instance(snapshot, members.get(node), node < byNode.length ? byNode[node] : 0))
                        .toList(),
                snapshot.groups().stream().map(group -> group(snapshot, group)).toList(),
                registry.routes().values().stream()
                        .filter(route -> route.service().equals(service))
                        .map(StateReader::route)
                        .sorted(Comparator.comparing(Answers.RouteState::route))
                        .toList(),
                snapshot.owners().picture(),
                notes);
    }

    private Answers.InstanceState instance(ServiceSnapshot snapshot, Member member, double share) {
        return new Answers.InstanceState(
                member.id(),
                member.instance().address(),
                member.instance().weight(),
                member.state(snapshot.now()).label(),
                Stopping.drainedBy(member),
                share,
                member.inFlight(),
                member.answers(),
                snapshot.pinCounts().pins(member.id()),
                Formats.secondsUntil(snapshot.pinCounts().lastExpiry(member.id()), snapshot.now()),
                Formats.secondsSince(member.lastCookie(), snapshot.now()),
                stopping.waitingFor(snapshot, member).isEmpty());
    }

    private static Answers.GroupState group(ServiceSnapshot snapshot, Group group) {
        ManagedPinStore store = group.store();
        OptionalLong shared = store == null ? OptionalLong.empty() : store.sharedSize();
        return new Answers.GroupState(
                group.name(),
                group.sticky().name(),
                group.ttl().toSeconds(),
                store == null ? null : snapshot.pinCounts().pins(group),
                store == null ? null : group.maxPins(),
                store == null ? null : store.dropped() + store.sharedDropped(),
                shared.isPresent() ? shared.getAsLong() : null,
                group.holder() == Affinity.Holder.CLIENT
                        ? snapshot.secondsSinceLastCookie(snapshot.members().all())
                        : null);
    }

    private static Answers.RouteState route(Route route) {
        RouteConfig config = route.config();
        return new Answers.RouteState(
                config.name(),
                config.id(),
                config.group(),
                config.sticky().name(),
                config.sources(),
                Arrays.stream(Reason.values()).mapToLong(route::moves).sum());
    }
}
