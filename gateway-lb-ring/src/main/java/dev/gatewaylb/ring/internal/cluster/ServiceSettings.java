package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.Allowed;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The properties that apply to one service. A zero duration is off.
 *
 * @param placement How keys are placed: ring, least-sessions for the instance that has the fewest, or nginx for the owners
 *     that nginx's consistent hash picks.
 * @param maxSessions The most live sessions on one instance, or off. Its metadata ring-max-sessions overrides that.
 * @param virtualNodes Points on the ring for each instance. It must be the same on every gateway.
 * @param refreshInterval How often the registry is polled, beside discovery events.
 * @param emptyGrace How long the registry must list no instances before that is believed.
 * @param joinDelay How long a joining instance gets no new sessions, or off.
 * @param warmUp The time over which a joining instance's weight rises, or off.
 * @param linger How long an instance that left the registry keeps serving its pins, or off.
 * @param drainTimeout The deadline of every drain, from when it began, or off.
 * @param ejection When a failing instance is taken out of service.
 * @param split How the service's versions share its sessions.
 */
@ConfigurationProperties("gateway.ring")
public record ServiceSettings(
        @DefaultValue("ring") Algorithm placement,

        @DefaultValue("0") @Allowed(off = true, max = Integer.MAX_VALUE)
        int maxSessions,

        @DefaultValue("1024") @Allowed(min = 1, max = Placement.MAX_POINTS)
        int virtualNodes,

        @DefaultValue("5s") Duration refreshInterval,
        @DefaultValue("10s") @Allowed(off = true) Duration emptyGrace,
        @DefaultValue("0s") @Allowed(off = true) Duration joinDelay,
        @DefaultValue("0s") @Allowed(off = true) Duration warmUp,
        @DefaultValue("90s") @Allowed(off = true) Duration linger,
        @DefaultValue("0s") @Allowed(off = true) Duration drainTimeout,
        @DefaultValue @NestedConfigurationProperty Ejection ejection,
        @DefaultValue @NestedConfigurationProperty Split split) {

    public enum Algorithm {
        RING,
        LEAST_SESSIONS,
        NGINX;

        public String label() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    public static final ServiceSettings DEFAULT = new ServiceSettings(
            Algorithm.RING,
            0,
            HashRing.DEFAULT_VIRTUAL_NODES,
            Duration.ofSeconds(5),
            Duration.ofSeconds(10),
            Duration.ZERO,
            Duration.ZERO,
            Duration.ofSeconds(90),
            Duration.ZERO,
            Ejection.DEFAULT,
            Split.OFF);

    /** Whether a lingering instance's address is looked for in every service. The default must not load the registry so. */
    public boolean readsWholeRegistry() {
        return !linger.isZero() && !linger.equals(DEFAULT.linger);
    }

    public boolean leastSessions() {
        return placement == Algorithm.LEAST_SESSIONS;
    }

    /** Whether it asks for what only a count of each instance's sessions can give. */
    public boolean needsCounts() {
        return leastSessions() || maxSessions != 0;
    }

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
        return nginx() == other.nginx() && virtualNodes == other.virtualNodes;
    }
}
