package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.SharedPinStores;

/** {@code sticky: redis}: pins that all gateways share in Redis. */
final class RedisAffinity extends StoreAffinity {

    RedisAffinity(Context route) {
        super(route, Holder.SHARED_STORE, redis(route).timeout());
    }

    private static SharedPinStores redis(Context route) {
        SharedPinStores redis = route.stores().redis().get();
        if (redis == null) {
            throw new IllegalArgumentException("sticky: redis needs Redis with Lettuce; add the dependency"
                    + " org.springframework.boot:spring-boot-starter-data-redis-reactive");
        }
        return redis;
    }

    @Override
    public ManagedPinStore openStore() {
        return redis(route).open(route.service(), route.group(), route.ttl(), route.maxPins());
    }
}
