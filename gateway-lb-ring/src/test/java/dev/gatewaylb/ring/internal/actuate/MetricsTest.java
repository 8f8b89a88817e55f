package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import dev.gatewaylb.testing.TestRegistry.Behaviour;
import io.micrometer.common.KeyValue;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/** Meters, traces and the log. */
class MetricsTest {

    static final String YAML = "management.endpoints.web.exposure.include: prometheus\n"
            + "gateway.ring: { refresh-interval: 1h, linger: 0s, services.huge.virtual-nodes: 1 }\n"
            + ROUTES
            + Stream.of("counted", "departs", "aging", "huge", "traced", "quiet")
                    .map(name -> route(name, ring()))
                    .collect(Collectors.joining())
            + route("small", ring("max-pins: 5"));

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    static final TestClock clock = new TestClock();
    static final Queue<Observation.Context> spans = new ConcurrentLinkedQueue<>();

    @AutoClose
    static final TestGateway gateway = TestGateway.of(YAML)
            .clock(clock)
            .bean("spans", Spans.class, new Spans())
            .start();

    /** Where a tracer's own handler stands: it tags the span when the observation stops. */
    static final class Spans implements ObservationHandler<Observation.Context> {
        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            spans.add(context);
        }
    }

    @Test
    void decisionsMovesAndPinsAreCounted() {
        gateway.serve("counted", a.instance("ring-id", "A"), b.instance("ring-id", "B"));
        Map<String, String> homes = gateway.backendsOf("/counted/", keys("secret-user", 30));
        int onB = Collections.frequency(homes.values(), "B");
        gateway.serve("counted", a.instance("ring-id", "A"));
        gateway.backendsOf("/counted/", homes.keySet());

        assertThat(value("decisions", "route", "counted", "reason", "new")).isEqualTo(30);
        assertThat(value("decisions", "route", "counted", "reason", "pinned")).isEqualTo(30 - onB);
        assertThat(value("moves", "route", "counted", "cause", "gone"))
                .isEqualTo(onB)
                .isPositive();
        assertThat(value("pins", "group", "counted")).isEqualTo(30);
        assertThat(gateway.get("/actuator/prometheus").body())
                .contains("gateway_ring_pins{group=\"counted\",service=\"counted\"} 30.0")
                .doesNotContain("secret-user");
    }

    @Test
    void reachingTheCeilingShows() {
        gateway.serve("small", a.instance());
        keys("user", 20).forEach(user -> gateway.backendOf("/small/", user));

        assertThat(value("pins", "group", "small")).isEqualTo(5);
        assertThat(value("pins.limit", "group", "small")).isEqualTo(5);
        assertThat(value("pins.dropped", "group", "small")).isEqualTo(15);
    }

    @Test
    void aDepartedInstancesMetersGo() {
        gateway.serve("departs", a.instance("ring-id", "A"), b.instance("ring-id", "B", "weight", "0"));
        await().until(() -> instancesWithMeters("departs").equals(List.of("A", "B")));
        assertThat(value("instances", "service", "departs", "state", "draining"))
                .isEqualTo(1);

        gateway.serve("departs", a.instance("ring-id", "A"));

        await().until(() -> instancesWithMeters("departs").equals(List.of("A")));
        assertThat(value("instances", "service", "departs", "state", "draining"))
                .isZero();
        assertThat(value("instances", "service", "departs", "state", "active")).isEqualTo(1);
        assertThat(value("rebuilds", "service", "departs")).isEqualTo(2);
    }

    @Test
    void metersOfSingleInstancesAreBounded() {
        gateway.serve(
                "huge",
                IntStream.rangeClosed(1, 1100).mapToObj(TestRegistry::instance).toArray(ServiceInstance[]::new));
        await().until(() -> instancesWithMeters("huge").size() == RingMetrics.MOST_INSTANCES);
        assertThat(value("instances", "service", "huge", "state", "active")).isEqualTo(1100);

        gateway.serve("huge", a.instance());
        await().until(() -> instancesWithMeters("huge").equals(List.of(a.address())));
    }

    @Test
    void aRoutesMetersComeAndGoWithIt() {
        gateway.refresh(YAML + route("brief", ring()));
        await().until(() -> !find("decisions", "route", "brief").isEmpty());

        gateway.refresh(YAML);

        await().until(() -> gateway.bean(MeterRegistry.class).getMeters().stream()
                .noneMatch(meter -> "brief".equals(meter.getId().getTag("service"))));
    }

    @Test
    void theRingAndTheRegistrysAnswerAge() {
        gateway.serve("aging", a.instance());
        clock.advance(Duration.ofSeconds(40));
        gateway.awaitRead("aging");
        gateway.registry().behave("aging", Behaviour.THROWS);
        gateway.awaitRead("aging");
        clock.advance(Duration.ofSeconds(20));

        assertThat(value("age", "service", "aging")).isEqualTo(60);
        assertThat(value("registry.age", "service", "aging")).isEqualTo(20);
        assertThat(value("registry.errors", "service", "aging")).isPositive();
    }

    @Test
    void theTraceCarriesTheInstanceAndTheReason() {
        gateway.serve("traced", a.instance("ring-id", "the-traced-one"));
        gateway.backendOf("/traced/", "u1");

        KeyValue instance = KeyValue.of("gateway.ring.instance", "the-traced-one");
        await().untilAsserted(() -> assertThat(spans)
                .filteredOn(span -> span.getHighCardinalityKeyValues().stream().anyMatch(instance::equals))
                .singleElement()
                .satisfies(span -> assertThat(span.getHighCardinalityKeyValues())
                        .contains(KeyValue.of("gateway.ring.reason", "new"))));
    }

    @Test
    void aChangeIsOneLogLineAndARequestIsNone() {
        gateway.serve("quiet", a.instance("ring-id", "A"));
        gateway.backendOf("/quiet/", "first");
        try (Output output = new Output()) {
            gateway.backendsOf("/quiet/", keys("user", 20));
            gateway.serve("quiet", a.instance("ring-id", "A"), b.instance("ring-id", "B"));
            gateway.serve("quiet", a.instance("ring-id", "A", "weight", "0"), b.instance("ring-id", "B"));

            assertThat(output.linesWith("quiet"))
                    .satisfiesExactly(
                            line -> assertThat(line).contains("joined: B"),
                            line -> assertThat(line).contains("Instance A of quiet is draining"));
        }
    }

    @Test
    void theEndpointAndItsPageAreNotServedUntilExposed() {
        assertThat(List.of("", "/ui", "/ui.js", "/routes/counted?key=k", "/services/counted"))
                .allMatch(path -> new Operator(gateway).get(path).statusCode() == 404);
    }

    private static List<String> instancesWithMeters(String service) {
        return find("instance.in.flight", "service", service).stream()
                .map(meter -> meter.getId().getTag("instance.id"))
                .sorted()
                .toList();
    }

    private static double value(String name, String... tags) {
        Collection<Meter> meters = await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .until(() -> find(name, tags), found -> found.size() == 1);
        return meters.iterator().next().measure().iterator().next().getValue();
    }

    private static Collection<Meter> find(String name, String... tags) {
        return gateway.bean(MeterRegistry.class)
                .find("gateway.ring." + name)
                .tags(tags)
                .meters();
    }
}
