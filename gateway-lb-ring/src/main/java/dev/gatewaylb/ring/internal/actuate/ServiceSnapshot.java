package dev.gatewaylb.ring.internal.actuate;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.route.Seats;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One service on this gateway at one moment, from which the state, a preview or a drain's answer is told. */
record ServiceSnapshot(
        Service service,
        Members members,
        List<Group> groups,
        boolean rebalances,
        @Nullable Seats seats,
        PinCounts pinCounts,
        SupplierQuery.Verdict suppliers,
        Owners owners,
        long now) {

    /** Takes time in the number of pins, and may wait for the suppliers. */
    static ServiceSnapshot of(Service service, RouteRegistry rings, SupplierQuery suppliers) {
        SupplierQuery.Verdict verdict = suppliers.on(service);
        List<Group> groups = rings.groups().stream()
                .filter(group -> group.service().equals(service))
                .toList();
        boolean rebalances = rings.routes().values().stream()
                .anyMatch(route -> route.service().equals(service)
                        && !route.config().rebalance().isZero());
        PinCounts pinCounts = new PinCounts(groups, rings.clock().millis());
        long now = rings.clock().millis();
        Members members = service.members();

        return new ServiceSnapshot(
                service,
                members,
                groups,
                rebalances,
                rings.seats(service),
                pinCounts,
                verdict,
                new Owners(members, verdict.eligible(), now),
                now);
    }

    /** Null unless the service places by them or limits them. */
    @Nullable
    Integer sessions(Member member) {
        return seats == null ? null : seats.sessions(member);
    }

    boolean has(Affinity.Holder holder) {
        return groups.stream().anyMatch(group -> group.holder() == holder);
    }

    /** The sessions that carry their own pin, by version. It is empty without a split. */
    Map<String, UltraLogLog> sketches() {
        Map<String, UltraLogLog> sketches = new HashMap<>();
        if (service.settings().split().isOn()) {
            groups.forEach(group -> group.addSeenTo(sketches));
        }
        return sketches;
    }

    boolean hasSessionIds() {
        return groups.stream().anyMatch(group -> group.sticky().isInId());
    }

    /** When a session of these groups that was last used at the time is over; 0 if there is no such group. */
    long expiry(Predicate<Group> among, long lastUsed) {
        Pin pin = new Pin("", lastUsed, lastUsed);
        return groups.stream()
                .filter(among)
                .mapToLong(group -> Lifetime.of(group.ttl()).expiry(pin))
                .max()
                .orElse(0);
    }

    Usage usage(Member member) {
        String id = member.id();
        long lastCookie = member.lastCookie();
        long cookieEnd = lastCookie == 0 ? 0 : expiry(group -> group.holder() == Affinity.Holder.CLIENT, lastCookie);
        long pinsEnd =
                Math.max(pinCounts.own().lastExpiry(id), pinCounts.copies().lastExpiry(id));
        return new Usage(
                takes(member),
                member.inFlight(),
                pinCounts.own().pins(id),
                pinCounts.copies().pins(id),
                Math.max(0, pinsEnd - now),
                lastCookie == 0 ? Usage.NEVER : Math.max(0, now - lastCookie),
                Math.max(0, cookieEnd - now));
    }

    private Usage.Takes takes(Member member) {
        int node = Collections.binarySearch(members.placement().nodes(), member.id());
        if (node >= 0 && !member.draining()) {
            return Usage.Takes.ALL;
        } else if (node >= 0 && owners.takesNewKeys(node)) {
            return Usage.Takes.FALLBACK;
        }
        if (member.gone(now)) {
            return Usage.Takes.NOTHING;
        }
        Drain drain = member.drain();
        Versions.Version version = members.versions().of(member);
        boolean over = (drain != null && now >= drain.deadline()) || (version != null && version.recalled());
        // By then every session is treated alike, so any name shows whether they have somewhere to go.
        return over && Decider.evicts(members, member, member.id(), suppliers.eligible(), now)
                ? Usage.Takes.NOTHING
                : Usage.Takes.PINNED;
    }
}
