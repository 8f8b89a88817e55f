package dev.gatewaylb.ring.internal.discovery;

import com.netflix.appinfo.InstanceInfo;
import com.netflix.discovery.EurekaClient;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.cloud.netflix.eureka.EurekaServiceInstance;

/**
 * Eureka's client lists only instances that are up, so one that is out of service would lose its sessions instead of
 * draining. Turning that filter off would send other routes to dead instances, so the rest are read from its cache.
 */
final class EurekaAdapter implements RegistryAdapter {

    @Override
    public Status status(ServiceInstance instance) {
        return instance instanceof EurekaServiceInstance eureka
                ? Status.named(eureka.getInstanceInfo().getStatus())
                : Status.UP;
    }

    @Override
    public Corrector corrector(String service, LoadBalancerClientFactory clients) {
        EurekaClient client = clients.getInstance(service, EurekaClient.class);
        return listed -> client == null ? listed : withTheHidden(listed, service, client);
    }

    /** Adds the service's instances that the list lacks: those out of service, and any that came back just now. */
    private static List<ServiceInstance> withTheHidden(
            List<ServiceInstance> listed, String service, EurekaClient client) {
        Set<String> ids = listed.stream().map(ServiceInstance::getInstanceId).collect(Collectors.toSet());
        Stream<EurekaServiceInstance> hidden = Stream.ofNullable(client.getApplications())
                .flatMap(all -> all.getRegisteredApplications().stream())
                .flatMap(application -> application.getInstancesAsIsFromEureka().stream())
                .filter(info -> belongs(info, service))
                .map(EurekaServiceInstance::new)
                .filter(instance -> !ids.contains(instance.getInstanceId()));
        return Stream.concat(listed.stream(), hidden).toList();
    }

    private static boolean belongs(InstanceInfo info, String service) {
        String names = info.getVIPAddress();
        return names != null && Stream.of(names.split(",", -1)).anyMatch(service::equalsIgnoreCase);
    }
}
