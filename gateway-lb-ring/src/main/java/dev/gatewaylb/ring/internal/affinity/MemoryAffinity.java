package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import java.time.Duration;

/** {@code sticky: memory}: pins that belong to this process. */
final class MemoryAffinity extends StoreAffinity {

    MemoryAffinity(Context route) {
        super(route, Holder.GATEWAY, Duration.ZERO);
    }

    @Override
    public ManagedPinStore openStore() {
        return route.memoryStore();
    }
}
