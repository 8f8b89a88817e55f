package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.kubernetes.commons.discovery.KubernetesServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;

/** Kubernetes has no status to read: its clients list only ready pods. */
final class KubernetesAdapter implements RegistryAdapter {

    /** An instance's common metadata are its Service's. The pod's own come first, if the client fetches them. */
    @Override
    public List<Map<String, String>> metadata(ServiceInstance instance) {
        return podMetadata(instance);
    }

    @Override
    public Corrector corrector(Service service, LoadBalancerClientFactory clients) {
        return new KubernetesCache(service, KubernetesApi.probe(service.id(), clients));
    }

    static List<Map<String, String>> podMetadata(ServiceInstance instance) {
        return instance instanceof KubernetesServiceInstance pod && pod.podMetadata() != null
                ? List.of(
                        pod.podMetadata().getOrDefault("annotations", Map.of()),
                        pod.podMetadata().getOrDefault("labels", Map.of()))
                : List.of();
    }
}
