package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.testing.Client.USER;

import dev.gatewaylb.testing.TestGateway;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClient;
import org.springframework.context.annotation.Bean;
import org.springframework.http.RequestEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.reactive.function.client.WebClient;

/** Each of Spring's load-balanced clients, in an application with no gateway. */
@SuppressWarnings("removal") // RestTemplate, which applications still use.
enum Caller {
    WEB_CLIENT,
    REST_CLIENT,
    REST_TEMPLATE,
    FEIGN;

    @FeignClient(name = "cart", primary = false)
    interface Feign {
        @GetMapping
        String get(URI uri, @RequestHeader Map<String, String> headers);
    }

    @EnableFeignClients(clients = Feign.class)
    static class Beans {
        @Bean
        @LoadBalanced
        WebClient.Builder webClient() {
            return WebClient.builder();
        }

        @Bean
        @LoadBalanced
        RestClient.Builder restClient() {
            return RestClient.builder();
        }

        @Bean
        @LoadBalanced
        RestTemplate restTemplate() {
            return new RestTemplate();
        }

        /** Built once, as each has its own connections. */
        @Bean
        Built built(WebClient.Builder web, RestClient.Builder rest) {
            return new Built(web.build(), rest.build());
        }
    }

    record Built(WebClient web, RestClient rest) {}

    static TestGateway.Builder application(String yaml) {
        return TestGateway.of(yaml)
                .sources(Beans.class)
                .properties(
                        "spring.cloud.gateway.server.webmvc.enabled=false",
                        "spring.autoconfigure.exclude=org.springframework.cloud.gateway.server.mvc.filter.FilterAutoConfiguration");
    }

    String get(TestGateway application, String url, Map<String, String> headers) {
        URI uri = URI.create(url);
        Built built = application.bean(Built.class);
        return switch (this) {
            case WEB_CLIENT ->
                built.web()
                        .get()
                        .uri(uri)
                        .headers(all -> headers.forEach(all::add))
                        .retrieve()
                        .bodyToMono(String.class)
                        .block();
            case REST_CLIENT ->
                built.rest()
                        .get()
                        .uri(uri)
                        .headers(all -> headers.forEach(all::add))
                        .retrieve()
                        .body(String.class);
            case REST_TEMPLATE ->
                application
                        .bean(RestTemplate.class)
                        .exchange(
                                RequestEntity.get(uri)
                                        .headers(all -> headers.forEach(all::add))
                                        .build(),
                                String.class)
                        .getBody();
            case FEIGN -> application.bean(Feign.class).get(uri, headers);
        };
    }

    Map<String, String> backendsOf(TestGateway application, String service, List<String> users) {
        Map<String, String> backends = new HashMap<>();
        users.forEach(user -> backends.put(user, get(application, "http://" + service, Map.of(USER, user))));
        return backends;
    }
}
