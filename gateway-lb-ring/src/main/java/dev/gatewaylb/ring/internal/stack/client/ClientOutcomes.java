package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.request.Sent;
import java.util.Objects;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.CompletionContext;
import org.springframework.cloud.client.loadbalancer.LoadBalancerLifecycle;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.client.loadbalancer.ResponseData;
import org.springframework.http.HttpHeaders;

/** Tells the ring how each of a client's attempts went, so that it ejects and moves pins as a gateway does. */
public final class ClientOutcomes implements LoadBalancerLifecycle<Object, Object, ServiceInstance> {

    private final ClientRoutes routes;

    public ClientOutcomes(ClientRoutes routes) {
        this.routes = routes;
    }

    /** Spring asks at each request, and builds its reports only for those who say yes. */
    @Override
    @SuppressWarnings("rawtypes") // Spring's signature.
    public boolean supports(Class context, Class response, Class server) {
        return !routes.isEmpty();
    }

    @Override
    public void onStart(Request<Object> request) {}

    @Override
    public void onStartRequest(Request<Object> request, Response<ServiceInstance> response) {}

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Spring cannot wait here for a pin to move.
    public void onComplete(CompletionContext<Object, ServiceInstance, Object> completion) {
        Response<ServiceInstance> response = completion.getLoadBalancerResponse();
        if (response == null || !(response.getServer() instanceof ChosenInstance chosen)) {
            return;
        }
        if (completion.getThrowable() != null) {
            // Whether there is another attempt is up to Spring's retry.
            chosen.ring().failed(completion.getThrowable(), Sent.PERHAPS);
        } else if (completion.getClientResponse() instanceof ResponseData data && data.getHttpStatus() != null) {
            chosen.ring()
                    .responded(
                            data.getHttpStatus().value(),
                            Objects.requireNonNullElse(data.getHeaders(), HttpHeaders.EMPTY));
        }
    }
}
