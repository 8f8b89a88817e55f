package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.PinTally;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The live pins that this gateway holds for one service. Taking it visits each of them: keep it off event loops. */
final class PinCounts {
    private final PinTally own;
    private final PinTally copies;
    private final Map<Group, Long> byGroup = new HashMap<>();

    PinCounts(List<Group> groups, long now) {
        own = new PinTally(now);
        copies = new PinTally(now);
        for (Group group : groups) {
            PinTable store = group.store();
            if (store != null) {
                Lifetime lifetime = Lifetime.of(group.ttl());
                PinTally tally = group.holder().shared() ? copies : own;
                long before = tally.total();
                store.forEach(pin -> tally.add(pin.instance(), lifetime.expiry(pin)));
                byGroup.put(group, tally.total() - before);
            }
        }
    }

    long pins(Group group) {
        return byGroup.getOrDefault(group, 0L);
    }

    /** The pins that no other gateway has. */
    PinTally own() {
        return own;
    }

    /** This gateway's copies of the pins in shared stores. */
    PinTally copies() {
        return copies;
    }
}
