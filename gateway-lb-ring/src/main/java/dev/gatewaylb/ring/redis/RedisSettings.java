package dev.gatewaylb.ring.redis;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.Printable;
import java.time.Duration;

/**
 * The checked values of {@code gateway.ring.redis.*}.
 *
 * @param timeout the longest that a request waits for Redis
 * @param keyPrefix the start of every key's name
 * @param maxPins the ceiling of each group's entries in Redis
 */
@Internal
public record RedisSettings(Duration timeout, String keyPrefix, long maxPins) {

    private static final int LEAST_PINS = 1_000;

    public RedisSettings {
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofMinutes(1)) > 0) {
            throw refusal("timeout", timeout, "from 1ms to 1m, such as 250ms");
        }
        if (!keyPrefix.matches("[!-~&&[^{}]]{1,100}")) {
            throw refusal("key-prefix", keyPrefix, "1 to 100 ASCII characters without spaces or braces, such as ring:");
        }
        if (maxPins < LEAST_PINS) {
            throw refusal("max-pins", maxPins, "at least " + LEAST_PINS);
        }
    }

    private static IllegalArgumentException refusal(String property, Object value, String right) {
        return new IllegalArgumentException(
                "gateway.ring.redis." + property + " is '" + Printable.of(value) + "', but must be " + right);
    }
}
