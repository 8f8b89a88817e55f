package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.EmptyResponse;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import reactor.core.publisher.Mono;

/** Keeps a call to a service that has no {@code key} in its {@code Ring-Version}, and away from versions that need a match. */
final class VersionBalancer {

    /** Gives null while the library is turned off. */
    private final Supplier<@Nullable Split> split;

    private final @Nullable ServiceInstanceListSupplier instances;
    private final ReactorServiceInstanceLoadBalancer other;

    VersionBalancer(
            Supplier<@Nullable Split> split,
            @Nullable ServiceInstanceListSupplier instances,
            ReactorServiceInstanceLoadBalancer other) {
        this.split = split;
        this.instances = instances;
        this.other = other;
    }

    /** The application's own balancer chooses unless some instance is ruled out. */
    Mono<Response<ServiceInstance>> choose(Request<?> request, RequestData call) {
        Split current = split.get();
        String version = call.getHeaders() == null ? null : RingHeaders.version(call.getHeaders());
        if (current == null
                || instances == null
                || (version == null && current.match().isEmpty())) {
            return other.choose(request);
        }
        return instances.get(request).next().defaultIfEmpty(List.of()).flatMap(all -> {
            List<ServiceInstance> allowed = current.forCall(
                    version, all, each -> RegisteredInstance.metadata(each, current.by()), each -> true);
            if (allowed.size() == all.size()) {
                return other.choose(request);
            }
            // One counter for all versions would fall in step with calls that alternate.
            return Mono.just(
                    allowed.isEmpty()
                            ? new EmptyResponse()
                            : new DefaultResponse(
                                    allowed.get(ThreadLocalRandom.current().nextInt(allowed.size()))));
        });
    }
}
