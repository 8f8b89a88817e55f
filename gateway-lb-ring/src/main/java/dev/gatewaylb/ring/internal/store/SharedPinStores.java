package dev.gatewaylb.ring.internal.store;

import java.time.Duration;

/** Opens the stores that all gateways share. Nothing connects before the first is opened. */
public interface SharedPinStores {

    /** Opens a group's store, without blocking and also while the server is down. */
    ManagedPinStore open(String service, String group, Duration ttl, long maxPins);

    /** The longest that one request may wait for its store, over all its calls. */
    Duration timeout();

    /** Whether any store is open, and so whether this gateway talks to the server at all. */
    boolean inUse();

    /** Whether the server is in use and answering: on a cluster, every master. */
    boolean available();

    /** Adds an observer of all later calls to the server. */
    void observe(StoreObserver observer);

    DrainBoard drains();

    Roster roster();
}
