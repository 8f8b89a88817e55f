package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.RegistryAdapter.Corrector;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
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
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Reads one service's instances past Spring's cache, and signals a failure as one. Spring's supplier and several
 * reactive clients turn a failure into an empty list. Blocking clients throw, so they have the last word on "empty".
 */
final class RegistryReader {

    private final Service service;
    private final ServiceInstanceListSupplier source;
    private final Scheduler mayBlock;
    private final @Nullable DiscoveryClient blocking;
    private final List<ReactiveDiscoveryClient> reactive;
    private final List<Corrector> correctors;

    /** {@code source} is the innermost supplier of the service's chain. */
    RegistryReader(
            Service service,
            ServiceInstanceListSupplier source,
            LoadBalancerClientFactory clients,
            Scheduler mayBlock) {
        this.service = service;
        this.source = source;
        this.mayBlock = mayBlock;
        boolean stock = isStock(ClassUtils.getUserClass(source));
        this.blocking = stock ? clients.getInstance(service.id(), DiscoveryClient.class) : null;
        // Where the twin can answer, asking both would only add a stack trace to the log at each failed read.
        this.reactive = parts(stock ? clients.getInstance(service.id(), ReactiveDiscoveryClient.class) : null)
                .filter(client -> twinOf(client).noneMatch(this::isInUse))
                .toList();
        this.correctors = stock
                ? RegistryAdapters.ask(each -> each.corrector(service, clients)).toList()
                : List.of();
    }

    /** A subclass with a list of its own must be asked for it. */
    private static boolean isStock(Class<?> supplier) {
        return RegistryAdapters.ask(RegistryAdapter::stockSuppliers).anyMatch(types -> types.contains(supplier))
                || ClassUtils.getMethod(supplier, "get", new Class<?>[0]).getDeclaringClass()
                        == DiscoveryClientServiceInstanceListSupplier.class;
    }

    Mono<Answer> read() {
        return Mono.defer(() -> asksClients() ? askClients() : source.get().next())
                .subscribeOn(mayBlock)
                .defaultIfEmpty(List.of())
                .publishOn(mayBlock)
                .map(this::corrected);
    }

    /** The lists that the application's own supplier pushes between reads. */
    Flux<Answer> pushed() {
        return asksClients()
                ? Flux.empty()
                : Flux.defer(source)
                        .map(this::current)
                        .subscribeOn(mayBlock, false)
                        .onBackpressureLatest();
    }

    /** Runs the action when a registry's client says that the service has changed. */
    Disposable onChange(Runnable action) {
        return Disposables.composite(
                correctors.stream().map(each -> each.onChange(action)).toList());
    }

    private boolean asksClients() {
        return blocking != null || !reactive.isEmpty();
    }

    private Mono<List<ServiceInstance>> askClients() {
        Mono<List<ServiceInstance>> lastWord = Flux.fromIterable(reactive)
                .filter(client -> twinOf(client).findAny().isPresent())
                .concatMap(RegistryReader::requireAnyService)
                .then(Mono.justOrEmpty(blocking).publishOn(mayBlock).map(client -> client.getInstances(service.id())));
        return new ReactiveCompositeDiscoveryClient(new ArrayList<>(reactive))
                .getInstances(service.id())
                .collectList()
                .filter(listed -> !listed.isEmpty())
                .switchIfEmpty(lastWord);
    }

    /** With a client that hides failures, the only sign left that the registry answers. */
    private static Mono<String> requireAnyService(ReactiveDiscoveryClient client) {
        return client.getServices()
                .next()
                .switchIfEmpty(Mono.error(() -> new IllegalStateException(client.description() + " lists no service")));
    }

    private Answer current(List<ServiceInstance> listed) {
        return new Answer(listed, service.now(), false);
    }

    private Answer corrected(List<ServiceInstance> listed) {
        Answer answer = current(listed);
        for (Corrector corrector : correctors) {
            answer = RegistryAdapters.linked(answer, corrector::correct);
        }
        return answer;
    }

    private static Stream<ReactiveDiscoveryClient> parts(@Nullable ReactiveDiscoveryClient client) {
        return client instanceof ReactiveCompositeDiscoveryClient composite
                ? composite.getDiscoveryClients().stream()
                : Stream.ofNullable(client);
    }

    private static Stream<Class<?>> twinOf(ReactiveDiscoveryClient client) {
        return RegistryAdapters.ask(RegistryAdapter::blockingTwins)
                .flatMap(twins -> Stream.ofNullable(twins.get(ClassUtils.getUserClass(client))));
    }

    private boolean isInUse(Class<?> blockingClient) {
        return blocking instanceof CompositeDiscoveryClient composite
                && composite.getDiscoveryClients().stream().anyMatch(blockingClient::isInstance);
    }
}
