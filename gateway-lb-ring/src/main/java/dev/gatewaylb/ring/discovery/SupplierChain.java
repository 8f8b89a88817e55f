package dev.gatewaylb.ring.discovery;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.balancer.Member;
import dev.gatewaylb.ring.balancer.Members;
import dev.gatewaylb.ring.balancer.Service;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.loadbalancer.cache.LoadBalancerCacheManager;
import org.springframework.cloud.loadbalancer.core.CachingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DelegatingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.HealthCheckServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.RetryAwareServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.SelectedInstanceCallback;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.WeightedServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * The application's instance suppliers for one service. The innermost says who is on the ring; the others only narrow
 * who may serve a request, so they never cause a rebuild.
 */
@Internal
public final class SupplierChain {

    private static final Log LOG = LogFactory.getLog(SupplierChain.class);

    /** These change no list's members. Weights are read from metadata, and attempts are the balancer's own. */
    private static final Set<Class<?>> TRANSPARENT = Set.of(
            CachingServiceInstanceListSupplier.class,
            WeightedServiceInstanceListSupplier.class,
            RetryAwareServiceInstanceListSupplier.class);

    private record Filtered(List<ServiceInstance> instances, Set<String> ids) {}

    private final String service;
    private final ServiceInstanceListSupplier source;
    private final @Nullable ServiceInstanceListSupplier filter;
    private final @Nullable ServiceInstanceListSupplier healthCheck;
    private final @Nullable HealthCycles health;
    private final @Nullable Cache cache;
    private final boolean cachesFilteredList;
    private volatile Filtered last = new Filtered(List.of(), Set.of());
    private volatile Set<String> lastWhole = Set.of();
    private volatile Set<String> outOfService = Set.of();

    SupplierChain(Service target, ServiceInstanceListSupplier outermost, LoadBalancerClientFactory clients) {
        this.service = target.id();
        ServiceInstanceListSupplier link = outermost;
        ServiceInstanceListSupplier entry = null;
        ServiceInstanceListSupplier checker = null;
        boolean cached = false;
        boolean filters = false;
        boolean filtersBelowCache = false;
        while (link instanceof DelegatingServiceInstanceListSupplier delegating) {
            boolean narrows = !TRANSPARENT.contains(link.getClass());
            cached |= link instanceof CachingServiceInstanceListSupplier;
            filtersBelowCache |= cached && narrows;
            if (entry == null && (narrows || cached)) {
                entry = link;
            }
            if (link instanceof HealthCheckServiceInstanceListSupplier) {
                checker = link;
            } else {
                filters |= narrows;
            }
            link = delegating.getDelegate();
        }
        this.source = link;
        this.filter = filters ? entry : null;
        this.healthCheck = checker;
        this.health = checker == null
                ? null
                : new HealthCycles(
                        target, clients.getProperties(service).getHealthCheck().isUpdateResultsList());
        LoadBalancerCacheManager caches =
                filters && cached ? clients.getInstance(service, LoadBalancerCacheManager.class) : null;
        this.cache =
                caches == null ? null : caches.getCache(CachingServiceInstanceListSupplier.SERVICE_INSTANCE_CACHE_NAME);
        this.cachesFilteredList = filtersBelowCache;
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
        return health == null ? null : health.healthy();
    }

    /** The identities that may serve this request. */
    public Mono<Set<String>> eligible(Request<?> request) {
        Set<String> checkedBefore = health == null ? Set.of() : health.current();
        return requireNonNull(filter)
                .get(request)
                .next()
                .defaultIfEmpty(List.of())
                .map(list -> withOutOfService(whole(ids(list), checkedBefore)));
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

    /** In the middle of a health-check cycle, the instances still to answer keep their last verdict. */
    private Set<String> whole(Set<String> ids, Set<String> checkedBefore) {
        if (health == null) {
            return ids;
        }
        Set<String> healthy = health.healthy();
        if (checkedBefore.equals(healthy) && health.current().equals(healthy)) {
            if (!ids.isEmpty()) {
                lastWhole = ids;
            }
            return ids;
        }
        Set<String> kept = new HashSet<>(lastWhole);
        kept.retainAll(healthy);
        return kept.isEmpty() || !kept.containsAll(ids) ? ids : kept;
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

    /** Keeps the list that the filters read as fresh as the ring, and alive while the registry is down. */
    void feedCache(Members members, boolean changed) {
        if (filter == null) {
            return;
        }
        // Routes without Ring read this cache too, and cannot drain.
        List<ServiceInstance> inService = new ArrayList<>();
        Set<String> hidden = new HashSet<>();
        for (Member member : members.listed()) {
            ServiceInstance instance = ((RegisteredInstance) member.instance()).source();
            if (Standing.of(instance) == Standing.OUT_OF_SERVICE) {
                hidden.add(member.id());
            } else {
                inService.add(instance);
            }
        }
        outOfService = hidden;
        if (cache == null) {
            return;
        }
        if (!cachesFilteredList) {
            cache.put(service, inService);
        } else if (changed) {
            cache.evict(service);
        } else {
            List<?> held = cache.get(service, List.class);
            if (held != null) {
                cache.put(service, held);
            }
        }
    }
}
