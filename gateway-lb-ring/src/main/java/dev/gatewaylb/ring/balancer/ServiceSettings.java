package dev.gatewaylb.ring.balancer;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.hash.Placement;
import dev.gatewaylb.ring.hash.Placements;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The properties that apply to one service. A zero {@code warmUp} or {@code linger} is off. */
@Internal
public record ServiceSettings(
        boolean nginx,
        int virtualNodes,
        Duration refreshInterval,
        Duration emptyGrace,
        Duration warmUp,
        Duration linger,
        Ejection ejection) {

    public static final ServiceSettings DEFAULT = new ServiceSettings(
            false, 1024, Duration.ofSeconds(5), Duration.ofSeconds(10), Duration.ZERO, Duration.ZERO, Ejection.DEFAULT);

    /** Builds a placement, or throws {@link IllegalArgumentException} if it would have too many points. */
    public Placement place(Map<String, Double> weights) {
        return place(weights, null);
    }

    /** The same, built sooner if the previous placement shares most instances. */
    public Placement place(Map<String, Double> weights, @Nullable Placement previous) {
        return nginx ? Placements.nginx(weights) : Placements.ring(weights, virtualNodes, previous);
    }

    boolean placesLike(ServiceSettings other) {
        return nginx == other.nginx && virtualNodes == other.virtualNodes;
    }
}
