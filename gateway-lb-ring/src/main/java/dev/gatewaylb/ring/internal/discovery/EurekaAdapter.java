package dev.gatewaylb.ring.internal.discovery;

import com.netflix.discovery.EurekaClient;
import dev.gatewaylb.ring.internal.cluster.Service;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.cloud.netflix.eureka.EurekaServiceInstance;

/** Eureka lists an instance with its status, from a cache in the client. */
final class EurekaAdapter implements RegistryAdapter {

    @Override
    public Status status(ServiceInstance instance) {
        return instance instanceof EurekaServiceInstance eureka
                ? Status.named(eureka.getInstanceInfo().getStatus())
                : Status.UP;
    }

    @Override
    public Corrector corrector(Service service, LoadBalancerClientFactory clients) {
        EurekaClient client = clients.getInstance(service.id(), EurekaClient.class);
        return client == null ? answer -> answer : new EurekaCache(service, client);
    }
}
