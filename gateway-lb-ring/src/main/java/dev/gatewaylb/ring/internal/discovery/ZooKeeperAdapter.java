package dev.gatewaylb.ring.internal.discovery;

import java.util.Map;
import java.util.Set;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.zookeeper.discovery.ZookeeperDiscoveryClient;
import org.springframework.cloud.zookeeper.discovery.ZookeeperServiceInstance;
import org.springframework.cloud.zookeeper.discovery.ZookeeperServiceInstanceListSupplier;
import org.springframework.cloud.zookeeper.discovery.reactive.ZookeeperReactiveDiscoveryClient;
import org.springframework.cloud.zookeeper.support.StatusConstants;

/** ZooKeeper has no status of its own. Spring Cloud keeps one in the metadata. */
final class ZooKeeperAdapter implements RegistryAdapter {

    @Override
    public Status status(ServiceInstance instance) {
        return instance instanceof ZookeeperServiceInstance && instance.getMetadata() != null
                ? Status.named(instance.getMetadata().get(StatusConstants.INSTANCE_STATUS_KEY))
                : Status.UP;
    }

    @Override
    public Map<Class<?>, Class<?>> blockingTwins() {
        return Map.of(ZookeeperReactiveDiscoveryClient.class, ZookeeperDiscoveryClient.class);
    }

    @Override
    public Set<Class<?>> stockSuppliers() {
        return Set.of(ZookeeperServiceInstanceListSupplier.class);
    }
}
