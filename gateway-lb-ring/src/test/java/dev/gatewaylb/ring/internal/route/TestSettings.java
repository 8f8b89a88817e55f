package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.ring.internal.affinity.CookieSeal;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import java.util.List;
import java.util.Map;
import org.springframework.core.env.StandardEnvironment;

/** The default settings with a secret, for tests that route without an application. */
public final class TestSettings {

    private static final RingSettings BASE = new LiveSettings(new StandardEnvironment()).get();
    private static final CookieSeal SEAL = new CookieSeal(List.of(new byte[32]));

    private TestSettings() {}

    public static RingSettings of(int shards, ServiceSettings everyService) {
        return new RingSettings(
                true,
                shards,
                BASE.maxBody(),
                RouteConfig.DEFAULT,
                BASE.cookie(),
                SEAL,
                BASE.redis(),
                BASE.peers(),
                everyService,
                Map.of(),
                Map.of());
    }
}
