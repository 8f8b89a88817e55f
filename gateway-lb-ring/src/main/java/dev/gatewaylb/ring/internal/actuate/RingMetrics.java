package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.route.Seats;
import dev.gatewaylb.ring.internal.store.PinServer;
import dev.gatewaylb.ring.internal.store.PinTable;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/**
 * The {@code gateway.ring.*} meters. They read counts that the balancer keeps anyway, so a request does no work for
 * them, and they come and go with the route, group, service or instance that they describe.
 */
public final class RingMetrics implements MeterBinder {

    /** Of a larger service, only this many instances have a meter of their own. */
    static final int MOST_INSTANCES = 1000;

    /** Not the route itself, which a refresh replaces while its counts go on. */
    private record RouteName(String name, String service) {}

    private final RouteRegistry rings;
    private final Discovery discovery;

    public RingMetrics(RouteRegistry rings, Discovery discovery) {
        this.discovery = discovery;
        this.rings = rings;
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        Binding binding = new Binding(registry);

        binding.follow();
        rings.follow(binding::follow);
    }

    private final class Binding {
        private final MeterRegistry registry;
        private final StoreMetrics store = new StoreMetrics();
        private final Map<Object, Meters> bound = new HashMap<>();

        Binding(MeterRegistry registry) {
            this.registry = registry;
        }

        synchronized void follow() {
            Map<Object, Consumer<Meters>> wanted = wanted();
            // The old go first: a newcomer with the same tags would be handed the old meter.
            bound.entrySet().removeIf(entry -> {
                boolean gone = !wanted.containsKey(entry.getKey());
                if (gone) {
                    entry.getValue().remove();
                }
                return gone;
            });
            wanted.forEach((subject, describe) -> {
                if (!bound.containsKey(subject)) {
                    Meters meters = new Meters(registry);
                    bound.put(subject, meters);
                    describe.accept(meters);
                }
            });
        }

        private Map<Object, Consumer<Meters>> wanted() {
            Map<Object, Consumer<Meters>> wanted = new LinkedHashMap<>();
            if (!rings.routes().isEmpty()) {
                wanted.put(rings.warnings(), RingMetrics.this::warnings);
            }
            for (Route route : rings.routes().values()) {
                RouteName name =
                        new RouteName(route.config().name(), route.config().service());
                wanted.put(name, meters -> route(meters, name));
            }
            for (Group group : rings.groupsInUse()) {
                PinTable pins = group.store();
                if (pins != null) {
                    wanted.put(group, meters -> group(meters, group, pins));
                }
                if (group.sticky().isReplicated()) {
                    wanted.put(store, meters -> store.describe(meters, rings));
                }
            }
            for (Service service : rings.services().values()) {
                wanted.put(service, meters -> service(meters, service));
                Seats seats = rings.seats(service);
                for (Member member : service.members().all().stream()
                        .sorted(Comparator.comparing(Member::id))
                        .limit(MOST_INSTANCES)
                        .toList()) {
                    wanted.put(member, meters -> instance(meters, service, member));
                    if (seats != null) {
                        wanted.put(List.of(seats, member), meters -> seats(meters, service, seats, member));
                    }
                }
            }
            return wanted;
        }
    }

    private void warnings(Meters meters) {
        for (Warnings.Code code : Warnings.Code.values()) {
            meters.gauge("warnings", "Warnings that stand, by code", Tags.of("code", code.label()), () ->
                    (double) rings.warnings().count(code));
        }
    }

    private void route(Meters meters, RouteName name) {
        Tags tags = Tags.of("route", name.name(), "service", name.service());
        for (Reason reason : Reason.values()) {
            meters.counter(
                    "decisions",
                    "Attempts that were routed, by the reason for the instance",
                    tags.and("reason", reason.label()),
                    () -> count(name, route -> route.decisions(reason)));
            if (reason.moves()) {
                meters.counter(
                        "moves",
                        "Pinned sessions that lost their instance, or were moved as the operator asked",
                        tags.and("cause", reason.label()),
                        () -> count(name, route -> route.moves(reason)));
            }
        }
    }

    private long count(RouteName name, ToLongFunction<Route> count) {
        Route route = rings.routes().get(name.name());
        return route == null ? 0 : count.applyAsLong(route);
    }

    private static void group(Meters meters, Group group, PinTable pins) {
        Tags tags = Tags.of("service", group.service().id(), "group", group.name());
        String dropped = "Pins that were evicted at the ceiling";
        meters.gauge("pins", "Pins that this gateway holds", tags, pins::size);
        meters.gauge("pins.limit", "The ceiling of the group's pins", tags, group::maxPins);
        meters.counter("pins.dropped", dropped, tags.and("store", "memory"), pins::dropped);
        PinServer server = group.server();
        if (server != null) {
            meters.counter("pins.dropped", dropped, tags.and("store", "redis"), server::dropped);
            meters.gauge("pins.shared.limit", "The ceiling of the group's pins in Redis", tags, server::ceiling);
            meters.gauge("pins.shared", "Pins in Redis, from all gateways", tags, () -> {
                OptionalLong size = server.size();
                return size.isPresent() ? (double) size.getAsLong() : Double.NaN;
            });
        }
    }

    private void service(Meters meters, Service service) {
        Tags tags = Tags.of("service", service.id());
        for (Member.State state : Member.State.values()) {
            meters.gauge("instances", "Instances, by state", tags.and("state", state.label()), () -> {
                long now = rings.clock().millis();
                return (double) service.members().present(now).stream()
                        .filter(member -> member.state(now) == state)
                        .count();
            });
        }
        meters.gauge(
                "in.flight",
                "Requests and streams that are open",
                tags,
                () -> service.members().inFlight());
        meters.gauge("fingerprint", "Equal on gateways that have the same ring", tags, () ->
                (double) Fingerprint.of(service.members()).value());
        meters.counter(
                "rebuilds",
                "Rings that were built",
                tags,
                () -> discovery.status(service).rebuilds());
        meters.counter(
                "lists.refused",
                "Registry answers that were too large to place",
                tags,
                () -> discovery.status(service).refusedLists());
        meters.counter(
                "registry.errors",
                "Reads of the registry that failed",
                tags,
                () -> discovery.status(service).errors());
        // A registry that has never answered must still grow old, or no alert could fire for it.
        long since = rings.clock().millis();
        meters.age(
                "age",
                "Time since the ring was built",
                tags,
                () -> age(discovery.status(service).builtAt(), since));
        meters.age(
                "registry.age",
                "Time since the registry answered",
                tags,
                () -> age(discovery.status(service).lastAnswer(), since));
    }

    private long age(long time, long ifNever) {
        return Math.max(0, rings.clock().millis() - (time == 0 ? ifNever : time));
    }

    /** Prometheus keeps the label {@code instance} for the scraped gateway. */
    private static void instance(Meters meters, Service service, Member member) {
        meters.gauge(
                "instance.in.flight",
                "Requests and streams that are open to one instance",
                Tags.of("service", service.id(), "instance.id", member.id()),
                member::inFlight);
    }

    private static void seats(Meters meters, Service service, Seats seats, Member member) {
        Tags tags = Tags.of("service", service.id(), "instance.id", member.id());
        meters.gauge(
                "instance.sessions",
                "Live sessions on one instance, from all gateways",
                tags,
                () -> seats.sessions(member));
        meters.gauge(
                "instance.sessions.limit",
                "The most sessions that one instance may have",
                tags,
                () -> member.maxSessions() == Member.NO_LIMIT ? Double.NaN : member.maxSessions());
    }
}
