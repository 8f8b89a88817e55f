package dev.gatewaylb.ring.internal.discovery;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Steadies the zone, hint and subset filters where they read the health check's list. Given part of it they answer
 * otherwise, such as with another zone, so their last answer to a whole list stands until the next.
 */
final class SteadyFilters {

    /** Clients choose their hints. */
    private static final int MOST_HINTS = 256;

    private final Flux<List<ServiceInstance>> healthCheck;
    private final HealthCycles health;
    private final @Nullable String hintHeader;
    private final Cache<String, Set<String>> byHint =
            Caffeine.newBuilder().maximumSize(MOST_HINTS).build();

    /** {@code hintHeader} is null where no filter reads it. */
    SteadyFilters(Flux<List<ServiceInstance>> healthCheck, HealthCycles health, @Nullable String hintHeader) {
        this.healthCheck = healthCheck;
        this.health = health;
        this.hintHeader = hintHeader;
    }

    /** {@code answer} asks the filters when it is subscribed to. */
    @SuppressWarnings("ReferenceEquality") // Each list that the supplier emits is a new object.
    Mono<Set<String>> steady(Request<?> request, Mono<Set<String>> answer) {
        String hint = hint(request);
        List<ServiceInstance> before = health.whole();
        // Asked again afterwards, as the supplier shows a new list to requests a moment before it tells of it.
        return answer.zipWhen(ids -> healthCheck.next().defaultIfEmpty(List.of()), (ids, after) -> {
            Set<String> last = byHint.getIfPresent(hint);
            if (after == before) {
                if (!ids.equals(last)) {
                    byHint.put(hint, ids);
                }
                return ids;
            }
            Set<String> kept = new HashSet<>(last == null ? Set.of() : last);
            kept.retainAll(health.healthy());
            return !kept.isEmpty() ? kept : ids.isEmpty() ? health.healthy() : ids;
        });
    }

    private String hint(Request<?> request) {
        return hintHeader != null
                        && request.getContext() instanceof RequestDataContext context
                        && context.getClientRequest() != null
                        && context.getClientRequest().getHeaders() != null
                ? Objects.toString(context.getClientRequest().getHeaders().getFirst(hintHeader), "")
                : "";
    }
}
