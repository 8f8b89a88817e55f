package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.route.BoundRoute;
import dev.gatewaylb.ring.internal.route.Call;
import dev.gatewaylb.ring.internal.route.RequestRejectedException;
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

/**
 * Chooses for the application's own calls to one service. They are not counted in flight: Spring reports no end for a
 * call that is cancelled, so a count would leak.
 */
final class ClientBalancer implements ReactorServiceInstanceLoadBalancer {

    // What each gateway has set by the time it asks for an instance. As text, since neither need be present.
    private static final String REACTIVE_GATEWAY =
            "org.springframework.cloud.gateway.support.ServerWebExchangeUtils.gatewayRequestUrl";
    private static final String SERVLET_GATEWAY = "GatewayServerMvc.gatewayOriginalRequestUrl";

    private final Supplier<@Nullable BoundRoute> route;
    private final ReactorServiceInstanceLoadBalancer other;

    ClientBalancer(Supplier<@Nullable BoundRoute> route, ReactorServiceInstanceLoadBalancer other) {
        this.route = route;
        this.other = other;
    }

    @Override
    @SuppressWarnings("rawtypes") // Spring's signature.
    public Mono<Response<ServiceInstance>> choose(@Nullable Request request) {
        BoundRoute keyed = route.get();
        if (keyed == null
                || request == null
                || !(request.getContext() instanceof RequestDataContext context)
                || context.getClientRequest() == null
                || fromGateway(context.getClientRequest())) {
            return other.choose(request);
        }
        // WebClient subscribes again to retry on the same instance.
        return call(keyed, context).flatMap(call -> attempt(call, request)).cache();
    }

    private static boolean fromGateway(RequestData request) {
        Map<String, Object> attributes = request.getAttributes();
        return attributes != null
                && (attributes.containsKey(REACTIVE_GATEWAY) || attributes.containsKey(SERVLET_GATEWAY));
    }

    private static Mono<Call> call(BoundRoute route, RequestDataContext context) {
        if (context instanceof RetryableRequestContext retry
                && retry.getPreviousServiceInstance() instanceof ChosenInstance previous) {
            return Mono.just(previous.call());
        }
        return route.begin(new ClientView(context.getClientRequest()))
                .doOnNext(Call::uncounted)
                // As it is, it would become the status of whatever request the application is serving.
                .onErrorMap(
                        RequestRejectedException.class, refusal -> new IllegalArgumentException(refusal.getReason()));
    }

    private static Mono<Response<ServiceInstance>> attempt(Call call, Request<?> request) {
        call.attempt();
        return call.choose(request).map(response -> {
            ServiceInstance instance = response.getServer();
            return instance == null ? response : new DefaultResponse(new ChosenInstance(instance, call));
        });
    }
}
