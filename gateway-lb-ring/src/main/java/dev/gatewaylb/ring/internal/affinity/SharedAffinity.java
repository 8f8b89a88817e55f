package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Sharing;

/** {@code sticky: redis} and {@code sticky: peers}: a table that every gateway has. */
final class SharedAffinity extends StoreAffinity {

    private final Sharing sharing;

    private SharedAffinity(Context route, Sharing sharing) {
        super(route, Holder.SHARED_STORE, sharing.timeout());
        this.sharing = sharing;
    }

    static SharedAffinity redis(Context route) {
        Sharing redis = route.stores().sharing(Sticky.REDIS);
        if (redis == null) {
            throw new IllegalArgumentException("sticky: redis needs Redis with Lettuce; add the dependency"
                    + " org.springframework.boot:spring-boot-starter-data-redis-reactive");
        }
        return new SharedAffinity(route, redis);
    }

    static SharedAffinity peers(Context route) {
        route.requireSecret(Sticky.PEERS);
        return new SharedAffinity(route, requireNonNull(route.stores().sharing(Sticky.PEERS)));
    }

    @Override
    Link link(String group, Replica replica) {
        return sharing.open(route.service(), group, replica);
    }
}
