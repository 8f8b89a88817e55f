package dev.gatewaylb.ring.internal.discovery;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.scheduler.Scheduler;

/** Keeps the cached list that a service's filters read as fresh as the ring, and alive while the registry is down. */
final class SpringCache {

    private final Cache lists;
    private final ServiceInstanceListSupplier suppliers;
    private final boolean filtered;
    private final boolean ages;
    private List<List<?>> basis = List.of();
    private @Nullable List<?> lastHeld;
    private Disposable refill = Disposables.disposed();

    /**
     * Follows one service's entry.
     *
     * @param filtered whether a filter stands below the cache, so that only the suppliers can make the list
     * @param ages whether that filter's answer can change while the registry's does not
     */
    SpringCache(Cache lists, ServiceInstanceListSupplier suppliers, boolean filtered, boolean ages) {
        this.lists = lists;
        this.suppliers = suppliers;
        this.filtered = filtered;
        this.ages = ages;
    }

    void keep(List<ServiceInstance> inService, boolean registryFails, Scheduler readers) {
        String service = suppliers.getServiceId();
        if (!filtered) {
            lists.put(service, inService);
            return;
        }
        List<?> held = lists.get(service, List.class);
        if (held != null && !held.isEmpty()) {
            lastHeld = held;
        }
        List<List<?>> entries = inService.stream()
                .<List<?>>map(each -> Arrays.asList(each.getHost(), each.getPort(), each.getMetadata()))
                .toList();
        if (!entries.equals(basis)) {
            basis = entries;
            lists.evict(service);
            held = null;
        }
        if (registryFails && lastHeld != null) {
            lists.put(service, lastHeld);
        } else if (held != null && !ages) {
            lists.put(service, held);
        } else if (held == null && refill.isDisposed()) {
            // Now, so that no request has to.
            refill = suppliers
                    .get()
                    .next()
                    .subscribeOn(readers)
                    .onErrorComplete()
                    .subscribe();
        }
    }
}
