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

    /** Its own limit of sessions; null for its service's. */
    default @Nullable Integer maxSessions() {
        return null;
    }

    /** An entry of its metadata. */
    default @Nullable String label(String name) {
        return null;
    }
}
