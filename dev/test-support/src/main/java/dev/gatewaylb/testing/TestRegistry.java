package dev.gatewaylb.testing;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import reactor.core.publisher.Flux;

/** One gateway's view of a registry, which a test can change, break and hang. */
public final class TestRegistry implements ReactiveDiscoveryClient {

    public enum Behaviour {
        ANSWERS,
        THROWS,
        HANGS
    }

    private final Map<String, List<ServiceInstance>> services = new ConcurrentHashMap<>();
    private final Map<String, Behaviour> behaviours = new ConcurrentHashMap<>();
    private final Map<String, AtomicInteger> reads = new ConcurrentHashMap<>();

    /** An entry for a loopback port, with metadata as names and values in turn. */
    public static ServiceInstance instance(int port, String... metadata) {
        DefaultServiceInstance instance =
                new DefaultServiceInstance(UUID.randomUUID().toString(), "service", "127.0.0.1", port, false);
        for (int i = 0; i < metadata.length; i += 2) {
            instance.getMetadata().put(metadata[i], metadata[i + 1]);
        }
        return instance;
    }

    /** Changes a service's list, with no event. */
    public void list(String service, List<ServiceInstance> instances) {
        services.put(service, List.copyOf(instances));
    }

    public void behave(String service, Behaviour behaviour) {
        behaviours.put(service, behaviour);
    }

    /** How many reads of the service have begun. */
    public int reads(String service) {
        return counter(service).get();
    }

    private AtomicInteger counter(String service) {
        return reads.computeIfAbsent(service, name -> new AtomicInteger());
    }

    @Override
    public Flux<ServiceInstance> getInstances(String service) {
        return Flux.defer(() -> {
            counter(service).incrementAndGet();
            return switch (behaviours.getOrDefault(service, Behaviour.ANSWERS)) {
                case ANSWERS -> Flux.fromIterable(services.getOrDefault(service, List.of()));
                case THROWS -> Flux.error(new IOException("The registry is down"));
                case HANGS -> Flux.never();
            };
        });
    }

    @Override
    public Flux<String> getServices() {
        return Flux.defer(() -> Flux.fromIterable(services.keySet()));
    }

    @Override
    public String description() {
        return "A test's registry";
    }
}
