package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.kubernetes.commons.discovery.KubernetesServiceInstance;

/**
 * One service in a Kubernetes informer's cache. The informer answers while the API server is down, and a pod whose
 * metadata cannot be fetched is listed as if it had none.
 */
final class KubernetesCache implements RegistryAdapter.Corrector {

    /** A pod as it last was with metadata, and the last time that a lack of them had an explanation. */
    private record Pod(ServiceInstance instance, long trustedAt) {}

    private final Service service;
    private final BooleanSupplier apiIsReady;
    private Map<String, Pod> pods = Map.of();
    private boolean onKubernetes;
    private long answeredAt;

    KubernetesCache(Service service, BooleanSupplier apiIsReady) {
        this.service = service;
        this.apiIsReady = apiIsReady;
    }

    @Override
    public synchronized Answer correct(Answer answer) {
        if (!answer.instances().isEmpty()) {
            onKubernetes = answer.instances().get(0) instanceof KubernetesServiceInstance;
        }
        if (!onKubernetes) {
            return answer;
        }
        boolean ready = apiIsReady.getAsBoolean();
        if (ready) {
            answeredAt = answer.answeredAt();
        }
        return new Answer(withPodMetadata(answer.instances(), ready), answeredAt, !ready);
    }

    private List<ServiceInstance> withPodMetadata(List<ServiceInstance> listed, boolean ready) {
        long now = service.now();
        Map<String, Pod> kept = new HashMap<>();
        List<ServiceInstance> instances = new ArrayList<>();
        for (ServiceInstance instance : listed) {
            // The instance id is the pod's uid, so a new pod at an old address inherits nothing.
            String key = instance.getInstanceId() + ' ' + RegisteredInstance.address(instance);
            Pod last = pods.get(key);
            if (KubernetesAdapter.podMetadata(instance).stream().anyMatch(each -> !each.isEmpty())) {
                kept.put(key, new Pod(instance, now));
            } else if (last != null && !ready) {
                kept.put(key, new Pod(last.instance(), now));
            } else if (last != null && doubtsRemoval(last, now)) {
                kept.put(key, last);
            }
            instances.add(kept.containsKey(key) ? kept.get(key).instance() : instance);
        }
        pods = kept;
        return instances;
    }

    /**
     * Whether to keep a pod's last metadata although none is listed now. The fetch may have failed, and losing a
     * {@code ring-id} by mistake would move every session.
     */
    private boolean doubtsRemoval(Pod pod, long now) {
        return RegisteredInstance.hasRingId(pod.instance())
                || now - pod.trustedAt() < service.settings().emptyGrace().toMillis();
    }
}
