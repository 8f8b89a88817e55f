package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.Replica.soon;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.ManagedPinStoreContract;
import dev.gatewaylb.testing.RedisServer;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

class RedisPinStoreTest extends ManagedPinStoreContract {

    private static final String AGE_PINS = """
            for _, key in ipairs(redis.call('KEYS', '*:pin:*')) do
              redis.call('PEXPIRE', key, redis.call('PTTL', key) - ARGV[1])
            end""";

    private static RedisServer redis;
    private static Replica replica;

    @BeforeAll
    static void start() {
        redis = RedisServer.start();
    }

    @AfterAll
    static void stop() {
        if (redis != null) {
            replica.close();
            redis.close();
        }
    }

    @Override
    protected ManagedPinStore open(Duration ttl, long maxPins) {
        if (replica != null) {
            replica.close();
        }
        redis.call("FLUSHALL");
        replica = new Replica(redis.port(), new RedisSettings(PATIENCE, "ring:", 1_000_000), clock);
        return replica.stores.open("cart", "contract", ttl, maxPins);
    }

    @Override
    protected void advance(Duration time) {
        soon().until(((RedisPinStore) store).backlog()::isEmpty);
        super.advance(time);
        redis.call("EVAL", AGE_PINS, 0, time.toMillis());
    }

    @Override
    protected int racedKeys() {
        return 300;
    }
}
