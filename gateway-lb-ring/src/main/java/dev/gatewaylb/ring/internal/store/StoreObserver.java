package dev.gatewaylb.ring.internal.store;

/** Hears of every call to a shared store's server. It runs on I/O threads and must not block. */
@FunctionalInterface
public interface StoreObserver {

    void called(Operation operation, Outcome outcome, long nanos);

    /** What a call was for. Requests wait for the first five. */
    enum Operation {
        FIND,
        CLAIM,
        MOVE,
        PUT,
        REMOVE,
        /** Renewing or restoring a pin. */
        RENEW,
        /** Reading other gateways' changes, drains or the number of pins. */
        POLL,
        DRAIN,
        /** Keeping the roster of gateways, and exchanging their reports. */
        REPORT,
        CONNECT
    }

    /** How a call ended. */
    enum Outcome {
        OK,
        TIMEOUT,
        ERROR,
        /** Not sent, because the server is known to be down or too many calls are under way. It took no time. */
        SKIPPED
    }
}
