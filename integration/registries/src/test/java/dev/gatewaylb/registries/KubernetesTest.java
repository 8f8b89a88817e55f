package dev.gatewaylb.registries;

import dev.gatewaylb.registries.Registry.Instance;
import dev.gatewaylb.testing.TestGateway;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

class KubernetesTest extends RegistryScenario<Kubernetes> {

    /** Endpoints may not be on loopback, so these are from the range for documentation. They get no traffic. */
    private static final Map<String, String> HOSTS = Map.of("A", "192.0.2.1", "B", "192.0.2.2", "C", "192.0.2.3");

    @Override
    Kubernetes startRegistry(Path directory) throws Exception {
        return new Kubernetes(directory);
    }

    @Override
    Instance instance(String service, String backend) {
        return new Instance(service, backend, HOSTS.get(backend), 8080);
    }

    @Override
    TestGateway.Builder gateway(String... services) {
        return super.gateway(services).bean("answerInsteadOfThePod", GlobalFilter.class, new AnswerInsteadOfThePod());
    }

    /** Answers with the name of the chosen instance, and ends the chain before anything connects to it. */
    private static final class AnswerInsteadOfThePod implements GlobalFilter, Ordered {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            URI chosen = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR);
            String name = HOSTS.keySet().stream()
                    .filter(backend -> chosen.getAuthority().equals(HOSTS.get(backend) + ":8080"))
                    .findFirst()
                    .orElseThrow();
            ServerHttpResponse response = exchange.getResponse();
            return response.writeWith(Mono.just(response.bufferFactory().wrap(name.getBytes(StandardCharsets.UTF_8))));
        }

        @Override
        public int getOrder() {
            return ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER + 1;
        }
    }
}
