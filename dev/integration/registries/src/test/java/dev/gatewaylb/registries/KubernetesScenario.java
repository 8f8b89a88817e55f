package dev.gatewaylb.registries;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.registries.Registry.Instance;
import dev.gatewaylb.testing.TestGateway;
import io.kubernetes.client.openapi.ApiClient;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The scenario on a real API server, for either client. */
abstract class KubernetesScenario extends RegistryScenario<Kubernetes> {

    /** Endpoints may not be on loopback, so these are from the range for documentation. They get no traffic. */
    private static final Map<String, String> HOSTS =
            Map.of("A", "192.0.2.1", "B", "192.0.2.2", "C", "192.0.2.3", "D", "192.0.2.4");

    @Override
    boolean listsTheUnhealthy() {
        return false;
    }

    @Override
    Kubernetes startRegistry(Path directory) throws Exception {
        return new Kubernetes(directory);
    }

    @Override
    Instance instance(String service, String backend) {
        return new Instance(service, backend, HOSTS.get(backend), 8080);
    }

    /** Both clients are on the class path, and an application has only one. */
    private TestGateway.Builder gatewayWithout(String client, String... services) {
        String excluded = ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
                .filter(name -> name.startsWith("org.springframework.cloud.kubernetes." + client + '.'))
                .collect(Collectors.joining(",", "", ","));
        return super.gateway(services)
                .properties("test.also-excluded=" + excluded)
                // A lingering pod would be probed, and these addresses must get nothing.
                .properties("gateway.ring.ejection.probe=off")
                .bean("answerInsteadOfThePod", GlobalFilter.class, new AnswerInsteadOfThePod());
    }

    final TestGateway.Builder fabric8Gateway(String... services) {
        return gatewayWithout("client", services);
    }

    final TestGateway.Builder javaClientGateway(String... services) {
        return gatewayWithout("fabric8", services).bean("apiClient", ApiClient.class, registry.javaClient());
    }

    /** A pod with no annotations left looks like one that could not be fetched, but only for {@code empty-grace}. */
    @Test
    void removingAPodsLastAnnotationEndsItsDrain() throws Exception {
        registry.register(instance("spare", "A"), Map.of("ring-draining", "true"));
        eventually(
                () -> assertThat(service(gateway, "spare").members().listed()).hasSize(1));
        register("spare", "B");
        awaitNewUsersOn("spare", "B");

        register("spare", "A");
        awaitNewUsersOn("spare", "A", "B");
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
