package dev.gatewaylb.ring.internal.cluster;

/**
 * How an attempt ended, as far as that says something of its instance. A {@code kind} is equal for requests that should
 * fare alike, such as those for one path, and a {@code client} for one client's requests.
 */
public sealed interface Outcome {

    /** The instance answered. */
    record Answered(int kind) implements Outcome {}

    /** It answered with a status that counts as a failure. */
    record BadStatus(int kind, int client) implements Outcome {}

    /** It accepted a WebSocket's connection, as a hung process also would. */
    record Connected() implements Outcome {}

    /** It did not accept the connection, so nothing was sent. */
    record Refused() implements Outcome {}

    /** The request may have reached it, and then the connection broke or timed out. */
    record Failed(int kind, int client) implements Outcome {}

    /** Whether the instance has taken the request on, so that the session is there now. */
    default boolean reached() {
        return !(this instanceof Refused || this instanceof Failed);
    }
}
