package dev.gatewaylb.ring.spring;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cache.Cache;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClient;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.cache.LoadBalancerCacheManager;
import org.springframework.cloud.loadbalancer.core.CachingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DelegatingServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.DiscoveryClientServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

/** Spring's instance suppliers, and an application's own, narrow the ring without changing it. */
class SuppliersTest {

    static final List<String> USERS = keys("u", 40);
    static final Sinks.Many<List<ServiceInstance>> pushed =
            Sinks.many().replay().latest();
    static volatile int barredPort;

    @LoadBalancerClients({
        @LoadBalancerClient(name = "hinted", configuration = Hints.class),
        @LoadBalancerClient(name = "pushed", configuration = OwnSource.class),
        @LoadBalancerClient(name = "subclassed", configuration = OwnSubclass.class),
        @LoadBalancerClient(name = "barred", configuration = OwnFilterBelowTheCache.class)
    })
    static class Clients {}

    static class Hints {
        @Bean
        ServiceInstanceListSupplier supplier(ConfigurableApplicationContext context) {
            return ServiceInstanceListSupplier.builder()
                    .withDiscoveryClient()
                    .withCaching()
                    .withHints()
                    .build(context);
        }
    }

    static class OwnSource {
        @Bean
        ServiceInstanceListSupplier supplier() {
            return new ServiceInstanceListSupplier() {
                @Override
                public String getServiceId() {
                    return "pushed";
                }

                @Override
                public Flux<List<ServiceInstance>> get() {
                    return pushed.asFlux();
                }
            };
        }
    }

    static class OwnSubclass {
        @Bean
        ServiceInstanceListSupplier supplier(ReactiveDiscoveryClient client, Environment environment) {
            return new DiscoveryClientServiceInstanceListSupplier(client, environment) {
                @Override
                public Flux<List<ServiceInstance>> get() {
                    return super.get()
                            .map(list -> list.stream()
                                    .filter(each -> each.getPort() != a.port())
                                    .toList());
                }
            };
        }
    }

    static class OwnFilterBelowTheCache {
        @Bean
        ServiceInstanceListSupplier supplier(ConfigurableApplicationContext context) {
            return ServiceInstanceListSupplier.builder()
                    .withDiscoveryClient()
                    .with((ignored, all) -> new DelegatingServiceInstanceListSupplier(all) {
                        @Override
                        public Flux<List<ServiceInstance>> get() {
                            return all.get()
                                    .map(list -> list.stream()
                                            .filter(each -> each.getPort() != barredPort)
                                            .toList());
                        }
                    })
                    .withCaching()
                    .build(context);
        }
    }

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final Backend c = new Backend("C");

    @AutoClose
    static final TestGateway gateway = TestGateway.of("""
                    gateway.ring.refresh-interval: 1h
                    spring.cloud.loadbalancer:
                      zone: east
                      cache.ttl: 3s
                      clients:
                        zoned.configurations: zone-preference
                        weighted.configurations: weighted
                        subset: { configurations: subset, subset.size: 2, subset.instance-id: gateway-1 }
                    """
                    + ROUTES
                    + Stream.of("zoned", "weighted", "subset", "plain", "barred", "subclassed")
                            .map(name -> route(name, ring("sticky: none")))
                            .collect(Collectors.joining())
                    + route("hinted", ring("sticky: memory"))
                    + route("pushed", ring("sticky: memory")))
            .sources(Clients.class)
            .start();

    static Service service(String id) {
        return gateway.bean(RouteRegistry.class).services().get(id);
    }

    /** Where the users go on a service that has no suppliers but these instances. */
    static Map<String, String> ringOf(ServiceInstance... instances) {
        gateway.serve("plain", instances);
        return gateway.backendsOf("/plain", USERS);
    }

    static Map<String, String> hinted(String hint) {
        return Client.inParallel(
                4, USERS, user -> Client.answer(gateway.get("/hinted", USER, user, "X-SC-LB-Hint", hint)));
    }

    @Test
    void anInstanceOfAnotherZoneIsSkippedAsIfItWereGone() {
        gateway.serve("zoned", a.instance("zone", "east"), b.instance("zone", "west"), c.instance("zone", "east"));
        long rebuilds = gateway.bean(Discovery.class).status(service("zoned")).rebuilds();

        assertThat(gateway.backendsOf("/zoned", USERS)).isEqualTo(ringOf(a.instance(), c.instance()));
        assertThat(service("zoned").members().listed()).hasSize(3);

        gateway.serve("zoned", a.instance("zone", "west"), b.instance("zone", "east"), c.instance("zone", "east"));
        assertThat(gateway.backendsOf("/zoned", USERS)).isEqualTo(ringOf(b.instance(), c.instance()));
        assertThat(gateway.bean(Discovery.class).status(service("zoned")).rebuilds())
                .isEqualTo(rebuilds);

        gateway.serve("zoned", a.instance("zone", "west"));
        assertThat(gateway.backendsOf("/zoned", USERS).values()).containsOnly("A");
    }

