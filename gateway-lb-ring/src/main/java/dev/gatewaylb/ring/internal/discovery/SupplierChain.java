package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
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
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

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

    private final String service;
    private final ServiceInstanceListSupplier source;
    private final @Nullable ServiceInstanceListSupplier filter;
    private final @Nullable ServiceInstanceListSupplier healthCheck;
    private final @Nullable HealthCycles health;
    private final @Nullable SteadyFilters steady;
    private final @Nullable SpringCache cache;
    private volatile Filtered last = new Filtered(List.of(), Set.of());
    private volatile Set<String> outOfService = Set.of();

    SupplierChain(Service target, ServiceInstanceListSupplier outermost, LoadBalancerClientFactory clients) {
        this.service = target.id();
        ServiceInstanceListSupplier link = outermost;
        ServiceInstanceListSupplier entry = null;
        ServiceInstanceListSupplier checker = null;
        boolean cached = false;
        boolean filters = false;
        boolean filtersBelowCache = false;
        boolean ages = false;
        boolean predictable = true;
        boolean hints = false;
        while (link instanceof DelegatingServiceInstanceListSupplier delegating) {
            boolean narrows = !TRANSPARENT.contains(link.getClass());
            cached |= link instanceof CachingServiceInstanceListSupplier;
            filtersBelowCache |= cached && narrows;
            ages |= cached && narrows && !PREDICTABLE.contains(link.getClass());
            if (entry == null && (narrows || cached)) {
                entry = link;
            }
            if (link instanceof HealthCheckServiceInstanceListSupplier) {
                checker = link;
            } else if (checker == null && narrows) {
                // The health check's list already shows what the filters below it did.
                filters = true;
                predictable &= PREDICTABLE.contains(link.getClass());
                hints |= link instanceof HintBasedServiceInstanceListSupplier;
            }
            link = delegating.getDelegate();
        }
        this.source = link;
        this.filter = filters ? entry : null;
        this.healthCheck = checker;
        LoadBalancerProperties properties = clients.getProperties(service);
        this.health = checker == null ? null : new HealthCycles(target, properties.getHealthCheck());
        this.steady = checker != null && health != null && filters && predictable && !filtersBelowCache
                ? new SteadyFilters(checker, health, hints ? properties.getHintHeaderName() : null)
                : null;
        if (checker != null
                && filters
                && steady == null
                && properties.getHealthCheck().isUpdateResultsList()) {
            LOG.warn("The instance suppliers of " + service + " filter the health check's partial lists, which sends"
                    + " sessions astray. Set spring.cloud.loadbalancer.health-check.update-results-list to false.");
        }
        LoadBalancerCacheManager caches =
                filters && cached ? clients.getInstance(service, LoadBalancerCacheManager.class) : null;
        Cache lists =
                caches == null ? null : caches.getCache(CachingServiceInstanceListSupplier.SERVICE_INSTANCE_CACHE_NAME);
        this.cache = lists == null ? null : new SpringCache(lists, outermost, filtersBelowCache, ages);
        if (filters && !cached && checker == null && source instanceof DiscoveryClientServiceInstanceListSupplier) {
            LOG.warn("The instance suppliers of " + service + " filter without a cache, so each request waits for the"
                    + " registry and fails with it. Add withCaching() after withDiscoveryClient().");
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

    /** The filters are not shown these, which must still serve their pins. */
    private Set<String> withOutOfService(Set<String> ids) {
        Set<String> hidden = outOfService;
        if (hidden.isEmpty()) {
            return ids;
        }
        Set<String> all = new HashSet<>(ids);
        all.addAll(hidden);
        return all;
    }

    private Set<String> ids(List<ServiceInstance> instances) {
        Filtered filtered = last;
        if (!filtered.instances().equals(instances)) {
            Set<String> ids =
                    instances.stream().map(RegisteredInstance::identity).collect(Collectors.toSet());
            filtered = new Filtered(List.copyOf(instances), ids);
            last = filtered;
        }
        return filtered.ids();
    }

    ServiceInstanceListSupplier source() {
        return source;
    }

    Disposable followHealthChecks() {
        HealthCycles cycles = health;
        return healthCheck == null || cycles == null
                ? Disposables.disposed()
                : healthCheck
                        .get()
                        .subscribe(cycles::accept, e -> LOG.error("Health checks of " + service + " stopped", e));
    }

    /** Else the instance that first passes its check would take every session. One that is sick delays this a second. */
    CompletableFuture<Void> firstVerdicts() {
        return health == null
                ? CompletableFuture.completedFuture(null)
                : health.firstVerdicts().completeOnTimeout(null, 1, TimeUnit.SECONDS);
    }

    /**
     * Keeps the list that the filters read as fresh as the ring, and alive while the registry is down. It notes the
     * members that it hides from them, so that those still serve their pins.
     */
    void feedCache(Members members, boolean registryFails, Scheduler readers) {
        if (filter == null) {
            return;
        }
        // Routes without Ring read this cache too, and cannot drain.
        List<ServiceInstance> inService = new ArrayList<>();
        Set<String> hidden = new HashSet<>();
        for (Member member : members.listed()) {
            ServiceInstance instance = RegisteredInstance.sourceOf(member);
            if (RegistryStatus.of(instance) == RegistryStatus.OUT_OF_SERVICE) {
                hidden.add(member.id());
            } else {
                inService.add(instance);
            }
        }
        outOfService = hidden;
        if (cache != null) {
            cache.keep(inService, registryFails, readers);
        }
    }
}
