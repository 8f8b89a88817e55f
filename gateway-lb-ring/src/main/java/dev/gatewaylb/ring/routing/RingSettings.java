package dev.gatewaylb.ring.routing;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.balancer.ServiceSettings;
import java.util.Locale;
import java.util.Map;

/**
 * The checked {@code gateway.ring} properties.
 *
 * @param clients by service id, the arguments of {@code Ring} for the application's own calls to that service
 */
@Internal
public record RingSettings(
        boolean enabled,
        int shards,
        RingArguments defaults,
        CookieSettings cookie,
        ServiceSettings everyService,
        Map<String, ServiceSettings> services,
        Map<String, Map<String, String>> clients) {

    /** Service ids match in any case, as host names do. */
    public ServiceSettings service(String id) {
        return services.getOrDefault(id.toLowerCase(Locale.ROOT), everyService);
    }
}
