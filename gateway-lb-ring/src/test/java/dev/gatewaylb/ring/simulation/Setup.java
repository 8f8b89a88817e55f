package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.TestSettings;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What all gateways of a schedule are configured with.
 *
 * @param releases whether the operator is at work, with splits, a drain timeout and a rebalance
 */
record Setup(Mode mode, boolean releases, Duration linger, RouteConfig route, Ejection ejection) {

    enum Mode {
        COOKIE("cookie"),
        MEMORY("memory"),
        /** The schedule says whether a user's store, Redis or the peers stand behind these two. */
        STORE("redis"),
        LEARN("redis"),
        SEALED_ID("sealed-id");

        final String sticky;

        Mode(String sticky) {
            this.sticky = sticky;
        }

        boolean hasStore() {
            return this == STORE || this == LEARN;
        }

        boolean hasIds() {
            return this == LEARN || this == SEALED_ID;
        }
    }

    static final String ID = "X-Session";
    static final Duration SHORT_TTL = Duration.ofMinutes(2);
    static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(5);

    private static final Duration USUAL = ServiceSettings.DEFAULT.linger();

    /** Every combination, with these settings of ejection and these further arguments. Half have the default linger. */
    static List<Setup> all(Ejection ejection, Map<String, String> arguments) {
        List<Setup> all = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Duration ttl : List.of(SHORT_TTL, Duration.ofMinutes(30))) {
                for (Duration linger : List.of(USUAL, USUAL, Duration.ZERO, Duration.ofSeconds(15))) {
                    RouteConfig route = route(mode, ttl, arguments);
                    boolean rebalances = !ttl.equals(SHORT_TTL) && !mode.hasIds();
                    all.add(new Setup(mode, false, linger, route, ejection));
                    all.add(new Setup(
                            mode,
                            true,
                            linger,
                            rebalances ? route.with(Map.of("rebalance", "4s"), "") : route,
                            ejection));
                }
            }
        }
        return all;
    }

    private static RouteConfig route(Mode mode, Duration ttl, Map<String, String> further) {
        Map<String, String> arguments = new HashMap<>(further);
        arguments.putAll(Map.of("sticky", mode.sticky, "ttl", ttl.toString()));
        arguments.putAll(mode.hasIds() ? Map.of("learn", "header:" + ID) : Map.of("key", "header:" + Client.USER));
        // A named group has no former ones, so each gateway has the one table that the schedule links.
        return RouteConfig.DEFAULT
                .with(arguments, "")
                .with(Map.of("group", "route"), "")
                .of("route", "route", "service", KeySourceCheck.NO_ROUTE);
    }

    /** The docs promise that with any linger but the default, the gateway reads the whole registry. */
    boolean readsWholeRegistry() {
        return !linger.isZero() && !linger.equals(USUAL);
    }

    RingSettings settings(Split split) {
        ServiceSettings usual = ServiceSettings.DEFAULT;
        ServiceSettings service = new ServiceSettings(
                usual.placement(),
                0,
                2,
                usual.refreshInterval(),
                usual.emptyGrace(),
                Duration.ZERO,
                usual.warmUp(),
                linger,
                releases ? DRAIN_TIMEOUT : Duration.ZERO,
                ejection,
                split);
        return TestSettings.of(1, service);
    }
}
