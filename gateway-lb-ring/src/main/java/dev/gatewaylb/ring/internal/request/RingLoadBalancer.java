package dev.gatewaylb.ring.internal.request;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import dev.gatewaylb.ring.internal.discovery.SupplierChain;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.EmptyResponse;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import reactor.core.publisher.Mono;

/** Chooses for the requests that carry a {@link RingRequest}, and leaves all others to the balancer that the service had. */
public final class RingLoadBalancer implements ReactorServiceInstanceLoadBalancer {

    private final String service;
    private final Supplier<Discovery> discovery;
    private final Supplier<ReactorServiceInstanceLoadBalancer> other;

    public RingLoadBalancer(
            String service, Supplier<Discovery> discovery, Supplier<ReactorServiceInstanceLoadBalancer> other) {
        this.service = service;
        this.discovery = discovery;
        this.other = other;
    }

    @Override
    @SuppressWarnings("rawtypes") // Spring's signature.
    public Mono<Response<ServiceInstance>> choose(@Nullable Request request) {
        if (request != null
                && request.getContext() instanceof RequestDataContext context
                && context.getClientRequest() != null
                && context.getClientRequest().getAttributes() != null
                && context.getClientRequest().getAttributes().get(RingRequest.ATTRIBUTE) instanceof RingRequest ring
                && ring.isChoosing(service)) {
            return choose(ring, request, discovery.get());
        }
        return other.get().choose(request);
    }

    /** Picks the instance of the request's attempt, among those that the application's suppliers allow. */
    public static Mono<Response<ServiceInstance>> choose(RingRequest ring, Request<?> request, Discovery discovery) {
        SupplierChain suppliers = discovery.suppliers(ring.route().service());
        if (suppliers == null || !suppliers.filters()) {
            return choose(ring, suppliers == null ? null : suppliers.eligible());
        }
        return suppliers
                .eligible(request)
                .flatMap(eligible -> choose(ring, eligible))
                .doOnNext(response -> {
                    if (response.hasServer()) {
                        suppliers.selected(requireNonNull(response.getServer()));
                    }
                });
    }

    private static Mono<Response<ServiceInstance>> choose(RingRequest ring, @Nullable Set<String> eligible) {
        CompletableFuture<Decision> decision = ring.choose(eligible);
        return decision.isDone()
                ? respond(ring, decision.join())
                : Mono.fromFuture(decision, true)
                        .publishOn(ring.view().scheduler())
                        .flatMap(made -> respond(ring, made));
    }

    private static Mono<Response<ServiceInstance>> respond(RingRequest ring, Decision decision) {
        Member member = decision.member();
        if (member == null) {
            return Mono.just(new EmptyResponse());
        }
        ServiceInstance instance = RegisteredInstance.sourceOf(member);
        Response<ServiceInstance> chosen = new DefaultResponse(instance);
        // An error here would reach Spring's lifecycles without an instance, which Micrometer's cannot take.
        return ring.view().isUpgrade()
                ? ring.view().accepts(instance).map(accepts -> accepts ? chosen : new EmptyResponse())
                : Mono.just(chosen);
    }
}
