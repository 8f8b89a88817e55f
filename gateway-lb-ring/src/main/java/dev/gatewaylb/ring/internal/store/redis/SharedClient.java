package dev.gatewaylb.ring.internal.store.redis;

import java.util.concurrent.CompletableFuture;

/**
 * What a gateway's stores share, from the first one's opening to the last one's end.
 *
 * @param started completes when the logs and the drains have first been read, or found out of reach
 */
record SharedClient(RedisCalls calls, ChangeFeed feed, EvictionWatch evictions, CompletableFuture<Void> started) {}
