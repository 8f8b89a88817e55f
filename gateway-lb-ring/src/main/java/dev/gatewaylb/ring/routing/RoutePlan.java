package dev.gatewaylb.ring.routing;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.balancer.RouteSpec;

/** A route that has been checked on its own. */
@Internal
public record RoutePlan(RouteSpec spec, RingArguments arguments) {}
