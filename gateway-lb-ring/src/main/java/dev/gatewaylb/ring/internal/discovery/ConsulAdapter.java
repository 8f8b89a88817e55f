package dev.gatewaylb.ring.internal.discovery;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.consul.discovery.ConsulDiscoveryClient;
import org.springframework.cloud.consul.discovery.ConsulServiceInstance;
import org.springframework.cloud.consul.discovery.reactive.ConsulReactiveDiscoveryClient;

/** Consul lists an instance with its checks, and shows maintenance mode as a critical check with a reserved id. */
final class ConsulAdapter implements RegistryAdapter {

    @Override
    public Status status(ServiceInstance instance) {
        Object health = instance instanceof ConsulServiceInstance ? property(instance, "healthService") : null;
        return Stream.ofNullable(health == null ? null : (List<?>) property(health, "checks"))
                .flatMap(List::stream)
                .filter(check -> String.valueOf(property(check, "status")).equalsIgnoreCase("critical"))
                .map(check -> isMaintenance(check) ? Status.OUT_OF_SERVICE : Status.DOWN)
                .max(Comparator.naturalOrder())
                .orElse(Status.UP);
    }

    @Override
    public Map<Class<?>, Class<?>> blockingTwins() {
        return Map.of(ConsulReactiveDiscoveryClient.class, ConsulDiscoveryClient.class);
    }

    private static boolean isMaintenance(Object check) {
        return property(check, "checkId") instanceof String id
                && (id.equals("_node_maintenance") || id.startsWith("_service_maintenance:"));
    }

    /**
     * The checks are Ecwid's types on Boot 3 and Spring's own on Boot 4, so no compiled call fits both. A property
     * that is missing throws.
     */
    private static @Nullable Object property(Object bean, String name) {
        return new BeanWrapperImpl(bean).getPropertyValue(name);
    }
}
