package dev.gatewaylb.ring.internal.discovery;

import com.netflix.appinfo.InstanceInfo;
import com.netflix.discovery.DiscoveryClient;
import com.netflix.discovery.EurekaClient;
import com.netflix.discovery.shared.Applications;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.netflix.eureka.EurekaServiceInstance;
import org.springframework.cloud.util.ProxyUtils;

/** One service in the Eureka client's copy of the registry. The client answers from that copy, and never fails. */
final class EurekaCache implements RegistryAdapter.Corrector {

    /** Allowed for the fetch itself, when judging whether one is overdue. */
    private static final Duration FETCH_TIME = Duration.ofSeconds(5);

    private final Service service;
    private final EurekaClient bean;
    private long lastFetch;
    private long answeredAt;

    EurekaCache(Service service, EurekaClient bean) {
        this.service = service;
        this.bean = bean;
    }

    @Override
    public synchronized Answer correct(Answer answer) {
        List<ServiceInstance> listed = answer.instances();
        // A refresh puts a new client behind the bean.
        EurekaClient client = ProxyUtils.getTargetObject(bean);
        // The time is read before the copy, so that it is never the newer of the two.
        boolean fetched = hasFetched(client);
        long fetchedAt = fetched ? fetchedAt(client) : answeredAt;
        Applications copy = Objects.requireNonNullElseGet(client.getApplications(), Applications::new);
        List<ServiceInstance> all = withTheHidden(listed, copy);
        boolean fromElsewhere = !listed.isEmpty() && listed.stream().noneMatch(EurekaServiceInstance.class::isInstance);
        if (fromElsewhere || !client.getEurekaClientConfig().shouldFetchRegistry()) {
            return new Answer(all, answer.answeredAt(), answer.stale());
        }
        if (all.isEmpty() && !fetched) {
            throw new IllegalStateException("Eureka's client has had no answer from the server since it was made");
        }
        Duration interval = Duration.ofSeconds(client.getEurekaClientConfig().getRegistryFetchIntervalSeconds());
        long overdueAt = fetchedAt + interval.multipliedBy(2).plus(FETCH_TIME).toMillis();
        return new Answer(all, fetchedAt, service.now() > overdueAt);
    }

    /** Even an empty registry sends a hash code. */
    private static boolean hasFetched(EurekaClient client) {
        return !(client instanceof DiscoveryClient netflix)
                || netflix.getLastSuccessfulRegistryFetchTimePeriod() >= 0
                || netflix.getApplications().getAppsHashCode() != null;
    }

    /** When the client last fetched, by our clock. Only Netflix's own implementation tells that. */
    private long fetchedAt(EurekaClient client) {
        if (!(client instanceof DiscoveryClient netflix)) {
            return service.now();
        }
        // The fetch that the client makes as it starts has no time and no age of its own.
        DiscoveryClient.Stats stats = netflix.getStats();
        long fetch = Math.max(stats.lastSuccessfulRegistryFetchTimestampMs(), stats.initTimestampMs());
        if (fetch != lastFetch) {
            lastFetch = fetch;
            answeredAt = service.now() - Math.max(0, netflix.getLastSuccessfulRegistryFetchTimePeriod());
        }
        return answeredAt;
    }

    /**
     * The client lists only instances that are up, so one that is out of service would lose its sessions instead of
     * draining. Turning that filter off would send other routes to dead instances.
     */
    private List<ServiceInstance> withTheHidden(List<ServiceInstance> listed, Applications copy) {
        Set<String> ids = listed.stream().map(ServiceInstance::getInstanceId).collect(Collectors.toSet());
        Stream<EurekaServiceInstance> hidden = copy.getRegisteredApplications().stream()
                .flatMap(application -> application.getInstancesAsIsFromEureka().stream())
                .filter(this::belongs)
                .map(EurekaServiceInstance::new)
                .filter(instance -> !ids.contains(instance.getInstanceId()));
        return Stream.concat(listed.stream(), hidden).toList();
    }

    private boolean belongs(InstanceInfo info) {
        String names = info.getVIPAddress();
        return names != null && Stream.of(names.split(",", -1)).anyMatch(service.id()::equalsIgnoreCase);
    }
}
