package dev.gatewaylb.hops;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClient;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** A gateway and three Boot services, each in two versions. A request passes all three, and each adds its version. */
class HopsTest {

    /** All that a service needs beside the library and a tracer. */
    private static final String SERVICE =
            "management.tracing.baggage.remote-fields: Ring-Version\nspring.reactor.context-propagation: auto\n";

    private static final String GATEWAY = SERVICE + """
        spring.cloud.gateway.server.webmvc.routes:
          - { id: shop, uri: 'lb://shop', predicates: [ Path=/** ], filters: [ Ring=header:X-User-Id ] }
        gateway.ring.services.shop.split.shares: { %s }
        """;

    private static final List<String> CLIENTS = List.of("web", "rest", "feign");

    @FeignClient(name = "next", primary = false)
    interface Feign {
        @GetMapping
        String get(URI uri);
    }

    @EnableFeignClients(clients = Feign.class)
    static class Clients {

        @Bean
        @LoadBalanced
        WebClient.Builder webClient(ObservationRegistry observations) {
            return WebClient.builder().observationRegistry(observations);
        }

        @Bean
        @LoadBalanced
        RestClient.Builder restClient(ObservationRegistry observations) {
            return RestClient.builder().observationRegistry(observations);
        }
    }

    @RestController
    static class Hop {

        private final Map<String, Function<URI, String>> clients;
        private final String version;
        private final String next;

        Hop(WebClient.Builder webBuilder, RestClient.Builder restBuilder, Feign feign, Environment environment) {
            WebClient web = webBuilder.build();
            RestClient rest = restBuilder.build();
            this.clients = Map.of(
                    "web",
                            uri -> web.get()
                                    .uri(uri)
                                    .retrieve()
                                    .bodyToMono(String.class)
                                    .block(),
                    "rest", uri -> rest.get().uri(uri).retrieve().body(String.class),
                    "feign", feign::get);
            this.version = environment.getProperty("version");
            this.next = environment.getProperty("next");
        }

        @GetMapping("/{client}")
        String hop(@PathVariable("client") String client) {
            return version + ' ' + clients.get(client).apply(URI.create("http://" + next + '/' + client));
        }
    }

    private static TestGateway service(String version, String next, ServiceInstance... instances) {
        return TestGateway.of(SERVICE)
                .sources(Clients.class, Hop.class)
                .service(next, instances)
                .properties(
                        "version=" + version,
                        "next=" + next,
                        "spring.cloud.gateway.server.webmvc.enabled=false",
                        "spring.autoconfigure.exclude=org.springframework.cloud.gateway.server.mvc.filter.FilterAutoConfiguration")
                .start();
    }

    private static ServiceInstance[] versions(int first, int second) {
        return new ServiceInstance[] {
            TestRegistry.instance(first, "version", "v1"), TestRegistry.instance(second, "version", "v2")
        };
    }

    @Test
    void noCallCrossesWhileTheSharesChange() {
        try (Backend stock1 = new Backend("v1");
                Backend stock2 = new Backend("v2");
                TestGateway orders1 = service("v1", "stock", versions(stock1.port(), stock2.port()));
                TestGateway orders2 = service("v2", "stock", versions(stock1.port(), stock2.port()));
                TestGateway shop1 = service("v1", "orders", versions(orders1.port(), orders2.port()));
                TestGateway shop2 = service("v2", "orders", versions(orders1.port(), orders2.port()));
                TestGateway gateway = TestGateway.of(GATEWAY.formatted("v1: 90, v2: 10"))
                        .service("shop", versions(shop1.port(), shop2.port()))
                        .start()) {
            Map<String, String> paths = new HashMap<>();
            List<String> users = new ArrayList<>();
            for (String shares : List.of("v1: 90, v2: 10", "v1: 50, v2: 50", "v1: 0, v2: 100")) {
                gateway.refresh(GATEWAY.formatted(shares));
                users.addAll(Client.keys(shares, 15));
                for (String client : CLIENTS) {
                    // What a client says of its version changes nothing.
                    Client.inParallel(
                                    4,
                                    users,
                                    user -> Client.answer(gateway.get(
                                            "/" + client,
                                            Client.USER,
                                            user,
                                            "Ring-Version",
                                            "v2",
                                            "baggage",
                                            "Ring-Version=v2")))
                            .forEach((user, path) ->
                                    assertThat(path).as(client).isEqualTo(paths.computeIfAbsent(user, first -> path)));
                }
            }

            assertThat(paths.values()).containsOnly("v1 v1 v1", "v2 v2 v2");
        }
    }
}
