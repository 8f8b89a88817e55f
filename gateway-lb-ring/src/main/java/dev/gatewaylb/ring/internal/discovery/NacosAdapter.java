package dev.gatewaylb.ring.internal.discovery;

import com.alibaba.cloud.nacos.NacosDiscoveryProperties;
import com.alibaba.cloud.nacos.NacosServiceInstance;
import com.alibaba.cloud.nacos.NacosServiceManager;
import com.alibaba.cloud.nacos.discovery.NacosServiceDiscovery;
import com.alibaba.nacos.api.naming.pojo.Instance;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.List;
import java.util.Map;
import org.springframework.beans.BeanUtils;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;

/** Nacos has a weight of its own. Its client leaves out an instance that weighs 0 or is offline. */
final class NacosAdapter implements RegistryAdapter {
    private static final String HIDDEN = "ring.hidden";

    @Override
    public Status status(ServiceInstance instance) {
        return Status.named(entry(instance, HIDDEN));
    }

    /** Nacos gives every instance a weight, so only a {@code weight} in the metadata is sure to be meant. */
    @Override
    public List<Map<String, String>> metadata(ServiceInstance instance) {
        String weight = entry(instance, "nacos.weight");
        return weight.isEmpty() ? List.of() : List.of(instance.getMetadata(), Map.of("weight", weight));
    }

    @Override
    public Corrector corrector(Service service, LoadBalancerClientFactory clients) {
        NacosServiceManager manager = clients.getInstance(service.id(), NacosServiceManager.class);
        NacosDiscoveryProperties properties = clients.getInstance(service.id(), NacosDiscoveryProperties.class);
        return manager == null || properties == null ? answer -> answer : new NacosCache(service, manager, properties);
    }

    /** The entry for an instance that the client leaves out. */
    static ServiceInstance hidden(Instance instance, String service) {
        Status status = instance.isHealthy() ? Status.OUT_OF_SERVICE : Status.DOWN;
        // The starter converts no instance that is offline or unhealthy.
        Instance copy = new Instance();
        BeanUtils.copyProperties(instance, copy);
        copy.setEnabled(true);
        copy.setHealthy(true);
        ServiceInstance entry = NacosServiceDiscovery.hostToServiceInstance(copy, service);
        entry.getMetadata().put(HIDDEN, status.name());
        return entry;
    }

    private static String entry(ServiceInstance instance, String name) {
        return instance instanceof NacosServiceInstance && instance.getMetadata() != null
                ? instance.getMetadata().getOrDefault(name, "")
                : "";
    }
}
