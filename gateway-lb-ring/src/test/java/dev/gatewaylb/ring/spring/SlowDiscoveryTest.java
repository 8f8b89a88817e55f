package dev.gatewaylb.ring.spring;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClient;
import org.springframework.context.annotation.Bean;

/** A registry that stops answering, and a load-balancer context that is slow to start. */
class SlowDiscoveryTest {

    static final CountDownLatch starting = new CountDownLatch(1);
    static final CountDownLatch mayStart = new CountDownLatch(1);
    static final CountDownLatch closed = new CountDownLatch(1);

    @LoadBalancerClient(name = "slow", configuration = Slow.class)
    static class Clients {}

    static class Slow {
        @Bean
        DisposableBean slowToStart() throws InterruptedException {
            starting.countDown();
            mayStart.await();
            return closed::countDown;
        }
    }

    @AutoClose
    static final Backend a = new Backend("A");

    final ConditionFactory soon = await().atMost(Duration.ofSeconds(60));

    @Test
    void aContextThatIsSlowToStartHoldsUpOnlyItsOwnService() throws Exception {
        String slow = ROUTES + route("slow", ring("sticky: none"));
        try (TestGateway gateway = TestGateway.of(slow)
                .sources(Clients.class)
                .service("slow", a.instance())
                .service("quick", a.instance())
                .service("plain", a.instance())
                .start()) {
            CompletableFuture<String> waiting;
            try {
                soon.until(() -> starting.getCount() == 0);
                waiting = CompletableFuture.supplyAsync(() -> gateway.backendOf("/slow", "u"));
                gateway.refresh(slow + route("quick", ring("sticky: none")) + route("plain"));

                soon.until(() -> gateway.backendOf("/quick", "u").equals("A"));
                assertThat(gateway.backendOf("/plain", "u")).isEqualTo("A");
                assertThat(waiting).isNotDone();
            } finally {
                mayStart.countDown();
            }
            assertThat(waiting.get()).isEqualTo("A");
        }
        assertThat(closed.getCount()).as("contexts left open").isZero();
    }

    @Test
    void aRegistryThatFailsOrHangsRaisesAWarningUntilItAnswers() {
        TestClock clock = new TestClock();
        List<String> services = List.of("failing", "hanging", "well");
        StringBuilder yaml = new StringBuilder("gateway.ring.refresh-interval: 200ms\n" + ROUTES);
        services.forEach(name -> yaml.append(route(name, ring("sticky: memory"))));
        try (TestGateway gateway = TestGateway.of(yaml.toString()).clock(clock).start()) {
            Warnings warnings = gateway.bean(Warnings.class);
            services.forEach(name -> gateway.serve(name, a.instance()));
            gateway.registry().behave("failing", Behaviour.THROWS);
            gateway.registry().behave("hanging", Behaviour.HANGS);
            Service hanging = gateway.bean(RouteRegistry.class).services().get("hanging");
            soon.until(() -> gateway.bean(Discovery.class).status(hanging).errors() > 0);
            assertThat(warnings.list()).as("before the silence has lasted").isEmpty();

            clock.advance(Duration.ofSeconds(11));
            soon.untilAsserted(() -> assertThat(warnings.list())
                    .allMatch(each -> each.code().equals("registry-silent"))
                    .allMatch(each ->
                            each.message().contains("in 11 s") && each.message().contains("Restore"))
                    .extracting(Warnings.Warning::service)
                    .containsExactly("failing", "hanging"));
            services.forEach(
                    name -> assertThat(gateway.backendOf('/' + name, "u")).isEqualTo("A"));

            gateway.registry().behave("failing", Behaviour.ANSWERS);
            soon.untilAsserted(() -> assertThat(warnings.list())
                    .extracting(Warnings.Warning::service)
                    .containsExactly("hanging"));

            gateway.refresh(ROUTES + route("well", ring("sticky: memory")));
            soon.until(() -> warnings.list().isEmpty());
        }
    }
}
