package dev.gatewaylb.ring.redis;

import dev.gatewaylb.ring.Internal;
import java.time.Duration;

/**
 * The checked values of {@code gateway.ring.redis.*}.
 *
 * @param timeout the longest that a request waits for Redis
 * @param keyPrefix the start of every key's name
 * @param maxPins the ceiling of each group's entries in Redis
 */
@Internal
public record RedisSettings(Duration timeout, String keyPrefix, long maxPins) {}
