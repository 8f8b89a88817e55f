package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.Allowed;
import java.time.Duration;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of {@code sticky: redis}, read once at start-up. The connection is Boot's own.
 *
 * @param timeout Longest time that one request waits for Redis. After it, the gateway uses the pins that it holds.
 * @param keyPrefix Start of the name of every key in Redis. Gateways share pins if they have the same prefix.
 * @param maxPins Ceiling of each group's pins in Redis, over all gateways. Sessions that made only one request are
 *     evicted first.
 */
public record RedisSettings(
        @DefaultValue("250ms") @Allowed(max = 60_000, expected = "from 1ms to 1m, such as 250ms")
        Duration timeout,

        @DefaultValue("ring:")
        @Allowed(
                pattern = "[!-~&&[^{}]]{1,100}",
                expected = "1 to 100 ASCII characters without spaces or braces, such as ring:")
        String keyPrefix,

        @DefaultValue("1000000") @Allowed(min = 1_000, max = 100_000_000_000L)
        long maxPins) {}
