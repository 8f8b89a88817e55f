package dev.gatewaylb.ring.spring;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestGateway;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.CompletionContext;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.LoadBalancerLifecycle;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClient;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import reactor.core.publisher.Mono;

/** An application's own balancer keeps the routes without {@code Ring}, wherever it is declared. */
class OwnBalancerTest {

    /** Chooses an instance that no registry lists. */
    static class Own implements ReactorServiceInstanceLoadBalancer {
        @Override
        public Mono<Response<ServiceInstance>> choose(Request request) {
            return Mono.just(new DefaultResponse(own.instance()));
        }
    }

    static final class Counting extends Own implements LoadBalancerLifecycle<Object, Object, ServiceInstance> {
        final AtomicInteger completed = new AtomicInteger();

        @Override
        public void onStart(Request<Object> request) {}

        @Override
        public void onStartRequest(Request<Object> request, Response<ServiceInstance> response) {}

        @Override
        public void onComplete(CompletionContext<Object, ServiceInstance, Object> context) {
            completed.incrementAndGet();
        }
    }

    static class Single {
        @Bean
        ReactorServiceInstanceLoadBalancer own() {
            return new Own();
        }
    }

    static class OneOfTwo {
        @Bean
        ReactorServiceInstanceLoadBalancer unused() {
            return request -> Mono.error(new AssertionError("This one is not primary"));
        }

        @Bean
        @Primary
        ReactorServiceInstanceLoadBalancer preferred() {
            return new Own();
        }
    }

    static class Decorated extends Single {
        @Bean
        @Primary
        ReactorServiceInstanceLoadBalancer decorator(ReactorServiceInstanceLoadBalancer inner) {
            return inner::choose;
        }
    }

    static class AlsoALifecycle {
        @Bean
        Counting counting() {
            return new Counting();
        }
    }

    @LoadBalancerClients({
        @LoadBalancerClient(name = "single", configuration = Single.class),
        @LoadBalancerClient(name = "primary", configuration = OneOfTwo.class),
        @LoadBalancerClient(name = "decorated", configuration = Decorated.class),
        @LoadBalancerClient(name = "lifecycle", configuration = AlsoALifecycle.class)
    })
    static class PerClient {}

    @LoadBalancerClients(defaultConfiguration = Single.class)
    static class ForEveryClient {}

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final Backend own = new Backend("own");

    @AutoClose
    static final TestGateway perClient = start(PerClient.class, "single", "primary", "decorated", "lifecycle");

    static TestGateway start(Class<?> configuration, String... services) {
        String plain = "  - { id: plain-%1$s, uri: 'lb://%1$s', predicates: ['Path=/plain/%1$s'] }\n";
        return TestGateway.of(ROUTES
                        + Stream.of(services)
                                .map(id -> route(id, "'Ring=header:X-User-Id'") + plain.formatted(id))
                                .collect(Collectors.joining()))
                .sources(configuration)
                .start();
    }

    /** Returns how many requests it sent. */
    static int eachBalancerKeepsItsRoute(TestGateway gateway, String service) {
        List<String> users = keys("u", 30);
        gateway.serve(service, a.instance(), b.instance());
        Map<String, String> placed = gateway.backendsOf("/" + service, users);
        assertThat(placed.values()).containsOnly("A", "B");
        assertThat(gateway.backendsOf("/" + service, users)).isEqualTo(placed);
        assertThat(gateway.backendOf("/plain/" + service, "u")).isEqualTo("own");
        return 2 * users.size() + 1;
    }

    @ParameterizedTest
    @ValueSource(strings = {"single", "primary", "decorated"})
    void oneForASingleServiceIsKept(String service) {
        eachBalancerKeepsItsRoute(perClient, service);
    }

    @Test
    void oneThatIsAlsoALifecycleHearsOfEveryRequestOnce() {
        int requests = eachBalancerKeepsItsRoute(perClient, "lifecycle");
        Counting counting = perClient.bean(LoadBalancerClientFactory.class).getInstance("lifecycle", Counting.class);
        await().untilAsserted(() -> assertThat(counting.completed).hasValue(requests));
    }

    @Test
    void oneInTheDefaultConfigurationIsKept() {
        try (TestGateway gateway = start(ForEveryClient.class, "cart")) {
            eachBalancerKeepsItsRoute(gateway, "cart");
        }
    }

    @Test
    void oneInTheApplicationsOwnContextIsKept() {
        try (TestGateway gateway = start(Single.class, "cart")) {
            eachBalancerKeepsItsRoute(gateway, "cart");
        }
    }
}
