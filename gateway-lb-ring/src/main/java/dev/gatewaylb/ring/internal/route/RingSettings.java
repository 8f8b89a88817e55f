package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.affinity.CookieSeal;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.store.peers.PeerSettings;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The checked {@code gateway.ring} properties.
 *
 * @param seal null without secrets
 * @param clients by service id, the arguments of {@code Ring} for the application's own calls to that service
 */
public record RingSettings(
        boolean enabled,
        int shards,
        long maxBody,
        RouteConfig defaults,
        CookieSettings cookie,
        @Nullable CookieSeal seal,
        RedisSettings redis,
        PeerSettings peers,
        ServiceSettings everyService,
        Map<String, ServiceSettings> services,
        Map<String, Map<String, String>> clients) {

    public ServiceSettings service(String id) {
        return namesOf(id).stream()
                .filter(services::containsKey)
                .findFirst()
                .map(services::get)
                .orElse(everyService);
    }

    /** A service's id matches in any case, as a host name does. An environment variable also drops its hyphens. */
    static List<String> namesOf(String id) {
        return List.of(id.toLowerCase(Locale.ROOT), Setting.loose(id));
    }
}
