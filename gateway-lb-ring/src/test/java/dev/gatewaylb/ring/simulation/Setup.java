package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.ring.internal.affinity.CookieSeal;
import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.springframework.core.env.StandardEnvironment;

/**
 * What all gateways of a schedule are configured with.
 *
 * @param releases whether the operator is at work, with splits, a drain timeout and a rebalance
 * @param retriesStay what the oracle expects, which a test of the oracle makes untrue
 */
record Setup(Mode mode, boolean retriesStay, boolean releases, Duration linger, RouteConfig route, Ejection ejection) {

    enum Mode {
        COOKIE,
        MEMORY,
        STORE
    }

    static final Duration SHORT_TTL = Duration.ofMinutes(2);

    static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(5);

    private static final RingSettings BASE = new LiveSettings(new StandardEnvironment()).get();
    private static final CookieSeal SEAL = new CookieSeal(List.of(new byte[32]));

    /** Every combination, with these settings of ejection, and with this {@code on-retry} where retries should stay. */
    static List<Setup> all(Ejection ejection, String stay) {
        List<Setup> all = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (boolean retriesStay : List.of(true, false)) {
                for (Duration ttl : List.of(SHORT_TTL, Duration.ofMinutes(30))) {
                    for (Duration linger : List.of(Duration.ZERO, Duration.ofSeconds(15))) {
                        RouteConfig route = route(mode, ttl, retriesStay ? stay : "next");
                        all.add(new Setup(mode, retriesStay, false, linger, route, ejection));
                        all.add(new Setup(
                                mode,
                                retriesStay,
                                true,
                                linger,
                                ttl.equals(SHORT_TTL) ? route : route.with(Map.of("rebalance", "4s"), ""),
                                ejection));
                    }
                }
            }
        }
        return all;
    }

    private static RouteConfig route(Mode mode, Duration ttl, String onRetry) {
        // Store stands where Redis would.
        String sticky = mode == Mode.STORE ? "redis" : mode.name();
        return RouteConfig.DEFAULT
                .with(
                        Map.of(
                                "key",
                                "header:" + Client.USER,
                                "sticky",
                                sticky,
                                "ttl",
                                ttl.toString(),
                                "on-retry",
                                onRetry),
                        "")
                .of("route", "route", "service", UnaryOperator.identity());
    }

    RingSettings settings(Split split) {
        ServiceSettings usual = ServiceSettings.DEFAULT;
        ServiceSettings service = new ServiceSettings(
                usual.placement(),
                2,
                usual.refreshInterval(),
                usual.emptyGrace(),
                Duration.ZERO,
                usual.warmUp(),
                linger,
                releases ? DRAIN_TIMEOUT : Duration.ZERO,
                ejection,
                split);
        return new RingSettings(
                true, 1, RouteConfig.DEFAULT, BASE.cookie(), SEAL, BASE.redis(), service, Map.of(), Map.of());
    }
}