    @Test
    void aHintDivertsOneRequestAndMovesNoPin() {
        gateway.serve("hinted", a.instance(), b.instance());
        Map<String, String> pinned = gateway.backendsOf("/hinted", USERS);
        gateway.serve("hinted", a.instance(), b.instance(), c.instance("hint", "canary"));
        long rebuilds = gateway.bean(Discovery.class).status(service("hinted")).rebuilds();

        assertThat(hinted("canary").values()).containsOnly("C");

        assertThat(hinted("unknown")).isEqualTo(pinned);
        assertThat(gateway.backendsOf("/hinted", USERS)).isEqualTo(pinned);
        assertThat(gateway.bean(Discovery.class).status(service("hinted")).rebuilds())
                .isEqualTo(rebuilds);
        assertThat(gateway.bean(RouteRegistry.class).routes().get("hinted").decisions(Reason.FILTERED))
                .isEqualTo(USERS.size());
    }

    /** The session's state is where its first request went. */
    @Test
    void aSessionThatBeginsWithAHintStaysThereWithoutIt() {
        gateway.serve("hinted", a.instance(), b.instance(), c.instance("hint", "canary"));
        List<String> newcomers = Client.keys("newcomer", 30);

        assertThat(newcomers)
                .allMatch(user -> Client.answer(gateway.get("/hinted", USER, user, "X-SC-LB-Hint", "canary"))
                        .equals("C"));

        assertThat(gateway.backendsOf("/hinted", newcomers).values()).containsOnly("C");
    }

    @Test
    void theWeightedSupplierCountsAWeightOnce() {
        ServiceInstance[] weighted = {a.instance("weight", "1"), b.instance("weight", "3")};
        gateway.serve("weighted", weighted);
        assertThat(gateway.backendsOf("/weighted", USERS)).isEqualTo(ringOf(weighted));
        assertThat(service("weighted").members().weights().values()).containsExactlyInAnyOrder(1.0, 3.0);

        gateway.serve("weighted", c.instance("weight", "2"));
        assertThat(gateway.backendsOf("/weighted", USERS).values()).containsOnly("C");
    }

    @Test
    void aSubsetFollowsTheMembers() {
        gateway.serve("subset", a.instance(), b.instance(), c.instance());
        assertThat(gateway.backendsOf("/subset", USERS).values().stream().distinct())
                .hasSize(2)
                .isSubsetOf("A", "B", "C");
        gateway.serve("subset", c.instance());
        assertThat(gateway.backendsOf("/subset", USERS).values()).containsOnly("C");
    }

    @Test
    void aCachedSubsetFollowsANewAddressAndIsRefilledWithNoRequest() {
        gateway.serve("subset", a.instance("ring-id", "one"));
        assertThat(gateway.backendOf("/subset", "u")).isEqualTo("A");

        gateway.serve("subset", b.instance("ring-id", "one"));

        Cache lists = gateway.bean(LoadBalancerCacheManager.class)
                .getCache(CachingServiceInstanceListSupplier.SERVICE_INSTANCE_CACHE_NAME);
        await().until(() -> lists.get("subset", List.class) != null
                && ((ServiceInstance) lists.get("subset", List.class).get(0)).getPort() == b.port());
    }

    @Test
    void theFiltersKeepTheirListThroughAnOutageLongerThanSpringsCache() {
        List<String> services = List.of("zoned", "weighted", "subset", "hinted");
        services.forEach(id ->
                gateway.serve(id, a.instance("zone", "east"), b.instance("zone", "east"), c.instance("zone", "west")));
        List<String> users = keys("outage", 12);
        Map<String, Map<String, String>> before =
                Client.inParallel(1, services, id -> gateway.backendsOf("/" + id, users));
        try {
            services.forEach(id -> gateway.registry().behave(id, Behaviour.THROWS));
            gateway.heartbeat();
            await().until(() ->
                    gateway.bean(Discovery.class).status(service("zoned")).errors() > 0);
            awaitSpringsCacheTtl();

            assertThat(Client.inParallel(1, services, id -> gateway.backendsOf("/" + id, users)))
                    .isEqualTo(before);
            assertThat(before.get("zoned").values()).isSubsetOf("A", "B");
        } finally {
            services.forEach(id -> gateway.registry().behave(id, Behaviour.ANSWERS));
        }
    }

    static void awaitSpringsCacheTtl() {
        var cache = gateway.bean(LoadBalancerCacheManager.class)
                .getCache(CachingServiceInstanceListSupplier.SERVICE_INSTANCE_CACHE_NAME);
        cache.put("marker", List.of());
        await().until(() -> cache.get("marker") == null);
    }

    @Test
    void anApplicationsOwnSourceDrivesTheRing() {
        pushed.tryEmitNext(List.of(a.instance())).orThrow();
        assertThat(gateway.backendsOf("/pushed", USERS).values()).containsOnly("A");

        pushed.tryEmitNext(List.of(a.instance(), b.instance())).orThrow();
        await().until(() -> service("pushed").members().listed().size() == 2);

        assertThat(gateway.backendsOf("/pushed", USERS).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/pushed", keys("new", 40)).values()).containsOnly("A", "B");
    }

    @Test
    void anApplicationsOwnFilterIsAskedAgainWhenSpringsCacheExpires() {
        barredPort = a.port();
        gateway.serve("barred", a.instance(), b.instance());
        assertThat(gateway.backendsOf("/barred", USERS).values()).containsOnly("B");

        barredPort = b.port();

        await().atMost(Duration.ofSeconds(20))
                .until(() -> gateway.backendOf("/barred", "u").equals("A"));
    }

    @Test
    void aSubclassOfSpringsSupplierIsAskedForItsList() {
        gateway.serve("subclassed", a.instance(), b.instance());

        assertThat(gateway.backendsOf("/subclassed", USERS).values()).containsOnly("B");
    }
}
