package dev.gatewaylb.registries;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

class KubernetesFabric8Test extends KubernetesScenario {

    @Override
    TestGateway.Builder gateway(String... services) {
        return fabric8Gateway(services);
    }

    /** The Java client lists a pod whose annotations it cannot fetch as if it had none. Informers hide the outage. */
    @Test
    @Order(Order.DEFAULT + 1)
    void anOutageOfTheApiIsNoticedAndTakesNoRingId() throws Exception {
        registry.register(instance("named", "A"), Map.of("ring-id", "a"));
        registry.register(instance("named", "B"), Map.of("ring-id", "b"));
        List<String> users = Client.keys("user", 40);
        TestClock clock = new TestClock();
        try (TestGateway javaClient = javaClientGateway("named").clock(clock).start();
                TestGateway withoutPods = gateway("named")
                        .clock(clock)
                        .properties("test.fetch-pods=false")
                        .start()) {
            eventually(() ->
                    assertThat(javaClient.backendsOf("/named/", users).values()).containsOnly("A", "B"));
            eventually(() -> assertThat(withoutPods.backendsOf("/named/", users).values())
                    .containsOnly("A", "B"));
            Map<String, String> sessions = javaClient.backendsOf("/named/", users);
            Service service = service(javaClient, "named");
            long rebuilds = status(javaClient, "named").rebuilds();
            long before = clock.millis();
            List<TestGateway> both = List.of(javaClient, withoutPods);
            List<Long> errors =
                    both.stream().map(each -> status(each, "named").errors()).toList();

            registry.killApiServer();
            try {
                eventually(() -> assertThat(both)
                        .allMatch(each -> status(each, "named").errors() > errors.get(both.indexOf(each))));
                clock.advance(Duration.ofMinutes(3));
                eventually(() -> assertThat(List.of(javaClient, withoutPods))
                        .allMatch(each -> silent(each).contains("named")));
                assertThat(both).allMatch(each -> status(each, "named").lastAnswer() == before);
                assertThat(javaClient.backendsOf("/named/", users)).isEqualTo(sessions);
            } finally {
                registry.restartApiServer();
            }

            eventually(() -> assertThat(silent(javaClient)).isEmpty());
            assertThat(javaClient.backendsOf("/named/", users)).isEqualTo(sessions);
            assertThat(service.members().weights()).containsOnlyKeys("a", "b");
            assertThat(status(javaClient, "named").rebuilds()).isEqualTo(rebuilds);
        }
    }
}
