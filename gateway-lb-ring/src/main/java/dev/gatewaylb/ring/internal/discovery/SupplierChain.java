package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.toSet;

import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.LoadBalancerProperties;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.loadbalancer.cache.LoadBalancerCacheManager;
import org.springframework.cloud.loadbalancer.core.CachingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DelegatingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.HealthCheckServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.HintBasedServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.RetryAwareServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.SelectedInstanceCallback;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.SubsetServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.WeightedServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ZonePreferenceServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.retry.Retry;

/**
 * The application's instance suppliers for one service. The innermost says who is on the ring; the others only narrow
 * who may serve a request, so they never cause a rebuild.
 */
public final class SupplierChain {

    private static final Log LOG = LogFactory.getLog(SupplierChain.class);

    /** These change no list's members. Weights are read from metadata, and attempts are the balancer's own. */
    private static final Set<Class<?>> TRANSPARENT = Set.of(
            CachingServiceInstanceListSupplier.class,
            WeightedServiceInstanceListSupplier.class,
            RetryAwareServiceInstanceListSupplier.class);

    /** These give the same answer for the same list and hint. */
    private static final Set<Class<?>> PREDICTABLE = Set.of(
            ZonePreferenceServiceInstanceListSupplier.class,
            HintBasedServiceInstanceListSupplier.class,
            SubsetServiceInstanceListSupplier.class);

    private record Filtered(List<ServiceInstance> instances, Set<String> ids) {}

    private final Service service;
    private final ServiceInstanceListSupplier source;
    private final @Nullable ServiceInstanceListSupplier filter;
    private final @Nullable HealthCycles health;
    private final Flux<List<ServiceInstance>> checked;
    private final @Nullable SteadyFilters steady;
    private final @Nullable SpringCache cache;
    private volatile Filtered last = new Filtered(List.of(), Set.of());
    private volatile Set<String> outOfService = Set.of();

    SupplierChain(Service service, ServiceInstanceListSupplier outermost, LoadBalancerClientFactory clients) {
        ServiceInstanceListSupplier link = outermost;
        ServiceInstanceListSupplier entry = null;
        ServiceInstanceListSupplier checker = null;
        Set<Class<?>> filters = new HashSet<>();
        Set<Class<?>> belowCache = new HashSet<>();
        boolean cached = false;
        for (; link instanceof DelegatingServiceInstanceListSupplier each; link = each.getDelegate()) {
            boolean narrows = !TRANSPARENT.contains(link.getClass());
            cached |= link instanceof CachingServiceInstanceListSupplier;
            if (entry == null && (narrows || cached)) {
                entry = link;
            }
            if (cached && narrows) {
                belowCache.add(link.getClass());
            }
            if (link instanceof HealthCheckServiceInstanceListSupplier) {
                checker = link;
            } else if (checker == null && narrows) {
                // The health check's list already shows what the filters below it did.
                filters.add(link.getClass());
            }
        }
        this.service = service;
        source = link;
        filter = filters.isEmpty() ? null : entry;
        LoadBalancerProperties properties = clients.getProperties(service.id());
        checked = checker == null ? Flux.empty() : Flux.defer(checker);
        health = checker == null ? null : new HealthCycles(service, properties.getHealthCheck());
        boolean hints = filters.contains(HintBasedServiceInstanceListSupplier.class);
        steady = health != null && PREDICTABLE.containsAll(filters) && belowCache.isEmpty()
                ? new SteadyFilters(checked, health, hints ? properties.getHintHeaderName() : null)
                : null;
        LoadBalancerCacheManager caches =
                filter != null && cached ? clients.getInstance(service.id(), LoadBalancerCacheManager.class) : null;
        Cache lists =
                caches == null ? null : caches.getCache(CachingServiceInstanceListSupplier.SERVICE_INSTANCE_CACHE_NAME);
        boolean ages = !PREDICTABLE.containsAll(belowCache);
        cache = lists == null ? null : new SpringCache(lists, outermost, !belowCache.isEmpty(), ages);
        if (filter != null
                && health != null
                && steady == null
                && properties.getHealthCheck().isUpdateResultsList()) {
            LOG.warn("The instance suppliers of " + service.id() + " filter the health check's partial lists, which"
                    + " sends sessions astray. Set spring.cloud.loadbalancer.health-check.update-results-list to"
                    + " false.");
        }
        if (filter != null && !cached && health == null && link instanceof DiscoveryClientServiceInstanceListSupplier) {
            LOG.warn("The instance suppliers of " + service.id() + " filter without a cache, so each request waits for"
                    + " the registry and fails with it. Add withCaching() after withDiscoveryClient().");
        }
    }

