package dev.gatewaylb.ring.internal.config;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of {@code Ring} for the application's own calls to one service. They are text, as a route's are.
 *
 * @param key Key sources that place this application's load-balanced WebClient, RestClient, RestTemplate and
 *     OpenFeign calls to the service: header:NAME, cookie:NAME, query:NAME or path.
 * @param sticky Where the pins of those calls live: none (the default), memory, or the mode of the gateway's route to follow its pins.
 * @param group The gateway's group whose pins those calls share.
 * @param ttl Idle time after which such a pin is forgotten. Give it the gateway's value.
 * @param maxPins Ceiling of the group's local pins.
 * @param onUnavailable Whether such a call may go to another instance while its own is unavailable: failover or
 *     reject.
 * @param onRetry Where Spring's retry sends such a call: next (the default), or stay for its own instance.
 */
public record ClientSettings(
        @Nullable List<String> key,
        @Nullable String sticky,
        @Nullable String group,
        @Nullable String ttl,
        @Nullable String maxPins,
        @Nullable String onUnavailable,
        @Nullable String onRetry) {

    /** Those that are set, by name. */
    public Map<String, String> arguments() {
        Map<String, String> given = new TreeMap<>();
        given.put("key", key == null ? null : String.join(",", key));
        given.put("sticky", sticky);
        given.put("group", group);
        given.put("ttl", ttl);
        given.put("max-pins", maxPins);
        given.put("on-unavailable", onUnavailable);
        given.put("on-retry", onRetry);
        given.values().removeIf(Objects::isNull);
        return given;
    }
}
