package dev.gatewaylb.ring.spring;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.serviceUnavailable;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClient;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.core.DelegatingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.HealthCheckServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplierBuilder;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Spring's health-check supplier, whose list starts from nothing in each cycle and grows as instances answer. */
class HealthCheckTest {

    static final List<String> USERS = keys("u", 30);
    static final Duration INTERVAL = Duration.ofMinutes(10);

    /** The real supplier, with cycles that begin when the test says, and in which only some instances answer. */
    static final class Cycles {
        static final Map<String, Cycles> BY_SERVICE = new ConcurrentHashMap<>();

        final Sinks.Many<Boolean> begin = Sinks.many().multicast().directBestEffort();
        volatile List<Integer> answering = List.of();

        static Cycles of(String service) {
            return BY_SERVICE.computeIfAbsent(service, id -> new Cycles());
        }

        static ServiceInstanceListSupplierBuilder checked() {
            return ServiceInstanceListSupplier.builder()
                    .withDiscoveryClient()
                    .with((context, registry) -> of(registry.getServiceId())
                            .supplier(registry, context.getBean(LoadBalancerClientFactory.class)));
        }

        ServiceInstanceListSupplier supplier(ServiceInstanceListSupplier registry, LoadBalancerClientFactory clients) {
            ServiceInstanceListSupplier refetching = new DelegatingServiceInstanceListSupplier(registry) {
                @Override
                public Flux<List<ServiceInstance>> get() {
                    return begin.asFlux().switchMap(now -> registry.get());
                }
            };
            return new HealthCheckServiceInstanceListSupplier(
                    refetching,
                    clients,
                    (instance, path) -> answering.contains(instance.getPort()) ? Mono.just(true) : Mono.never());
        }

        void next(Backend... answers) {
            clock.advance(INTERVAL);
            restart(answers);
        }

        /** What a refetch does to a cycle that has just begun. */
        void restart(Backend... answers) {
            await().atMost(Duration.ofSeconds(60)).until(() -> begin.currentSubscriberCount() > 0);
            answering = Stream.of(answers).map(Backend::port).toList();
            begin.tryEmitNext(true).orThrow();
        }
    }

    @LoadBalancerClients({
        @LoadBalancerClient(name = "partial", configuration = Checked.class),
        @LoadBalancerClient(name = "failing", configuration = Checked.class),
        @LoadBalancerClient(name = "stopped", configuration = Checked.class),
        @LoadBalancerClient(name = "resumed", configuration = Resumable.class),
        @LoadBalancerClient(name = "unchecked", configuration = Checked.class),
        @LoadBalancerClient(name = "zoned", configuration = CheckedThenZoned.class),
        @LoadBalancerClient(name = "hinted", configuration = CheckedThenHinted.class)
    })
    static class Clients {}

    static class Checked {
        @Bean
        ServiceInstanceListSupplier supplier(ConfigurableApplicationContext context) {
            return Cycles.checked().build(context);
        }
    }

    /** Unlike Spring's own, its checks go on for a new subscriber after an error. */
    static class Resumable {
        static volatile Sinks.Many<List<ServiceInstance>> verdicts =
                Sinks.many().replay().latest();

        @Bean
        ServiceInstanceListSupplier supplier(
                ConfigurableApplicationContext context, LoadBalancerClientFactory clients) {
            ServiceInstanceListSupplier registry =
                    ServiceInstanceListSupplier.builder().withDiscoveryClient().build(context);
            return new HealthCheckServiceInstanceListSupplier(registry, clients, (instance, path) -> Mono.never()) {
                @Override
                public Flux<List<ServiceInstance>> get() {
                    return verdicts.asFlux();
                }
            };
        }
    }

    static class CheckedThenZoned {
        @Bean
        ServiceInstanceListSupplier supplier(ConfigurableApplicationContext context) {
            return Cycles.checked().withZonePreference("east").build(context);
        }
    }

    static class CheckedThenHinted {
        @Bean
        ServiceInstanceListSupplier supplier(ConfigurableApplicationContext context) {
            return Cycles.checked().withHints().build(context);
        }
    }

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final Backend c = new Backend("C");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = TestGateway.of("""
                    gateway.ring: { refresh-interval: 1h, defaults.ttl: 1d }
                    spring.cloud.loadbalancer:
                      health-check.interval: 10m
                      clients.stock:
                        configurations: health-check
                        health-check: { interval: 10m, refetch-instances: true, refetch-instances-interval: 500ms }
                    """
                    + ROUTES
                    + Stream.of("zoned", "hinted", "unchecked")
                            .map(name -> route(name, ring("sticky: none")))
                            .collect(Collectors.joining())
                    + Stream.of("partial", "failing", "stock", "stopped", "resumed")
                            .map(name -> route(name, ring("sticky: memory")))
                            .collect(Collectors.joining()))
            .sources(Clients.class)
            .clock(clock)
            .start();

    static Cycles healthy(String service, ServiceInstance... instances) {
        gateway.serve(service, instances);
        Cycles cycles = Cycles.of(service);
        cycles.next(a, b, c);
        return cycles;
    }

    static Map<String, String> hinted(String hint) {
        return Client.inParallel(
                4, USERS, user -> Client.answer(gateway.get("/hinted", USER, user, "X-SC-LB-Hint", hint)));
    }

