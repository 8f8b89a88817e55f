package dev.gatewaylb.ring.internal.route;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import reactor.core.publisher.Mono;

/** Chooses for the requests that carry a {@link Call}, and leaves all others to the balancer that the service had. */
public final class RingLoadBalancer implements ReactorServiceInstanceLoadBalancer {

    private final String service;
    private final Supplier<ReactorServiceInstanceLoadBalancer> other;

    public RingLoadBalancer(String service, Supplier<ReactorServiceInstanceLoadBalancer> other) {
        this.service = service;
        this.other = other;
    }

    @Override
    @SuppressWarnings("rawtypes") // Spring's signature.
    public Mono<Response<ServiceInstance>> choose(@Nullable Request request) {
        if (request != null
                && request.getContext() instanceof RequestDataContext context
                && context.getClientRequest() != null
                && context.getClientRequest().getAttributes() != null
                && context.getClientRequest().getAttributes().get(Call.ATTRIBUTE) instanceof Call call
                && call.expects(service)) {
            return call.choose(request);
        }
        return other.get().choose(request);
    }
}
