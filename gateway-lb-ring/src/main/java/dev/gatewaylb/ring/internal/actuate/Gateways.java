package dev.gatewaylb.ring.internal.actuate;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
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
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Asks the other gateways what they have on each instance, and answers when they ask. It needs no Actuator,
 * because a gateway must answer whether or not it has the endpoint.
 */
public final class Gateways implements Roster.Reporter {
    private static final Duration COUNT_WAIT = Duration.ofSeconds(3);

    private final RouteRegistry rings;
    private final SupplierQuery suppliers;

    private final long startedAt;

    private Gateways(RouteRegistry rings, SupplierQuery suppliers) {
        this.rings = rings;
        this.suppliers = suppliers;

        this.startedAt = rings.clock().millis();
    }

    public static Gateways answering(RouteRegistry rings, Discovery discovery, LoadBalancerClientFactory clients) {
        Gateways gateways = new Gateways(rings, new SupplierQuery(discovery, clients));
        rings.sharings().forEach(sharing -> sharing.roster().answerWith(gateways));
        return gateways;
    }

    SupplierQuery suppliers() {
        return suppliers;
    }

    @Override
    public String report() {
        Map<String, Map<String, Usage>> services = new HashMap<>();
        Map<String, Map<String, UltraLogLog>> sketches = new HashMap<>();
        rings.services().forEach((id, service) -> {
            ServiceSnapshot snapshot = ServiceSnapshot.of(service, rings, suppliers);
            services.put(
                    id,
                    snapshot.members().present(snapshot.now()).stream()
                            .collect(Collectors.toMap(Member::id, snapshot::usage)));
            sketches.put(id, snapshot.sketches());
        });
        return new Report(services, sketches).text();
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
        Sharing sharing = rings.sharing();
        if (sharing == null || !sharing.inUse()) {
            return new OtherGateways(false, Map.of(), List.of(), startedAt, Map.of());
        }
        Roster.Replies replies = sharing.roster().ask();
        if (replies == null) {
            String doubt = "Redis does not answer, so what other gateways have is not known.";
            return new OtherGateways(true, Map.of(), List.of(doubt), startedAt, Map.of());
        }
        List<String> doubts = new ArrayList<>();
        if (!replies.settled()) {
            doubts.add(
                    sharing.mode().equals("redis")
                            ? "This gateway has only just reached Redis. Others may have yet to."
                            : "The gateways have just changed, and may not all have met.");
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
        Duration silentFor = silent.silentFor();
        Duration forgottenIn = silent.forgottenIn();
        if (silentFor == null || forgottenIn == null) {
            return "Gateway " + Printable.of(silent.gateway())
                    + " may be serving, and does not answer on its port for peers.";
        }
        String ago = Formats.span(silentFor.toSeconds());
        String what = silent.gateway().equals(Roster.OVERFLOW)
                ? "More gateways than the roster holds used this Redis " + ago + " ago."
                : "Gateway " + Printable.of(silent.gateway()) + " does not answer, and last reached Redis " + ago
                        + " ago. It may have died, or may still serve.";
        return what + " Unless heard from again, it is forgotten in " + Formats.span(forgottenIn.toSeconds()) + ".";
    }

    /** A count from before {@code since} may lack the last pins of a gateway that has left. */
    private Map<Group, PinTally> countInRedis(Collection<Service> services, long since) {
        return Flux.fromIterable(rings.groups())
                .filter(group -> group.sticky().equals(Sticky.REDIS) && services.contains(group.service()))
                .flatMap(group -> Mono.fromFuture(requireNonNull(group.server()).tally(), true)
                        .filter(tally -> tally.begun() >= since)
                        .map(tally -> Map.entry(group, tally))
                        .onErrorComplete())
                .take(COUNT_WAIT)
                .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                .blockOptional()
                .orElseThrow();
    }
}
