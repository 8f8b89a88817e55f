package dev.gatewaylb.ring.internal.cluster;

/** What an attempt or a probe says of its instance. */
public enum Outcome {
    ANSWERED,
    /** It answered with one of the user's {@code ejection.statuses}. */
    BAD_STATUS,
    /** A 502, 503 or 504, which a sidecar also sends for an application that is dead. It counts as no answer. */
    BAD_GATEWAY,
    /** It accepted a WebSocket's connection, as a hung process also would. The answer to the handshake comes later. */
    CONNECTED,
    /** It refused the connection, or closed it before anything was sent. */
    REFUSED,
    /** Connecting took too long, so nothing was sent. */
    UNSENT,
    /** The request may have reached it, and then the connection broke. */
    RESET,
    /** The request timed out, or its client gave up. */
    ABANDONED,
    /** The gateway itself could not send, which says nothing of the instance. */
    OWN_FAULT;

    public static Outcome ofStatus(int status) {
        return status >= 502 && status <= 504 ? BAD_GATEWAY : ANSWERED;
    }

    /** Whether the instance has taken the request on, so that the session is there now. */
    public boolean reached() {
        return this == ANSWERED || this == BAD_STATUS || this == BAD_GATEWAY || this == CONNECTED;
    }
}