    @Test
    void aPartialListMovesNoPinAndNoKey() {
        Cycles cycles = healthy("partial", a.instance(), b.instance(), c.instance());
        Map<String, String> placed = gateway.backendsOf("/partial", USERS);
        long rebuilds = gateway.bean(Discovery.class)
                .status(gateway.bean(RouteRegistry.class).services().get("partial"))
                .rebuilds();

        cycles.next(a);
        assertThat(gateway.backendsOf("/partial", USERS)).isEqualTo(placed);
        assertThat(gateway.backendsOf("/partial", keys("new", 60)).values()).containsOnly("A", "B", "C");

        cycles.restart(b);
        assertThat(gateway.backendsOf("/partial", USERS))
                .as("after a cycle that was cut short")
                .isEqualTo(placed);
        assertThat(gateway.bean(Discovery.class)
                        .status(gateway.bean(RouteRegistry.class).services().get("partial"))
                        .rebuilds())
                .isEqualTo(rebuilds);
    }

    @Test
    void anInstanceThatFailsAWholeCycleLosesItsSessionsForGood() {
        Cycles cycles = healthy("failing", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/failing", USERS).values()).containsOnly("A", "B");

        cycles.next(a);
        cycles.next(a);
        await().untilAsserted(() ->
                assertThat(gateway.backendsOf("/failing", USERS).values()).containsOnly("A"));

        cycles.next(a, b);
        assertThat(gateway.backendsOf("/failing", USERS).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/failing", keys("new", 30)).values()).containsOnly("A", "B");
    }

    @Test
    void checksThatHaveStoppedBarNobodyAndMoveNoPin() {
        Cycles cycles = healthy("stopped", a.instance());
        assertThat(gateway.backendsOf("/stopped", USERS).values()).containsOnly("A");

        cycles.begin.tryEmitError(new IllegalStateException("The checks broke")).orThrow();
        gateway.serve("stopped", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/stopped", keys("new", 30)).values()).containsOnly("A", "B");
        assertThat(gateway.backendsOf("/stopped", USERS).values()).containsOnly("A");
    }

    @Test
    void checksThatResumeAfterAnErrorAreFollowedAgain() {
        gateway.serve("resumed", a.instance(), b.instance());
        Sinks.Many<List<ServiceInstance>> broken = Resumable.verdicts;
        Resumable.verdicts = Sinks.many().replay().latest();
        broken.tryEmitError(new IllegalStateException("The checks broke")).orThrow();

        await().atMost(Duration.ofSeconds(60)).until(() -> Resumable.verdicts.currentSubscriberCount() > 0);
        Resumable.verdicts.tryEmitNext(List.of(b.instance())).orThrow();
        assertThat(gateway.backendsOf("/resumed", USERS).values()).containsOnly("B");
    }

    @Test
    void beforeTheFirstVerdictEveryInstanceServes() {
        gateway.serve("unchecked", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/unchecked", USERS).values()).containsOnly("A", "B");
    }

    @Test
    void aPartialListSendsNobodyToAnotherZone() {
        Cycles cycles =
                healthy("zoned", a.instance("zone", "east"), b.instance("zone", "east"), c.instance("zone", "west"));
        Map<String, String> placed = gateway.backendsOf("/zoned", USERS);
        assertThat(placed.values()).containsOnly("A", "B");

        cycles.next(c);
        assertThat(gateway.backendsOf("/zoned", USERS)).isEqualTo(placed);

        cycles.next(c);
        assertThat(gateway.backendsOf("/zoned", USERS).values())
                .as("once the whole zone has failed")
                .containsOnly("C");
    }

    @Test
    void eachHintKeepsItsInstancesInAPartialListAndInAnOutage() {
        Cycles cycles = healthy(
                "hinted", a.instance("hint", "stable"), b.instance("hint", "stable"), c.instance("hint", "canary"));
        assertThat(hinted("canary").values()).containsOnly("C");
        Map<String, String> stable = hinted("stable");
        assertThat(stable.values()).containsOnly("A", "B");

        cycles.next(a);
        assertThat(hinted("canary").values()).containsOnly("C");
        assertThat(hinted("stable")).isEqualTo(stable);

        gateway.registry().behave("hinted", Behaviour.THROWS);
        cycles.next(a, b, c);
        assertThat(hinted("canary").values()).containsOnly("C");
        assertThat(hinted("stable")).isEqualTo(stable);
    }

    @Test
    void theStockSupplierSkipsTheSickAdmitsAJoinerAndOutlastsAnOutage() {
        c.wireMock().stubFor(get("/actuator/health").willReturn(serviceUnavailable()));
        gateway.serve("stock", a.instance(), c.instance());
        await().until(() -> gateway.backendsOf("/stock", keys("at-" + System.nanoTime(), 20)).values().stream()
                .allMatch("A"::equals));
        gateway.serve("stock", a.instance(), b.instance(), c.instance());
        await().until(() ->
                gateway.backendsOf("/stock", keys("at-" + System.nanoTime(), 8)).containsValue("B"));
        Map<String, String> placed = gateway.backendsOf("/stock", USERS);
        assertThat(placed.values()).containsOnly("A", "B");

        gateway.registry().behave("stock", Behaviour.THROWS);
        ServiceInstanceListSupplier springs =
                gateway.bean(LoadBalancerClientFactory.class).getInstance("stock", ServiceInstanceListSupplier.class);
        await().until(() -> springs.get().blockFirst().isEmpty());

        assertThat(gateway.backendsOf("/stock", USERS)).isEqualTo(placed);
        gateway.registry().list("stock", List.of());
        gateway.registry().behave("stock", Behaviour.ANSWERS);
    }
}
