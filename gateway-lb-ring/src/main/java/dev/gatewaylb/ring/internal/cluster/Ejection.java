package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Allowed;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * When a failing instance is taken out of service.
 *
 * @param failures How many listed statuses in a row eject an instance, and how many resets make it suspect, or off.
 * @param duration How long an ejected instance rests the first time, which each further time doubles.
 * @param maxDuration The longest rest.
 * @param maxPercent The largest share of a service's instances that may rest although they answer again, in percent.
 * @param statuses Response statuses that count as failures, beside those of the transport.
 * @param grace How long a silent instance keeps its pins. With 0s it is ejected as soon as it is suspect.
 * @param probe What a silent instance is asked for: a path to GET, or off. By default it is sent OPTIONS /.
 */
public record Ejection(
        @DefaultValue("5") @Allowed(off = true, max = 1_000_000)
        int failures,

        @DefaultValue("10s") Duration duration,
        @DefaultValue("5m") Duration maxDuration,
        @DefaultValue("50") @Allowed(max = 100, unit = "%") int maxPercent,
        @DefaultValue @Allowed(min = 400, max = 599) Set<Integer> statuses,
        @DefaultValue("10s") @Allowed(off = true) Duration grace,

        @Allowed(off = true, pattern = PATH, expected = "a path, such as /ping, or off") @Nullable
        String probe) {

    private static final String PATH = "/([\\w.~!$&'()*+,;=:@/?-]|%\\p{XDigit}{2})*";

    public static final Ejection DEFAULT =
            new Ejection(5, Duration.ofSeconds(10), Duration.ofMinutes(5), 50, Set.of(), Duration.ofSeconds(10), null);

    public Ejection {
        maxDuration = duration.compareTo(maxDuration) > 0 ? duration : maxDuration;
    }

    /** Whether no failure counts against an instance. */
    public boolean isOff() {
        return failures == 0;
    }

    public boolean probes() {
        return probe == null || !probe.isEmpty();
    }

    /** A slow answer is an answer too, yet a second probe must fit into the grace. */
    public Duration probeTimeout() {
        return Duration.ofMillis(Math.max(1_000, grace.toMillis() / 2));
    }

    long millisAfter(int earlierEjections) {
        return (long)
                Math.min((double) maxDuration.toMillis(), Math.scalb((double) duration.toMillis(), earlierEjections));
    }
}
