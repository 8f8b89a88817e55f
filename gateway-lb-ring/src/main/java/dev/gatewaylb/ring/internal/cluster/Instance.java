package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.Nullable;

/** One entry of a registry's list. */
public interface Instance {

    /** The name that places the instance on the ring, and that pins refer to. */
    String id();

    /** Its {@code host:port}. */
    String address();

    /** Finite and above 0. */
    double weight();

    boolean draining();

    /** An entry of its metadata. */
    default @Nullable String label(String name) {
        return null;
    }
}
