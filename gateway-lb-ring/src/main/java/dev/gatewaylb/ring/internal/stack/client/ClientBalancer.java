package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.request.Admission;
import dev.gatewaylb.ring.internal.request.RingLoadBalancer;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.route.Route;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.client.loadbalancer.RetryableRequestContext;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import reactor.core.publisher.Mono;

/** Chooses for the application's own calls to one service. */
final class ClientBalancer implements ReactorServiceInstanceLoadBalancer {

    // What each gateway has set by the time it asks for an instance. As text, since neither need be present.
    private static final String REACTIVE_GATEWAY =
            "org.springframework.cloud.gateway.support.ServerWebExchangeUtils.gatewayRequestUrl";
    private static final String SERVLET_GATEWAY = "GatewayServerMvc.gatewayOriginalRequestUrl";

    private final Supplier<@Nullable Route> route;
    private final Discovery discovery;
    private final VersionBalancer keyless;
    private final ReactorServiceInstanceLoadBalancer other;

    ClientBalancer(
            Supplier<@Nullable Route> route,
            Discovery discovery,
            VersionBalancer keyless,
            ReactorServiceInstanceLoadBalancer other) {
        this.keyless = keyless;
        this.route = route;
        this.discovery = discovery;
        this.other = other;
    }

    @Override
    @SuppressWarnings("rawtypes") // Spring's signature.
    public Mono<Response<ServiceInstance>> choose(@Nullable Request request) {
        if (request == null
                || !(request.getContext() instanceof RequestDataContext context)
                || context.getClientRequest() == null
                || fromGateway(context.getClientRequest())) {
            return other.choose(request);
        }
        Route keyed = route.get();
        if (keyed == null) {
            return keyless.choose(request, context.getClientRequest());
        }
        // WebClient subscribes again to retry on the same instance.
        return admit(keyed, context).flatMap(ring -> attempt(ring, request)).cache();
    }

    private static boolean fromGateway(RequestData request) {
        Map<String, Object> attributes = request.getAttributes();
        return attributes != null
                && (attributes.containsKey(REACTIVE_GATEWAY) || attributes.containsKey(SERVLET_GATEWAY));
    }

    private static Mono<RingRequest> admit(Route route, RequestDataContext context) {
        if (context instanceof RetryableRequestContext retry
                && retry.getPreviousServiceInstance() instanceof ChosenInstance previous) {
            return Mono.just(previous.ring());
        }
        // As it is, a rejection would become the status of whatever request the application is serving.
        return Admission.admit(
                route,
                new ClientView(context.getClientRequest()),
                Mono::just,
                rejection -> Mono.error(new IllegalArgumentException(rejection.getReason())));
    }

    private Mono<Response<ServiceInstance>> attempt(RingRequest ring, Request<?> request) {
        ring.beginAttempt();
        return RingLoadBalancer.choose(ring, request, discovery).map(response -> {
            ServiceInstance instance = response.getServer();
            return instance == null ? response : new DefaultResponse(new ChosenInstance(instance, ring));
        });
    }
}
