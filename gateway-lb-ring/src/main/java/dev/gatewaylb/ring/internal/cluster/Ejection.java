package dev.gatewaylb.ring.internal.cluster;

import java.time.Duration;
import java.util.Set;

/**
 * When a failing instance is taken out of service.
 *
 * @param failures how many in a row eject it; 0 turns ejection off
 * @param duration the first ejection's length, which each further one doubles
 * @param maxDuration where the doubling stops
 * @param maxShare the largest share of a service's instances that may be ejected at once
 * @param statuses response statuses that count as failures
 */
public record Ejection(int failures, Duration duration, Duration maxDuration, double maxShare, Set<Integer> statuses) {

    public static final Ejection DEFAULT =
            new Ejection(5, Duration.ofSeconds(10), Duration.ofMinutes(5), 0.5, Set.of());

    long millisAfter(int earlierEjections) {
        return (long)
                Math.min((double) maxDuration.toMillis(), Math.scalb((double) duration.toMillis(), earlierEjections));
    }
}
