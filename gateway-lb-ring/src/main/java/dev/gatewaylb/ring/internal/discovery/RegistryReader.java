package dev.gatewaylb.ring.internal.discovery;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.client.discovery.composite.CompositeDiscoveryClient;
import org.springframework.cloud.client.discovery.composite.reactive.ReactiveCompositeDiscoveryClient;
import org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Reads one service's instances past Spring's cache, and signals a failure as one. Spring's supplier and several
 * reactive clients turn a failure into an empty list. Blocking clients throw, so they have the last word on "empty".
 */
final class RegistryReader {

    private static final String CONSUL = "org.springframework.cloud.consul.";
    private static final String ZOOKEEPER = "org.springframework.cloud.zookeeper.";

    private final String service;
    private final ServiceInstanceListSupplier source;
    private final Scheduler mayBlock;
    private final @Nullable ReactiveDiscoveryClient reactive;
    private final @Nullable DiscoveryClient blocking;
    private final @Nullable EurekaCache eureka;

    /** The clients in use that hide failures and have no blocking twin. */
    private final List<ReactiveDiscoveryClient> unreliable;

    /** {@code source} is the innermost supplier of the service's chain. */
    RegistryReader(
            String service, ServiceInstanceListSupplier source, LoadBalancerClientFactory clients, Scheduler mayBlock) {
        this.service = service;
        this.source = source;
        this.mayBlock = mayBlock;
        // ZooKeeper's starter has a supplier of its own, with the stock one hidden inside.
        boolean stock = listsAsSpringDoes(source) || isOf(ZOOKEEPER, source);
        this.eureka = stock ? EurekaCache.find(service, clients) : null;
        this.blocking = stock ? clients.getInstance(service, DiscoveryClient.class) : null;
        ReactiveDiscoveryClient client = stock ? clients.getInstance(service, ReactiveDiscoveryClient.class) : null;
        if (client instanceof ReactiveCompositeDiscoveryClient composite) {
            List<ReactiveDiscoveryClient> used = new ArrayList<>(composite.getDiscoveryClients());
            // Where the twin can answer, asking both would only add a stack trace to the log at each failed read.
            used.removeIf(each -> hasTwin(CONSUL, each, blocking) || hasTwin(ZOOKEEPER, each, blocking));
            this.reactive = new ReactiveCompositeDiscoveryClient(used);
            this.unreliable = used.stream()
                    .filter(each -> isOf(CONSUL, each) || isOf(ZOOKEEPER, each))
                    .toList();
        } else {
            this.reactive = client;
            this.unreliable = List.of();
        }
    }

    /** A subclass with a list of its own must be asked for it. */
    private static boolean listsAsSpringDoes(ServiceInstanceListSupplier source) {
        return ClassUtils.getMethod(ClassUtils.getUserClass(source), "get", new Class<?>[0])
                        .getDeclaringClass()
                == DiscoveryClientServiceInstanceListSupplier.class;
    }

    Mono<List<ServiceInstance>> read() {
        return Mono.defer(this::ask)
                .subscribeOn(mayBlock)
                .map(listed -> eureka == null ? listed : eureka.complete(listed))
                .map(RegistryReader::withoutTheDown);
    }

    /** The lists that the application's own supplier pushes between reads. */
    Flux<List<ServiceInstance>> pushed() {
        return reactive != null || blocking != null
                ? Flux.empty()
                : Flux.defer(source).map(RegistryReader::withoutTheDown);
    }

    private Mono<List<ServiceInstance>> ask() {
        if (reactive == null) {
            return blocking == null ? source.get().next() : askBlocking();
        }
        return reactive.getInstances(service)
                .collectList()
                .filter(listed -> !listed.isEmpty())
                .switchIfEmpty(Flux.fromIterable(unreliable)
                        .concatMap(RegistryReader::requireAnyService)
                        .then(askBlocking()));
    }

    private Mono<List<ServiceInstance>> askBlocking() {
        DiscoveryClient client = blocking;
        return client == null
                ? Mono.just(List.of())
                : Mono.fromCallable(() -> client.getInstances(service)).subscribeOn(mayBlock);
    }

    /** The only sign left that the registry answers. */
    private static Mono<String> requireAnyService(ReactiveDiscoveryClient client) {
        return client.getServices()
                .next()
                .switchIfEmpty(Mono.error(() -> new IllegalStateException(client.description() + " lists no service")));
    }

    private static List<ServiceInstance> withoutTheDown(List<ServiceInstance> listed) {
        return listed.stream()
                .filter(instance -> RegistryStatus.of(instance) != RegistryStatus.DOWN)
                .toList();
    }

    private static boolean hasTwin(
            String registry, ReactiveDiscoveryClient client, @Nullable DiscoveryClient blocking) {
        return isOf(registry, client)
                && blocking instanceof CompositeDiscoveryClient composite
                && composite.getDiscoveryClients().stream().anyMatch(each -> isOf(registry, each));
    }

    private static boolean isOf(String registry, Object bean) {
        return bean.getClass().getName().startsWith(registry);
    }
}
