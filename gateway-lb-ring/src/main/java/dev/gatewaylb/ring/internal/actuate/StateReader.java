package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.RegistryStatus;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.PinServer;
import dev.gatewaylb.ring.internal.store.PinTable;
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
    private final Discovery discovery;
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

    StateReader(RouteRegistry registry, Discovery discovery) {
        this.discovery = discovery;
        this.registry = registry;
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

    Answers.ServiceState read(Totals totals) {
        ServiceSnapshot snapshot = totals.snapshot();
        Service service = snapshot.service();
        double[] byNode = shares(snapshot);
        List<Member> members = snapshot.members().present(snapshot.now());
        List<String> notes = totals.notes();
        RegistryStatus status = discovery.status(service);
        if (service.settings().leastSessions()) {
            notes.add(
                    "New sessions go to the instance that has the fewest. The shares show the ring, which breaks ties.");
        }
        if (status.doubtsEmpty()) {
            notes.add("The registry lists no instances. The last ring serves until empty-grace has passed.");
        }
        return new Answers.ServiceState(
                service.id(),
                Fingerprint.of(snapshot.members()).toString(),
                service.settings().placement().label(),
                snapshot.members().placement().pointCount(),
                Formats.timeIfEver(status.builtAt()),
                new Answers.RegistryState(
                        Formats.timeIfEver(status.lastAnswer()),
                        Formats.secondsSince(status.lastAnswer(), snapshot.now()),
                        status.errors(),
                        status.failing()),
                totals.others().countsCover(),
                totals.inFlight(),
                IntStream.range(0, members.size())
                        .mapToObj(node -> instance(totals, members.get(node), node < byNode.length ? byNode[node] : 0))
                        .toList(),
                versions(totals, byNode),
                snapshot.groups().stream()
                        .filter(registry.groupsInUse()::contains)
                        .map(group -> group(snapshot, group))
                        .toList(),
                registry.routes().values().stream()
                        .filter(route -> route.service().equals(service))
                        .map(StateReader::route)
                        .sorted(Comparator.comparing(Answers.RouteState::route))
                        .toList(),
                snapshot.owners().picture(),
                notes);
    }

    private static Answers.InstanceState instance(Totals totals, Member member, double share) {
        long now = totals.snapshot().now();
        Totals.OfInstance use = totals.of(member);
        Long deadline = Stopping.deadline(member);
        return new Answers.InstanceState(
                member.id(),
                member.instance().address(),
                member.instance().weight(),
                member.version(),
                member.state(now).label(),
                Stopping.drainedBy(member),
                deadline == null ? null : Formats.time(deadline),
                deadline == null ? null : Formats.secondsUntil(deadline, now),
                share,
                use.inFlight(),
                member.answers(),
                totals.snapshot().sessions(member),
                Formats.maxSessions(member),
                use.pins(),
                use.pinsAtLeast(),
                use.secondsUntilLastPinExpires(),
                use.secondsSinceLastCookie(),
                Stopping.waitingFor(totals, use).isEmpty(),
                totals.others().verdictCovers());
    }

    private static List<Answers.VersionState> versions(Totals totals, double[] byNode) {
        ServiceSnapshot snapshot = totals.snapshot();
        Versions versions = snapshot.members().versions();
        List<Member> present = snapshot.members().present(snapshot.now());
        Map<String, Long> estimates = totals.estimates();
        return versions.all().stream()
                .map(version -> {
                    long pins = present.stream()
                            .filter(member -> version.equals(versions.of(member)))
                            .mapToLong(member -> totals.of(member).pinsAtLeast())
                            .sum();
                    return new Answers.VersionState(
                            version.name(),
                            version.share(),
                            snapshot.owners().shareOf(version, byNode),
                            version.recalled(),
                            version.exclusive(),
                            version.members().size(),
                            totals.countsAllPins() ? pins : null,
                            pins,
                            snapshot.has(Affinity.Holder.CLIENT) ? estimates.getOrDefault(version.name(), 0L) : null);
                })
                .toList();
    }

    private static Answers.GroupState group(ServiceSnapshot snapshot, Group group) {
        PinTable store = group.store();
        PinServer server = group.server();
        OptionalLong shared = server == null ? OptionalLong.empty() : server.size();
        return new Answers.GroupState(
                group.name(),
                group.sticky().name(),
                group.ttl().toSeconds(),
                store == null ? null : snapshot.pinCounts().pins(group),
                store == null ? null : group.maxPins(),
                store == null ? null : store.dropped() + (server == null ? 0 : server.dropped()),
                shared.isPresent() ? shared.getAsLong() : null,
                group.holder() == Affinity.Holder.CLIENT
                        ? Formats.secondsSince(
                                snapshot.members().all().stream()
                                        .mapToLong(Member::lastCookie)
                                        .max()
                                        .orElse(0),
                                snapshot.now())
                        : null);
    }

    private static Answers.RouteState route(Route route) {
        RouteConfig config = route.config();
        return new Answers.RouteState(
                config.name(),
                config.id(),
                config.group(),
                config.sticky().name(),
                config.auto(),
                config.sources(),
                Arrays.stream(Reason.values()).mapToLong(route::moves).sum());
    }
}
