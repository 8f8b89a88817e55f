package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.redis.RedisSettings;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of {@code sticky: redis}, read once at start-up. The connection is Boot's own.
 *
 * @param timeout Longest time that one request waits for Redis. After it, the gateway uses the pins that it holds.
 * @param keyPrefix Start of the name of every key in Redis. Gateways share pins if they have the same prefix.
 * @param maxPins Ceiling of each group's pins in Redis, over all gateways. Sessions that made only one request are
 *     evicted first.
 */
@Internal
@ConfigurationProperties(prefix = "gateway.ring.redis", ignoreUnknownFields = false)
public record RingRedisProperties(
        @DefaultValue("250ms") Duration timeout,
        @DefaultValue("ring:") String keyPrefix,
        @DefaultValue("1000000") long maxPins) {

    RedisSettings checked() {
        return new RedisSettings(timeout, keyPrefix, maxPins);
    }
}
