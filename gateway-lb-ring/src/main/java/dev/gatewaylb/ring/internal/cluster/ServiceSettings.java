package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.Allowed;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The properties that apply to one service. A zero duration is off.
 *
 * @param placement How keys are placed: ring, or nginx for the owners that nginx's consistent hash picks.
 * @param virtualNodes Points on the ring for each instance. It must be the same on every gateway.
 * @param refreshInterval How often the registry is polled, beside discovery events.
 * @param emptyGrace How long the registry must list no instances before that is believed.
 * @param joinDelay How long a joining instance gets no new sessions, so that every gateway hears of it first, or off.
 * @param warmUp The time over which a joining instance's weight rises, or off.
 * @param linger How long an instance that left the registry keeps serving its pins, or off.
 * @param drainTimeout The deadline of every drain, from when it began, or off.
 * @param ejection When a failing instance is taken out of service.
 * @param split How the service's versions share its sessions.
 */
@ConfigurationProperties("gateway.ring")
public record ServiceSettings(
        @DefaultValue("ring") Algorithm placement,

        @DefaultValue("1024") @Allowed(min = 1, max = Placement.MAX_POINTS)
        int virtualNodes,

        @DefaultValue("5s") Duration refreshInterval,
        @DefaultValue("10s") @Allowed(off = true) Duration emptyGrace,
        @DefaultValue("0s") @Allowed(off = true) Duration joinDelay,
        @DefaultValue("0s") @Allowed(off = true) Duration warmUp,
        @DefaultValue("0s") @Allowed(off = true) Duration linger,
        @DefaultValue("0s") @Allowed(off = true) Duration drainTimeout,
        @DefaultValue @NestedConfigurationProperty Ejection ejection,
        @DefaultValue @NestedConfigurationProperty Split split) {

    public enum Algorithm {
        RING,
        NGINX
    }

    public static final ServiceSettings DEFAULT = new ServiceSettings(
            Algorithm.RING,
            HashRing.DEFAULT_VIRTUAL_NODES,
            Duration.ofSeconds(5),
            Duration.ofSeconds(10),
            Duration.ZERO,
            Duration.ZERO,
            Duration.ZERO,
            Duration.ZERO,
            Ejection.DEFAULT,
            Split.OFF);

    public boolean nginx() {
        return placement == Algorithm.NGINX;
    }

    /**
     * Builds a placement, sooner if the previous one shares most instances.
     *
     * @throws IllegalArgumentException if it would have too many points
     */
    public Placement place(Map<String, Double> weights, @Nullable Placement previous) {
        return nginx() ? Placements.nginx(weights) : Placements.ring(weights, virtualNodes, previous);
    }

    /** How many points an instance of this weight takes. */
    public double pointsFor(double weight) {
        return nginx() ? Placements.nginxPoints(weight) : virtualNodes;
    }

    boolean placesLike(ServiceSettings other) {
        return placement == other.placement && virtualNodes == other.virtualNodes;
    }
}
