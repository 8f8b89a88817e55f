package dev.gatewaylb.ring.balancer;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a request would go.
 *
 * @param pin the session's pin, if it has one
 * @param next the instances that would stand in, in order
 */
@Internal
public record Explanation(Decision decision, @Nullable Pin pin, List<Member> next) {}
