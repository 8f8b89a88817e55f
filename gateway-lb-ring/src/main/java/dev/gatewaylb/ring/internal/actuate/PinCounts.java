package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The live pins that this gateway holds for one service. Taking it visits each of them: keep it off event loops. */
final class PinCounts {

    private static final class Tally {
        long pins;
        long lastExpiry;
    }

    private static final Tally NONE = new Tally();

    private final Map<String, Tally> byInstance = new HashMap<>();
    private final Map<Group, Long> byGroup = new HashMap<>();

    PinCounts(List<Group> groups) {
        for (Group group : groups) {
            ManagedPinStore store = group.store();
            if (store != null) {
                Lifetime lifetime = Lifetime.of(group.ttl());
                Tally whole = new Tally();
                store.forEach(pin -> {
                    Tally tally = byInstance.computeIfAbsent(pin.instance(), id -> new Tally());
                    tally.pins++;
                    tally.lastExpiry = Math.max(tally.lastExpiry, lifetime.expiry(pin));
                    whole.pins++;
                });
                byGroup.put(group, whole.pins);
            }
        }
    }

    long pins(Group group) {
        return byGroup.getOrDefault(group, 0L);
    }

    long pins(String instance) {
        return byInstance.getOrDefault(instance, NONE).pins;
    }

    /** When the instance's last pin expires if none is used again; 0 if it has none. */
    long lastExpiry(String instance) {
        return byInstance.getOrDefault(instance, NONE).lastExpiry;
    }
}
