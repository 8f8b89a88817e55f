package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.Internal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The {@code gateway.ring} properties as they were written. Durations are text, so that they can be {@code off}.
 *
 * @param enabled Whether Ring does anything. When off, its routes are plain round robin.
 * @param defaults Defaults for the arguments of every Ring.
 * @param shards Shards of each group's pin cache, rounded up to a power of two. By default, four for each core.
 * @param cookie The cookie of sticky: cookie.
 * @param placement How keys are placed: ring, or nginx for the owners that nginx's consistent hash picks.
 * @param virtualNodes Points on the ring for each instance. It must be the same on every gateway.
 * @param refreshInterval How often the registry is polled, beside discovery events.
 * @param emptyGrace How long the registry must list no instances before that is believed.
 * @param warmUp The time over which a joining instance's weight rises, or off.
 * @param linger How long an instance that left the registry keeps serving its pins, or off.
 * @param ejection When a failing instance is taken out of service.
 * @param services Settings of single services, by service id.
 */
@Internal
@ConfigurationProperties(RingProperties.PREFIX)
public record RingProperties(
        @Nullable Boolean enabled,
        @Nullable Map<String, String> defaults,
        @Nullable Integer shards,
        @Nullable Cookie cookie,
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
        return new OneService(placement, virtualNodes, refreshInterval, emptyGrace, warmUp, linger, ejection);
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
     */
    public record OneService(
            @Nullable String placement,
            @Nullable Integer virtualNodes,
            @Nullable String refreshInterval,
            @Nullable String emptyGrace,
            @Nullable String warmUp,
            @Nullable String linger,
            @Nullable Ejecting ejection) {}
}
