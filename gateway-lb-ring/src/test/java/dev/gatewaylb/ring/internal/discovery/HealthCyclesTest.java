package dev.gatewaylb.ring.internal.discovery;

import static dev.gatewaylb.testing.TestRegistry.instance;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.testing.TestClock;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.LoadBalancerProperties;

class HealthCyclesTest {

    final ServiceInstance a = instance(1, "ring-id", "a");
    final ServiceInstance b = instance(2, "ring-id", "b");
    final TestClock clock = new TestClock();
    final LoadBalancerProperties.HealthCheck settings = new LoadBalancerProperties.HealthCheck();

    final Service service = new Service("s", ServiceSettings.DEFAULT, new RingClock(clock), () -> {});

    @BeforeEach
    void listTwoInstances() {

        service.update(
                List.of(RegisteredInstance.of(a, warning -> {}), RegisteredInstance.of(b, warning -> {})),
                clock.millis());
    }

    @Test
    void theFirstInstanceToAnswerDoesNotOpenTheService() {
        HealthCycles cycles = new HealthCycles(service, settings);
        cycles.accept(List.of(a));
        assertThat(cycles.firstVerdicts()).isNotDone();
        cycles.accept(List.of(a, b));
        assertThat(cycles.firstVerdicts()).isDone();
    }

    @Test
    void aCycleThatAnOutageCutsShortCondemnsNobody() {
        HealthCycles cycles = new HealthCycles(service, settings);
        cycles.accept(List.of(a));
        cycles.accept(List.of(a, b));
        clock.advance(settings.getInterval());
        cycles.accept(List.of(a));
        cycles.accept(List.of());
        clock.advance(settings.getInterval());
        cycles.accept(List.of(a));
        assertThat(cycles.healthy()).containsOnly("a", "b");
    }

    @Test
    void withLingerAnAbsenceCountsOnlyOnceTheRegistryHasSpokenAgain() {
        settings.setUpdateResultsList(false);
        HealthCycles cycles = new HealthCycles(service, settings);
        Member member = service.members().find("a", 0);
        cycles.accept(List.of(a, b));
        cycles.accept(List.of(b));
        assertThat(member.state(clock.millis())).isEqualTo(Member.State.ACTIVE);

        clock.advance(Duration.ofSeconds(5));
        service.update(service.members().listed().stream().map(Member::instance).toList(), clock.millis());
        cycles.listed();
        assertThat(member.state(clock.millis())).isEqualTo(Member.State.UNHEALTHY);
    }

    @Test
    void anEntryThatLacksItsRingIdStillNamesItsMember() {
        settings.setUpdateResultsList(false);
        HealthCycles cycles = new HealthCycles(service, settings);
        cycles.accept(List.of(instance(1)));
        assertThat(cycles.healthy()).contains("a").doesNotContain("b");
    }

    @Test
    void aWholeListIsAVerdictAtOnce() {
        settings.setUpdateResultsList(false);
        HealthCycles cycles = new HealthCycles(service, settings);
        cycles.accept(List.of(a, b));
        cycles.accept(List.of(b));
        assertThat(cycles.healthy()).containsOnly("b");
    }
}
