package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One service at one moment, from which the state, a preview or a drain's answer is told. */
record ServiceSnapshot(
        Service service,
        Members members,
        List<Group> groups,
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
        PinCounts pinCounts = new PinCounts(groups);
        long now = rings.clock().millis();
        Members members = service.members();

        return new ServiceSnapshot(
                service, members, groups, pinCounts, verdict, new Owners(members, verdict.eligible(), now), now);
    }

    boolean has(Affinity.Holder holder) {
        return groups.stream().anyMatch(group -> group.holder() == holder);
    }

    boolean hasSessionIds() {
        return groups.stream().anyMatch(group -> group.sticky().isInId());
    }

    /** When a session of this mode that was last used at the time is over; 0 if the service has no such group. */
    long expiry(Affinity.Holder holder, long lastUsed) {
        Pin pin = new Pin("", lastUsed, lastUsed);
        return groups.stream()
                .filter(group -> group.holder() == holder)
                .mapToLong(group -> Lifetime.of(group.ttl()).expiry(pin))
                .max()
                .orElse(0);
    }

    @Nullable
    Long secondsSinceLastCookie(Collection<Member> among) {
        return Formats.secondsSince(
                among.stream().mapToLong(Member::lastCookie).max().orElse(0), now);
    }

    /** What the counts leave out. The caller may add to the list. */
    List<String> notes() {
        List<String> notes = new ArrayList<>();
        if (has(Affinity.Holder.SHARED_STORE)) {
            notes.add("An instance's pins are those that this gateway has seen. Other gateways may have seen more.");
        }
        if (has(Affinity.Holder.CLIENT)) {
            notes.add((hasSessionIds() ? "Sessions that carry their own pin" : "Cookie sessions")
                    + " cannot be counted. They show as the time since this gateway last saw one.");
        }
        if (suppliers.note() != null) {
            notes.add(suppliers.note());
        }
        return notes;
    }
}
