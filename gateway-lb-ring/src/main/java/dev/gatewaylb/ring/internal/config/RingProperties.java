package dev.gatewaylb.ring.internal.config;

import dev.gatewaylb.ring.internal.Allowed;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.store.peers.PeerSettings;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code gateway.ring} properties, but for those of {@link ServiceSettings}.
 *
 * @param enabled Whether Ring does anything. When off, its routes are plain round robin.
 * @param defaults Defaults for the arguments of every Ring.
 * @param shards Shards of each group's pin cache, rounded up to a power of two. By default, four for each core, up
 *     to 64.
 * @param maxBody The most of a request's body that is held while its key is sought. Past it, the client gets a 413.
 * @param secrets Keys of 32 bytes in base64 for peers, cookies and sealed ids, the same on every gateway. The first seals, and
 *     all open.
 * @param cookie The cookie of sticky: cookie.
 * @param redis The settings of sticky: redis.
 * @param peers How gateways find each other.
 */
@ConfigurationProperties(RingProperties.PREFIX)
public record RingProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue Map<String, String> defaults,
        @Allowed(max = 1024) @Nullable Integer shards,
        @DefaultValue("4MB") DataSize maxBody,
        @DefaultValue List<String> secrets,
        @DefaultValue @NestedConfigurationProperty CookieSettings cookie,
        @DefaultValue @NestedConfigurationProperty RedisSettings redis,
        @DefaultValue @NestedConfigurationProperty PeerSettings peers) {

    public static final String PREFIX = "gateway.ring";

    /** Without the secrets. */
    @Override
    public String toString() {
        return "RingProperties[enabled=" + enabled + "]";
    }

    /**
     * What single services override.
     *
     * @param services Settings of single services, by service id. Each that is left out is the one under gateway.ring.
     */
    @ConfigurationProperties(PREFIX)
    public record Overrides(@DefaultValue Map<String, ServiceSettings> services) {}

    /**
     * The other names under {@code services}.
     *
     * @param services Keys for this application's own calls to single services, by service id.
     */
    @ConfigurationProperties(PREFIX)
    public record Clients(@DefaultValue Map<String, ClientSettings> services) {}
}
