package dev.gatewaylb.ring.internal.cluster;

import java.time.Duration;

/**
 * What the balancer needs to know of a route.
 *
 * @param id the route's id in the gateway
 * @param name the same, or a stable stand-in where the gateway makes up a new id at each refresh
 * @param loadFactor above 1, or 0 for off
 * @param failover whether a session may go elsewhere while its instance is unavailable
 */
public record RouteSpec(
        String id,
        String name,
        String service,
        String group,
        Sticky sticky,
        Duration ttl,
        long maxPins,
        double loadFactor,
        boolean failover) {}
