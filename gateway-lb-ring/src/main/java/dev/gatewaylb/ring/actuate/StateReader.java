package dev.gatewaylb.ring.actuate;

import dev.gatewaylb.ring.balancer.Group;
import dev.gatewaylb.ring.balancer.Member;
import dev.gatewaylb.ring.balancer.Reason;
import dev.gatewaylb.ring.balancer.RouteSpec;
import dev.gatewaylb.ring.balancer.Service;
import dev.gatewaylb.ring.balancer.Sticky;
import dev.gatewaylb.ring.hash.Placement;
import dev.gatewaylb.ring.pin.ManagedPinStore;
import dev.gatewaylb.ring.routing.BoundRoute;
import dev.gatewaylb.ring.routing.RouteTable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.WeakHashMap;
import java.util.stream.IntStream;

/** Describes a service. It keeps each service's shares until the ring or a state changes, and is not thread-safe. */
final class StateReader {

    private final RouteTable table;
    private final Stopping stopping;
    private final Map<Placement, Shares> shares = new WeakHashMap<>();

    private static final class Shares {
        final double[] factors;
        final double[] byNode;

        Shares(Owners owners) {
            this.factors = owners.factors();
            this.byNode = owners.shares();
        }
    }

    StateReader(RouteTable table, Stopping stopping) {
        this.table = table;
        this.stopping = stopping;
    }

    /** By node. */
    double[] shares(Survey survey) {
        Shares known = shares.get(survey.members().placement());
        if (known == null || !Arrays.equals(known.factors, survey.owners().factors())) {
            known = new Shares(survey.owners());
            shares.put(survey.members().placement(), known);
        }
        return known.byNode;
    }

    Answers.ServiceState read(Survey survey) {
        Service service = survey.service();
        double[] byNode = shares(survey);
        List<Member> members = survey.members().present(survey.now());
        List<String> notes = survey.notes();
        if (service.doubtsEmpty()) {
            notes.add("The registry lists no instances. The last ring serves until empty-grace has passed.");
        }
        return new Answers.ServiceState(
                service.id(),
                Fingerprint.of(survey.members()).toString(),
                service.settings().nginx() ? "nginx" : "ring",
                survey.members().placement().pointCount(),
                Words.timeIfEver(service.builtAt()),
                new Answers.RegistryState(
                        Words.timeIfEver(service.lastAnswer()),
                        Words.secondsSince(service.lastAnswer(), survey.now()),
                        service.registryErrors()),
                Words.LOCAL,
                service.inFlight(),
                IntStream.range(0, members.size())
                        .mapToObj(node -> instance(survey, members.get(node), node < byNode.length ? byNode[node] : 0))
                        .toList(),
                survey.groups().stream().map(group -> group(survey, group)).toList(),
                table.routes().values().stream()
                        .filter(route -> route.route().group().service().equals(service))
                        .map(StateReader::route)
                        .sorted(Comparator.comparing(Answers.RouteState::route))
                        .toList(),
                survey.owners().picture(),
                notes);
    }

    private Answers.InstanceState instance(Survey survey, Member member, double share) {
        return new Answers.InstanceState(
                member.id(),
                member.instance().address(),
                member.instance().weight(),
                member.state(survey.now()).label(),
                Stopping.drainedBy(member),
                share,
                member.inFlight(),
                member.answers(),
                survey.census().pins(member.id()),
                Words.secondsUntil(survey.census().lastExpiry(member.id()), survey.now()),
                Words.secondsSince(member.lastCookie(), survey.now()),
                stopping.waitingFor(survey, member).isEmpty());
    }

    private static Answers.GroupState group(Survey survey, Group group) {
        ManagedPinStore store = group.store();
        OptionalLong shared = store == null ? OptionalLong.empty() : store.sharedSize();
        return new Answers.GroupState(
                group.name(),
                Words.label(group.sticky()),
                group.ttl().toSeconds(),
                store == null ? null : survey.census().pins(group),
                store == null ? null : group.maxPins(),
                store == null ? null : store.dropped() + store.sharedDropped(),
                shared.isPresent() ? shared.getAsLong() : null,
                group.sticky() == Sticky.COOKIE
                        ? survey.secondsSinceLastCookie(survey.members().all())
                        : null);
    }

    private static Answers.RouteState route(BoundRoute route) {
        RouteSpec spec = route.route().spec();
        return new Answers.RouteState(
                spec.name(),
                spec.id(),
                spec.group(),
                Words.label(spec.sticky()),
                route.arguments().sources(),
                Arrays.stream(Reason.values()).mapToLong(route.route()::moves).sum());
    }
}
