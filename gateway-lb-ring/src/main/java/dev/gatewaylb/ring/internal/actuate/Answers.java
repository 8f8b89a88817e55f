package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Warnings;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;

/**
 * The endpoint's JSON, field for field as docs/operations.md describes it. An {@link OperationResponseBody} is written
 * by Actuator's own mapper, which the application's Jackson settings do not reach.
 */
final class Answers {

    private Answers() {}

    record State(
            String time,
            boolean writable,
            @Nullable String redis,
            @Nullable String peers,
            int gateways,
            List<Warnings.Warning> warnings,
            Map<String, ServiceState> services)
            implements OperationResponseBody {}

    record ServiceState(
            String service,
            String fingerprint,
            String placement,
            int points,
            @Nullable String builtAt,
            RegistryState registry,
            String countsCover,
            int inFlight,
            List<InstanceState> instances,
            List<VersionState> versions,
            List<GroupState> groups,
            List<RouteState> routes,
            List<Integer> ring,
            List<String> notes)
            implements OperationResponseBody {}

    record RegistryState(
            @Nullable String lastAnswer, @Nullable Long secondsSinceAnswer, long errors, boolean failing) {}

    record InstanceState(
            String instance,
            String address,
            double weight,
            @Nullable String version,
            String state,
            @Nullable String drainedBy,
            @Nullable String deadline,
            @Nullable Long secondsUntilDeadline,
            double share,
            int inFlight,
            long answers,
            @Nullable Integer sessions,
            @Nullable Integer maxSessions,
            @Nullable Long pins,
            long pinsAtLeast,
            long secondsUntilLastPinExpires,
            @Nullable Long secondsSinceLastCookie,
            boolean safeToStop,
            String safeToStopCovers) {}

    record VersionState(
            String version,
            @Nullable Double share,
            double shareNow,
            boolean recalled,
            boolean matchOnly,
            int instances,
            @Nullable Long pins,
            long pinsAtLeast,
            @Nullable Long sessionsEstimate) {}

    record GroupState(
            String group,
            String sticky,
            long ttlSeconds,
            @Nullable Long pins,
            @Nullable Long maxPins,
            @Nullable Long pinsDropped,
            @Nullable Long pinsInRedis,
            @Nullable Long secondsSinceLastCookie) {}

    record RouteState(
            String route, String id, String group, String sticky, boolean auto, String key, long sessionsMoved) {}

    /** One instance, for someone who wants to stop it. */
    record Stop(
            String service,
            String instance,
            String address,
            @Nullable String version,
            String state,
            @Nullable String drainedBy,
            @Nullable String drainReaches,
            @Nullable String deadline,
            @Nullable Long secondsUntilDeadline,
            boolean safeToStop,
            String safeToStopCovers,
            List<String> waitingFor,
            String countsCover,
            int inFlight,
            @Nullable Long pins,
            long pinsAtLeast,
            long secondsUntilLastPinExpires,
            @Nullable Long secondsSinceLastCookie,
            Map<String, String> metadata,
            List<String> notes)
            implements OperationResponseBody {}

    record Explained(
            String route,
            String service,
            String sticky,
            @Nullable String instance,
            @Nullable String address,
            String reason,
            String because,
            @Nullable String version,
            @Nullable Integer sessions,
            @Nullable Integer maxSessions,
            List<String> next,
            @Nullable PinState pin,
            @Nullable Double position,
            List<String> notes)
            implements OperationResponseBody {}

    record PinState(
            String instance,
            @Nullable String created,
            @Nullable String lastUsed,
            @Nullable Long secondsUntilExpiry) {}

    record Forgotten(
            String route,
            String service,
            boolean forgotten,
            @Nullable String instance,
            List<String> notes) implements OperationResponseBody {}

    record Previewed(
            String service,
            List<String> add,
            List<String> remove,
            double keysMoved,
            @Nullable Long pinsBroken,
            long pinsBrokenAtLeast,
            @Nullable Long freeSeats,
            int inFlight,
            @Nullable Long secondsSinceLastCookie,
            String countsCover,
            String fingerprint,
            List<ShareChange> instances,
            List<Integer> ring,
            List<String> notes)
            implements OperationResponseBody {}

    record ShareChange(
            String instance,
            double shareBefore,
            double shareAfter,
            @Nullable Integer sessions,
            @Nullable Integer maxSessions) {}

    record Failure(int status, String error, String message) implements OperationResponseBody {}
}
