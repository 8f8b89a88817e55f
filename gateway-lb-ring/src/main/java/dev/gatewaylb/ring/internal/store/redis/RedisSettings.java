package dev.gatewaylb.ring.internal.store.redis;

import java.time.Duration;

/**
 * The checked values of {@code gateway.ring.redis.*}.
 *
 * @param timeout the longest that a request waits for Redis
 * @param keyPrefix the start of every key's name
 * @param maxPins the ceiling of each group's entries in Redis
 */
public record RedisSettings(Duration timeout, String keyPrefix, long maxPins) {}
