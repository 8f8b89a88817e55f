package dev.gatewaylb.ring.autoconfigure;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The {@code gateway.ring} properties as they were written. Durations are text, so that they can be {@code off}.
 *
 * @param enabled Whether Ring does anything. When off, its routes are plain round robin.
 * @param defaults Defaults for the arguments of every Ring.
 * @param shards Shards of each group's pin cache, rounded up to a power of two. By default, four for each core, up
 *     to 64.
 * @param cookie The cookie of sticky: cookie.
 * @param redis The settings of sticky: redis.
 * @param placement How keys are placed: ring, or nginx for the owners that nginx's consistent hash picks.
 * @param virtualNodes Points on the ring for each instance. It must be the same on every gateway.
 * @param refreshInterval How often the registry is polled, beside discovery events.
 * @param emptyGrace How long the registry must list no instances before that is believed.
 * @param warmUp The time over which a joining instance's weight rises, or off.
 * @param linger How long an instance that left the registry keeps serving its pins, or off.
 * @param ejection When a failing instance is taken out of service.
 * @param services Settings of single services, by service id.
 */
@ConfigurationProperties(RingProperties.PREFIX)
public record RingProperties(
        @Nullable Boolean enabled,
        @Nullable Map<String, String> defaults,
        @Nullable Integer shards,
        @Nullable Cookie cookie,
        @Nullable Redis redis,
        @Nullable String placement,
        @Nullable Integer virtualNodes,
        @Nullable String refreshInterval,
        @Nullable String emptyGrace,
        @Nullable String warmUp,
        @Nullable String linger,
        @Nullable Ejecting ejection,
        @Nullable Map<String, OneService> services) {

    static final String PREFIX = "gateway.ring";

    OneService everyService() {
        return new OneService(
                placement,
                virtualNodes,
                refreshInterval,
                emptyGrace,
                warmUp,
                linger,
                ejection,
                null,
                null,
                null,
                null,
                null,
                null);
    }

    /**
     * The cookie of {@code sticky: cookie}.
     *
     * @param secrets Keys of 32 bytes in base64, the same on every gateway. The first seals, and all open.
     * @param name The start of the cookie's name, to which each group adds its own ending.
     * @param path The cookie's Path.
     * @param domain The cookie's Domain. By default it has none.
     * @param maxAge The cookie's Max-Age, or off for a cookie that lasts as long as the browser's session.
     * @param httpOnly Whether the cookie is HttpOnly.
     * @param secure Whether the cookie is Secure: true, false, or auto for only on HTTPS.
     * @param sameSite The cookie's SameSite: Lax, Strict, None, or off to leave it out.
     * @param partitioned Whether the cookie is Partitioned.
     */
    public record Cookie(
            @Nullable List<String> secrets,
            @Nullable String name,
            @Nullable String path,
            @Nullable String domain,
            @Nullable String maxAge,
            @Nullable Boolean httpOnly,
            @Nullable String secure,
            @Nullable String sameSite,
            @Nullable Boolean partitioned) {

        @Override
        public String toString() {
            return "Cookie[name=" + name + "]";
        }
    }

    /**
     * The settings of {@code sticky: redis}, read once at start-up. The connection is Boot's own.
     *
     * @param timeout Longest time that one request waits for Redis. After it, the gateway uses the pins that it holds.
     * @param keyPrefix Start of the name of every key in Redis. Gateways share pins if they have the same prefix.
     * @param maxPins Ceiling of each group's pins in Redis, over all gateways. Sessions that made only one request are
     *     evicted first.
     */
    public record Redis(
            @Nullable String timeout,
            @Nullable String keyPrefix,
            @Nullable Long maxPins) {}

    /**
     * Passive ejection.
     *
     * @param failures How many failures in a row eject an instance, or off.
     * @param duration The length of the first ejection, which each further one doubles.
     * @param maxDuration The longest ejection.
     * @param maxPercent The largest share of a service's instances that may be ejected at once, in percent.
     * @param statuses Response statuses that count as failures, beside those of the transport.
     */
    public record Ejecting(
            @Nullable String failures,
            @Nullable String duration,
            @Nullable String maxDuration,
            @Nullable String maxPercent,
            @Nullable List<String> statuses) {}

    /**
     * One service's settings. Each that is left out is the one under {@code gateway.ring}.
     *
     * @param placement How keys are placed: ring or nginx.
     * @param virtualNodes Points on the ring for each instance.
     * @param refreshInterval How often the registry is polled.
     * @param emptyGrace How long the registry must list no instances before that is believed.
     * @param warmUp The time over which a joining instance's weight rises, or off.
     * @param linger How long an instance that left the registry keeps serving its pins, or off.
     * @param ejection When a failing instance is taken out of service.
     * @param key Key sources that place this application's load-balanced WebClient, RestClient, RestTemplate and
     *     OpenFeign calls to the service: header:NAME, cookie:NAME, query:NAME or path.
     * @param sticky Where the pins of those calls live: none (the default), memory, or redis to follow the gateway's.
     * @param group The gateway's group whose pins those calls share.
     * @param ttl Idle time after which such a pin is forgotten. Give it the gateway's value.
     * @param maxPins Ceiling of the group's local pins.
     * @param onUnavailable Whether such a call may go to another instance while its own is unavailable: failover or
     *     reject.
     */
    public record OneService(
            @Nullable String placement,
            @Nullable Integer virtualNodes,
            @Nullable String refreshInterval,
            @Nullable String emptyGrace,
            @Nullable String warmUp,
            @Nullable String linger,
            @Nullable Ejecting ejection,
            @Nullable List<String> key,
            @Nullable String sticky,
            @Nullable String group,
            @Nullable String ttl,
            @Nullable String maxPins,
            @Nullable String onUnavailable) {

        /** Those settings that are arguments of {@code Ring}. */
        Map<String, String> arguments() {
            Map<String, String> given = new TreeMap<>();
            given.put("key", key == null ? null : String.join(",", key));
            given.put("sticky", sticky);
            given.put("group", group);
            given.put("ttl", ttl);
            given.put("max-pins", maxPins);
            given.put("on-unavailable", onUnavailable);
            given.values().removeIf(Objects::isNull);
            return given;
        }
    }
}
