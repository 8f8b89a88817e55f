package dev.gatewaylb.ring.internal.discovery;

import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;

/**
 * The Eureka client's copy of the registry. The client lists only instances that are up, so one that is out of service
 * would lose its sessions instead of draining. Turning that filter off would send other routes to dead instances.
 */
final class EurekaCache {

    private static final Getter REGISTRY = new Getter("getApplications");
    private static final Getter APPLICATIONS = new Getter("getRegisteredApplications");
    private static final Getter UNFILTERED = new Getter("getInstancesAsIsFromEureka");
    private static final Getter SERVICE_NAMES = new Getter("getVIPAddress");

    private final String service;
    private final Object client;
    private final Constructor<?> toServiceInstance;

    private EurekaCache(String service, Object client, Constructor<?> toServiceInstance) {
        this.service = service;
        this.client = client;
        this.toServiceInstance = toServiceInstance;
    }

    /** Null if the application does not use Eureka. */
    static @Nullable EurekaCache find(String service, LoadBalancerClientFactory clients) {
        try {
            Constructor<?> constructor = Class.forName("org.springframework.cloud.netflix.eureka.EurekaServiceInstance")
                    .getConstructor(Class.forName("com.netflix.appinfo.InstanceInfo"));
            Object client = clients.getInstance(service, Class.forName("com.netflix.discovery.EurekaClient"));
            return client == null ? null : new EurekaCache(service, client, constructor);
        } catch (ReflectiveOperationException | NoClassDefFoundError absent) {
            return null;
        }
    }

    /** Adds the service's instances that the list lacks: those out of service, and any that came back just now. */
    List<ServiceInstance> complete(List<ServiceInstance> listed) {
        List<ServiceInstance> all = new ArrayList<>(listed);
        Set<String> ids = new HashSet<>();
        listed.forEach(instance -> ids.add(instance.getInstanceId()));
        for (Object application : APPLICATIONS.all(REGISTRY.of(client))) {
            for (Object info : UNFILTERED.all(application)) {
                if (belongs(info)
                        && BeanUtils.instantiateClass(toServiceInstance, info) instanceof ServiceInstance instance
                        && !ids.contains(instance.getInstanceId())) {
                    all.add(instance);
                }
            }
        }
        return all;
    }

    private boolean belongs(Object info) {
        return Stream.of(SERVICE_NAMES.text(info).split(",", -1)).anyMatch(service::equalsIgnoreCase);
    }
}
