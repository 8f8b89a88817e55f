package dev.gatewaylb.ring.internal.cluster;

/**
 * What an attempt or a probe says of its instance. A request that times out, or whose client gives up, has none: the
 * instance's silence speaks for itself. A {@code client} is equal for one client's requests.
 */
public sealed interface Outcome {

    /** The instance answered. */
    record Answered() implements Outcome {}

    /** It answered with a status that counts as a failure. */
    record BadStatus(int client) implements Outcome {}

    /** It accepted a WebSocket's connection, as a hung process also would. */
    record Connected() implements Outcome {}

    /** It refused the connection or its handshake, so nothing was sent. */
    record Refused() implements Outcome {}

    /** Nothing was sent, though nothing was refused: mostly, connecting took too long. */
    record Unsent() implements Outcome {}

    /** The request may have reached it, and then the connection broke. */
    record Reset(int client) implements Outcome {}

    /** Whether the instance has taken the request on, so that the session is there now. */
    default boolean reached() {
        return this instanceof Answered || this instanceof BadStatus || this instanceof Connected;
    }
}
