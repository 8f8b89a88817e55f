package dev.gatewaylb.ring.internal.cluster;

import java.util.Locale;

/** Why a request went where it did. Metrics, traces and "explain" all show this value. */
public enum Reason {
    /** The session's pin names the instance. */
    PINNED,
    /** A new session, pinned where the ring placed it. */
    NEW,
    /** The ring placed the key, and nothing is pinned. */
    RING,
    /** There is no key. */
    SPREAD,
    /** The key's owner is over its load bound. */
    SPILLED,
    /** The pinned instance left the registry, so the pin moves. */
    GONE,
    /** The pinned instance is ejected or fails its health check, so the pin moves. */
    EJECTED,
    /** An instance did not accept this request's connection. If it is the pinned one, it is lost and the pin moves. */
    REFUSED,
    /** The pinned instance's drain is at its deadline, so the pin moves. */
    DRAINED,
    /** The pinned instance's version is recalled, so the pin moves. */
    RECALLED,
    /** The split's match chose the version. A pin to another version moves. */
    MATCHED,
    /** The route rebalances and the key's owner is another instance, so the pin moves there. */
    REBALANCED,
    /** An earlier attempt of this request failed on another instance. The pin stays. */
    RETRY,
    /** The application's instance suppliers left the pinned instance out for this request. The pin stays. */
    FILTERED,
    /** Another gateway may know the session's pin or its instance, and this one cannot find out now. The pin stays. */
    LAGGING,
    /** The key's instance cannot serve, and the route allows no other. The pin stays. */
    UNAVAILABLE,
    /** Every instance that could take the session has as many as it may. */
    FULL,
    /** No instance is left to try. */
    NO_INSTANCE;

    private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

    /** The name that operators see. */
    public String label() {
        return label;
    }

    @SuppressWarnings("EnumOrdinal") // For arrays that live no longer than the process.
    public int index() {
        return ordinal();
    }

    /** Whether a pinned session that is routed for this reason leaves its instance for good. */
    public boolean moves() {
        return this == GONE || this == EJECTED || this == REFUSED || asked();
    }

    /** Whether it is a move that the operator asked for. */
    public boolean asked() {
        return this == DRAINED || this == RECALLED || this == MATCHED || this == REBALANCED;
    }
}
