package dev.gatewaylb.ring.discovery;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reads one service's instances past Spring's cache, and signals a failure as one. */
final class RegistryReader {

    private final String service;
    private final ServiceInstanceListSupplier source;
    private final @Nullable ReactiveDiscoveryClient reactive;
    private final @Nullable DiscoveryClient blocking;

    /** {@code source} is the innermost supplier of the service's chain. */
    RegistryReader(String service, ServiceInstanceListSupplier source, LoadBalancerClientFactory clients) {
        this.service = service;
        this.source = source;
        // Spring's own supplier turns errors and timeouts into an empty list, so its client is asked instead.
        boolean stock = source instanceof DiscoveryClientServiceInstanceListSupplier;
        this.reactive = stock ? clients.getInstance(service, ReactiveDiscoveryClient.class) : null;
        this.blocking = stock ? clients.getInstance(service, DiscoveryClient.class) : null;
    }

    /** May block when subscribed to. */
    Mono<List<ServiceInstance>> read() {
        return Mono.defer(() -> {
            if (reactive != null) {
                return reactive.getInstances(service).collectList();
            }
            return blocking != null
                    ? Mono.just(blocking.getInstances(service))
                    : source.get().next();
        });
    }

    /** The lists that the application's own supplier pushes between reads. */
    Flux<List<ServiceInstance>> pushed() {
        return reactive != null || blocking != null ? Flux.empty() : Flux.defer(source);
    }
}
