package dev.gatewaylb.ring;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The arguments of {@code Ring}, for routes written in Java. Immutable: each method returns a changed copy. What is not
 * set comes from {@code gateway.ring.defaults}, and values are checked with the route, as they are in YAML.
 */
public final class RingOptions {

    /** Where pins live. */
    public enum Mode {
        /** Nowhere: the ring alone decides. */
        NONE,
        /** In this gateway process. */
        MEMORY,
        /** In a sealed cookie. */
        COOKIE,
        /** In Redis. */
        REDIS,
        /** Sealed into the backend's session id. */
        SEALED_ID,
        /** At the end of the backend's session id, which puts it there itself. */
        ID_SUFFIX,
        /** In every gateway, which share them directly. */
        PEERS,
        /** In the application's Redis, or else among the peers if there is a secret, or else in this process. */
        AUTO
    }

    private final Map<String, String> arguments;

    private RingOptions(Map<String, String> arguments) {
        this.arguments = Map.copyOf(arguments);
    }

    /** Options that set nothing. */
    public static RingOptions defaults() {
        return new RingOptions(Map.of());
    }

    /** Options with these key sources, such as {@code header:X-User-Id}; the first that has a value is used. */
    public static RingOptions key(String... sources) {
        return defaults().with("key", String.join(",", sources));
    }

    /** Sets where pins live. */
    public RingOptions sticky(Mode mode) {
        return with("sticky", mode.name());
    }

    /** Keeps pins in the store that the {@link dev.gatewaylb.ring.pin.PinStoreFactory} bean of this name makes. */
    public RingOptions stickyBean(String name) {
        return with("sticky", "bean:" + name);
    }

    /** Sets the idle time after which a pin is forgotten. */
    public RingOptions ttl(Duration ttl) {
        return with("ttl", ttl.toString());
    }

    /** Sets the ceiling of the group's local pins. */
    public RingOptions maxPins(long maxPins) {
        return with("max-pins", Long.toString(maxPins));
    }

    /** Shares pins with the service's other routes of this group. */
    public RingOptions group(String group) {
        return with("group", group);
    }

    /** Pins the session id that the backend issues in this cookie. */
    public RingOptions learnCookie(String name) {
        return with("learn", "cookie:" + name);
    }

    /** Pins the session id that the backend issues in this header. */
    public RingOptions learnHeader(String name) {
        return with("learn", "header:" + name);
    }

    /** Pins the session id that the backend issues at the start of a body, and that clients send as this parameter. */
    public RingOptions learnQuery(String name) {
        return with("learn", "query:" + name);
    }

    /** Pins the session id that clients send in this variable of the route's path. It needs {@link #issuedIn}. */
    public RingOptions learnPath(String variable) {
        return with("learn", "path:" + variable);
    }

    /** Pins the session id that clients send at this JSON Pointer in a body, such as {@code /conversation_id}. */
    public RingOptions learnBody(String pointer) {
        return with("learn", "body:" + pointer);
    }

    /** Says where the backend issues the id, such as {@code body:/id} or {@code header:Location}. */
    public RingOptions issuedIn(String place) {
        return with("issued-in", place);
    }

    /** Sets the {@code Path} of the group's cookie. */
    public RingOptions cookiePath(String path) {
        return with("cookie-path", path);
    }

    /** Bounds an instance's load to this multiple of the mean, which must be above 1. */
    public RingOptions loadFactor(double factor) {
        return with("load-factor", Double.toString(factor));
    }

    /** Sets whether a request without a key gets a 400, rather than any instance. */
    public RingOptions rejectMissingKey(boolean reject) {
        return with("on-missing-key", reject ? "reject" : "spread");
    }

    /** Sets whether a request whose instance is unavailable gets a 503, rather than the next instance. */
    public RingOptions rejectUnavailable(boolean reject) {
        return with("on-unavailable", reject ? "reject" : "failover");
    }

    /** Sets whether a {@code Retry} sends a session's request to its own instance again, rather than to the next. */
    public RingOptions stayOnRetry(boolean stay) {
        return with("on-retry", stay ? "stay" : "next");
    }

    /** Moves pinned keys to their owners on the ring, spread over this time. It is for state that can be rebuilt. */
    public RingOptions rebalance(Duration over) {
        return with("rebalance", over.toString());
    }

    /** The options as the arguments of a YAML route. */
    public Map<String, String> arguments() {
        return arguments;
    }

    private RingOptions with(String name, String value) {
        Map<String, String> changed = new HashMap<>(arguments);
        changed.put(name, value);
        return new RingOptions(changed);
    }

    @Override
    public String toString() {
        return new TreeMap<>(arguments).toString();
    }
}
