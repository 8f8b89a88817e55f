package dev.gatewaylb.ring.internal.store;

import java.time.Duration;

/** A way for gateways to share their pins, their drains and what they know: Redis or the peers. */
public interface Sharing extends AutoCloseable {

    /** Its value of {@code sticky}. */
    String mode();

    /** Links a group's table, without blocking and also while nobody can be reached. */
    Link open(String service, String group, Replica replica);

    /** The longest that one request may wait for its link, over all its calls. */
    Duration timeout();

    /** Whether this gateway talks to a server, or has a port open for its peers. */
    boolean inUse();

    /** Whether it is in use, and reaches every master or every peer. */
    boolean available();

    /** Adds an observer of all later calls. */
    void observe(StoreObserver observer);

    DrainBoard drains();

    Roster roster();

    /**
     * Blocks until every table is here or has been found out of reach. The gateway reports ready after that.
     *
     * @throws IllegalStateException if the application's settings can never work
     */
    void awaitTables();

    /** Takes leave of the other gateways, which may block for a moment. */
    @Override
    void close();
}
