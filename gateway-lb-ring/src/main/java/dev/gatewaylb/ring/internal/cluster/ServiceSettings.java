package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The properties that apply to one service. A zero {@code warmUp} or {@code linger} is off. */
public record ServiceSettings(
        boolean nginx,
        int virtualNodes,
        Duration refreshInterval,
        Duration emptyGrace,
        Duration warmUp,
        Duration linger,
        Ejection ejection) {

    public static final ServiceSettings DEFAULT = new ServiceSettings(
            false,
            HashRing.DEFAULT_VIRTUAL_NODES,
            Duration.ofSeconds(5),
            Duration.ofSeconds(10),
            Duration.ZERO,
            Duration.ZERO,
            Ejection.DEFAULT);

    /**
     * Builds a placement, sooner if the previous one shares most instances.
     *
     * @throws IllegalArgumentException if it would have too many points
     */
    public Placement place(Map<String, Double> weights, @Nullable Placement previous) {
        return nginx ? Placements.nginx(weights) : Placements.ring(weights, virtualNodes, previous);
    }

    /** How many points an instance of this weight takes. */
    public double pointsFor(double weight) {
        return nginx ? Placements.nginxPoints(weight) : virtualNodes;
    }

    boolean placesLike(ServiceSettings other) {
        return nginx == other.nginx && virtualNodes == other.virtualNodes;
    }
}
