package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.SupplierChain;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.loadbalancer.DefaultRequest;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.util.LinkedMultiValueMap;
import reactor.core.publisher.Mono;

/** Asks the application's instance suppliers whom they would allow for a request that has no headers. */
final class SupplierQuery {

    private static final Duration TIMEOUT = Duration.ofMillis(500);

    /**
     * What they said.
     *
     * @param eligible null for all
     * @param note what the operator should know of it, if anything
     */
    record Verdict(@Nullable Set<String> eligible, @Nullable String note) {}

    private final Discovery discovery;
    private final LoadBalancerClientFactory clients;

    SupplierQuery(Discovery discovery, LoadBalancerClientFactory clients) {
        this.discovery = discovery;
        this.clients = clients;
    }

    /** It may wait. */
    Verdict on(Service service) {
        SupplierChain chain = discovery.suppliers(service);
        if (chain == null || !chain.filters()) {
            return new Verdict(chain == null ? null : chain.eligible(), null);
        }
        return Mono.defer(() -> chain.eligible(bareRequest(service.id())))
                .map(eligible -> new Verdict(
                        eligible,
                        "The application's instance suppliers were asked as for a request without headers."
                                + " A real request's hint may change their answer."))
                .timeout(TIMEOUT)
                .onErrorComplete()
                .blockOptional()
                .orElseGet(() -> new Verdict(
                        chain.eligible(),
                        "The application's instance suppliers gave no answer without a real request, so their filters"
                                + " are left out."));
    }

    private DefaultRequest<RequestDataContext> bareRequest(String service) {
        Map<String, String> hints = clients.getProperties(service).getHint();
        String hint = hints.getOrDefault(service, hints.getOrDefault("default", "default"));
        RequestData request = new RequestData(
                HttpMethod.GET, URI.create("/"), new HttpHeaders(), new LinkedMultiValueMap<>(), new HashMap<>());
        return new DefaultRequest<>(new RequestDataContext(request, hint));
    }
}