    /** Whether {@link #eligible(Request)} must be asked for each request. */
    public boolean filters() {
        return filter != null;
    }

    /** The identities that may serve, as far as that does not depend on a request; null for all. */
    public @Nullable Set<String> eligible() {
        return health == null || health.healthy().isEmpty() ? null : health.healthy();
    }

    /** The identities that may serve this request. */
    public Mono<Set<String>> eligible(Request<?> request) {
        Mono<Set<String>> answer = requireNonNull(filter)
                .get(request)
                .next()
                .defaultIfEmpty(List.of())
                .map(this::ids);
        return (steady == null ? answer : steady.steady(request, answer)).map(this::withOutOfService);
    }

    /** Tells suppliers that remember the choice. */
    public void selected(ServiceInstance instance) {
        if (filter instanceof SelectedInstanceCallback callback) {
            callback.selectedServiceInstance(instance);
        }
    }

    /** Adds the instances that are out of service. The filters never see them, but they must still serve their pins. */
    private Set<String> withOutOfService(Set<String> ids) {
        Set<String> hidden = outOfService;
        return hidden.isEmpty()
                ? ids
                : Stream.concat(ids.stream(), hidden.stream()).collect(toSet());
    }

    private Set<String> ids(List<ServiceInstance> instances) {
        Filtered filtered = last;
        if (!filtered.instances().equals(instances)) {
            filtered =
                    new Filtered(List.copyOf(instances), RegisteredInstance.identities(instances, service.members()));
            last = filtered;
        }
        return filtered.ids();
    }

    ServiceInstanceListSupplier source() {
        return source;
    }

    /** Runs {@code whenKnown} once the health check, if there is one, has given its first verdicts. */
    Disposable followHealthChecks(Runnable whenKnown, Runnable readRegistry) {
        if (health == null) {
            whenKnown.run();
            return Disposables.disposed();
        }
        Flux<?> checks = checked.doOnNext(health::accept)
                .filter(list -> health.awaitsList())
                .doOnNext(list -> readRegistry.run())
                .doOnError(health::stopped)
                .retryWhen(Retry.fixedDelay(Long.MAX_VALUE, Duration.ofSeconds(1)));
        // Else the instance that first passes would take every session. One that is sick delays this a second.
        Mono<Void> verdicts = Mono.fromFuture(health.firstVerdicts()).timeout(Duration.ofSeconds(1), Mono.empty());
        return Flux.merge(checks, verdicts.doFinally(end -> whenKnown.run())).subscribe();
    }

    /** The ring has taken a list from the registry's client. */
    void listed() {
        if (health != null) {
            health.listed();
        }
    }

    /**
     * Keeps the list that the filters read as fresh as the ring, and alive while the registry is down. It notes the
     * members that it hides from them, so that those still serve their pins.
     */
    void feedCache(boolean registryFails, Scheduler readers) {
        if (filter == null) {
            return;
        }
        Members members = service.members();
        Map<Boolean, List<ServiceInstance>> byHidden = members.listed().stream()
                .map(RegisteredInstance::sourceOf)
                .collect(partitioningBy(RegisteredInstance::isOutOfService));
        outOfService = RegisteredInstance.identities(requireNonNull(byHidden.get(true)), members);
        if (cache != null) {
            // Routes without Ring read this cache too, and cannot drain.
            cache.keep(requireNonNull(byHidden.get(false)), registryFails, readers);
        }
    }
}
