package dev.gatewaylb.ring.spring;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static dev.gatewaylb.testing.TestRegistry.instance;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.core.WireMockConfiguration;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestGateway;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.CompletionContext;
import org.springframework.cloud.client.loadbalancer.LoadBalancerLifecycle;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** What Spring does around a request: lifecycles, schemes and principals. */
class RequestFeaturesTest {

    static final String RING = "'Ring=header:X-User-Id'";
    static final List<String> USERS = keys("u", 30);

    static final class Journal implements LoadBalancerLifecycle<Object, Object, ServiceInstance> {
        final List<String> events = new CopyOnWriteArrayList<>();

        @Override
        public void onStart(Request<Object> request) {
            events.add("start");
        }

        @Override
        public void onStartRequest(Request<Object> request, Response<ServiceInstance> response) {
            events.add("send " + response.getServer().getInstanceId());
        }

        @Override
        public void onComplete(CompletionContext<Object, ServiceInstance, Object> context) {
            events.add(context.status().toString());
        }
    }

    /** As Spring Security's, the principal is not there at once. */
    static final WebFilter LOGIN = (exchange, chain) -> {
        Mono<Principal> principal = Mono.justOrEmpty(
                        exchange.getRequest().getHeaders().getFirst("X-Login"))
                .delayElement(Duration.ofMillis(1))
                .map(name -> () -> name);
        return chain.filter(exchange.mutate().principal(principal).build());
    };

    static final Journal journal = new Journal();

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final TestGateway gateway = TestGateway.of("""
                    spring.cloud.loadbalancer.stats.micrometer.enabled: true
                    spring.cloud.gateway.server.webflux.httpclient.ssl.use-insecure-trust-manager: true
                    """
                    + ROUTES
                    + route("watched", RING)
                    + route("secure", RING)
                    + route("login", "'Ring=principal,header:X-User-Id'")
                    + "  - { id: socket, uri: 'lb:ws://socket', predicates: ['Path=/socket'], filters: [%s] }\n"
                            .formatted(RING))
            .bean("journal", Journal.class, journal)
            .bean("login", WebFilter.class, LOGIN)
            .start();

    static ServiceInstance named(String id, String service, int port, boolean secure, String draining) {
        return new DefaultServiceInstance(id, service, "127.0.0.1", port, secure, Map.of("ring-draining", draining));
    }

    static long pins(TestGateway of, String route) {
        return of.bean(RouteRegistry.class).routes().get(route).group().store().size();
    }

    @Test
    void aLifecycleAndSpringsMetricsSeeEachAttemptOfAFailover() {
        gateway.serve(
                "watched",
                named("dead", "watched", Programs.freePort(), false, "false"),
                named("live", "watched", a.port(), false, "true"));
        journal.events.clear();

        assertThat(gateway.backendOf("/watched", "u")).isEqualTo("A");

        await().untilAsserted(() -> {
            assertThat(journal.events).endsWith("start", "send dead", "FAILED", "start", "send live", "SUCCESS");
            assertThat(timed("loadbalancer.requests.failed", "dead")).isEqualTo(1);
            assertThat(timed("loadbalancer.requests.success", "live")).isEqualTo(1);
            assertThat(gateway.bean(MeterRegistry.class)
                            .find("loadbalancer.requests.active")
                            .tag("serviceId", "watched")
                            .gauges())
                    .extracting(Gauge::value)
                    .containsExactly(0.0, 0.0);
        });
    }

    static long timed(String name, String instance) {
        return gateway
                .bean(MeterRegistry.class)
                .find(name)
                .tag("serviceInstance.instanceId", instance)
                .timers()
                .stream()
                .mapToLong(Timer::count)
                .sum();
    }

    @Test
    void aSecureInstanceIsCalledOverTlsAndFailsOver() {
        WireMockServer tls = new WireMockServer(WireMockConfiguration.options()
                .bindAddress("127.0.0.1")
                .httpDisabled(true)
                .dynamicHttpsPort());
        tls.start();
        try {
            tls.stubFor(any(anyUrl()).willReturn(ok("TLS")));
            gateway.serve(
                    "secure",
                    named("dead", "secure", Programs.freePort(), true, "false"),
                    named("tls", "secure", tls.httpsPort(), true, "true"));
            assertThat(gateway.backendOf("/secure", "u")).isEqualTo("TLS");

            gateway.serve("secure", named("tls", "secure", tls.httpsPort(), true, "true"), b.instance());
            assertThat(gateway.backendOf("/secure", "u")).isEqualTo("TLS");
            assertThat(gateway.backendOf("/secure", "newcomer")).isEqualTo("B");
        } finally {
            tls.stop();
        }
    }

    static DisposableServer greeter(String name) {
        return HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) -> response.sendWebsocket(
                        (in, out) -> out.sendString(Mono.just(name)).neverComplete()))
                .bindNow();
    }

    static String greeting(String user) {
        return HttpClient.newConnection()
                .headers(headers -> headers.set(USER, user))
                .websocket()
                .uri("ws://127.0.0.1:" + gateway.port() + "/socket")
                .handle((in, out) -> in.receive().asString())
                .blockFirst(Duration.ofSeconds(60));
    }

    @Test
    void aWebSocketUriObeysPinsAndFailsOver() {
        DisposableServer one = greeter("one");
        DisposableServer two = greeter("two");
        try {
            gateway.serve("socket", instance(one.port()));
            assertThat(greeting("u")).isEqualTo("one");
            gateway.serve("socket", instance(one.port(), "ring-draining", "true"), instance(two.port()));
            assertThat(greeting("u")).isEqualTo("one");
            assertThat(greeting("newcomer")).isEqualTo("two");

            one.disposeNow();
            assertThat(greeting("u")).isEqualTo("two");
        } finally {
            one.disposeNow();
            two.disposeNow();
        }
    }

    @Test
    void aPrincipalIsAKeyAndAnAnonymousRequestFallsBack() {
        gateway.serve("login", a.instance(), b.instance());
        Map<String, String> placed = Client.inParallel(
                4, USERS, user -> Client.answer(gateway.get("/login", "X-Login", user, USER, "everyone")));
        assertThat(placed.values()).containsOnly("A", "B");
        assertThat(gateway.backendsOf("/login", USERS)).isEqualTo(placed);
        assertThat(pins(gateway, "login")).isEqualTo(USERS.size());
    }
}
