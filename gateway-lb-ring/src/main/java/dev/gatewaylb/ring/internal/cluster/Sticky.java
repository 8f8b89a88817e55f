package dev.gatewaylb.ring.internal.cluster;

/** Where a group's pins live. */
public enum Sticky {
    NONE,
    MEMORY,
    COOKIE,
    REDIS;

    /** Whether the gateway looks pins up by key, as opposed to having none or being handed them. */
    public boolean stored() {
        return this == MEMORY || this == REDIS;
    }

    /** Whether a pin may come from another gateway. */
    boolean shared() {
        return this == COOKIE || this == REDIS;
    }
}
