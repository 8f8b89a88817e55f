package dev.gatewaylb.ring.internal.actuate;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.PinTally;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Asks the gateways that share Redis what they have on each instance, and answers when they ask. It needs no Actuator,
 * because a gateway must answer whether or not it has the endpoint.
 */
public final class Gateways implements Roster.Reporter {
    private static final Duration COUNT_WAIT = Duration.ofSeconds(3);

    private final RouteRegistry rings;
    private final SupplierQuery suppliers;
    private final @Nullable SharedPinStores redis;
    private final long startedAt;

    private Gateways(RouteRegistry rings, SupplierQuery suppliers, @Nullable SharedPinStores redis) {
        this.rings = rings;
        this.suppliers = suppliers;
        this.redis = redis;
        this.startedAt = rings.clock().millis();
    }

    public static Gateways answering(
            RouteRegistry rings,
            Discovery discovery,
            LoadBalancerClientFactory clients,
            @Nullable SharedPinStores redis) {
        Gateways gateways = new Gateways(rings, new SupplierQuery(discovery, clients), redis);
        if (redis != null) {
            redis.roster().answerWith(gateways);
        }
        return gateways;
    }

    SupplierQuery suppliers() {
        return suppliers;
    }

    @Override
    public String report() {
        Map<String, Map<String, Usage>> services = new HashMap<>();
        rings.services().forEach((id, service) -> {
            ServiceSnapshot snapshot = ServiceSnapshot.of(service, rings, suppliers);
            services.put(
                    id,
                    snapshot.members().present(snapshot.now()).stream()
                            .collect(Collectors.toMap(Member::id, snapshot::usage)));
        });
        return new Report(services).text();
    }

    @Override
    public Duration sessionLife() {
        return Duration.ofMillis(rings.groups().stream()
                .mapToLong(group -> Lifetime.of(group.ttl()).expiry(new Pin("", 0, 0)))
                .max()
                .orElse(0));
    }

    /** It waits for the other gateways and for Redis, a few seconds at most. */
    OtherGateways ask(Collection<Service> services) {
        if (redis == null || !redis.inUse()) {
            return new OtherGateways(false, Map.of(), List.of(), startedAt, Map.of());
        }
        Roster.Replies replies = redis.roster().ask();
        if (replies == null) {
            String doubt = "Redis does not answer, so what other gateways have is not known.";
            return new OtherGateways(true, Map.of(), List.of(doubt), startedAt, Map.of());
        }
        List<String> doubts = new ArrayList<>();
        if (!replies.settled()) {
            doubts.add("This gateway has only just reached Redis. Others may have yet to.");
        }
        replies.silent().forEach(silent -> doubts.add(describe(silent)));
        Map<String, Report> reports = new TreeMap<>();
        replies.reports().forEach((gateway, text) -> {
            Report report = Report.parse(text);
            if (report != null) {
                reports.put(gateway, report);
            } else {
                doubts.add("The report of gateway " + Printable.of(gateway) + " cannot be read. It begins: "
                        + Printable.of(text.lines().findFirst().orElse("")) + ".");
            }
        });
        return new OtherGateways(true, reports, doubts, replies.since(), countInRedis(services, replies.since()));
    }

    private static String describe(Roster.Silent silent) {
        String ago = Formats.span(silent.silentFor().toSeconds());
        String what = switch (silent.gateway()) {
            case Roster.RELEASE_0_1 ->
                "A gateway of release 0.1 used this Redis " + ago + " ago. It reports nothing and keeps no deadline.";
            case Roster.OVERFLOW -> "More gateways than the roster holds used this Redis " + ago + " ago.";
            default ->
                "Gateway " + Printable.of(silent.gateway()) + " does not answer, and last reached Redis " + ago
                        + " ago. It may have died, or may still serve.";
        };
        return what + " Unless heard from again, it is forgotten in "
                + Formats.span(silent.forgottenIn().toSeconds()) + ".";
    }

    /** A count from before {@code since} may lack the last pins of a gateway that has left. */
    private Map<Group, PinTally> countInRedis(Collection<Service> services, long since) {
        return Flux.fromIterable(rings.groups())
                .filter(group -> group.sticky().equals(Sticky.REDIS) && services.contains(group.service()))
                .flatMap(group -> Mono.fromFuture(requireNonNull(group.store()).sharedTally(), true)
                        .filter(tally -> tally.begun() >= since)
                        .map(tally -> Map.entry(group, tally))
                        .onErrorComplete())
                .take(COUNT_WAIT)
                .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                .blockOptional()
                .orElseThrow();
    }
}
