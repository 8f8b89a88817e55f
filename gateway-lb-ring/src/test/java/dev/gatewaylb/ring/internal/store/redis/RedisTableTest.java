package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.PinTableContract;
import dev.gatewaylb.testing.RedisServer;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

class RedisTableTest extends PinTableContract {

    private static final String AGE_PINS = """
            for _, key in ipairs(redis.call('KEYS', '*:pin:*')) do
              redis.call('PEXPIRE', key, redis.call('PTTL', key) - ARGV[1])
            end""";

    private static RedisServer redis;
    private static GatewayPins replica;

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
    protected PinTable open(Duration ttl, long maxPins) {
        if (replica != null) {
            replica.close();
        }
        redis.call("FLUSHALL");
        replica = new GatewayPins(redis.port(), new RedisSettings(PATIENCE, "ring:", 1_000_000), clock);
        return replica.open("cart", "contract", ttl, maxPins);
    }

    @Override
    protected void advance(Duration time) {
        replica.awaitSaved();
        super.advance(time);
        redis.call("EVAL", AGE_PINS, 0, time.toMillis());
    }

    @Override
    protected int racedKeys() {
        return 300;
    }
}
