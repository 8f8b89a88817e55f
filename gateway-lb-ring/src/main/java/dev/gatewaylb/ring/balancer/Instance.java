package dev.gatewaylb.ring.balancer;

import dev.gatewaylb.ring.Internal;

/** One entry of a registry's list. */
@Internal
public interface Instance {

    /** The name that places the instance on the ring, and that pins refer to. */
    String id();

    /** Its {@code host:port}. */
    String address();

    /** Finite and above 0. */
    double weight();

    boolean draining();
}
