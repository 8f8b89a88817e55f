package dev.gatewaylb.ring.internal.discovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestRegistry;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ListIntakeTest {

    final TestClock clock = new TestClock();
    final Service service = new Service("s", ServiceSettings.DEFAULT, new RingClock(clock), () -> {});
    final ListIntake intake = new ListIntake(service);

    void list(int instances, String... down) {
        intake.answered(
                IntStream.rangeClosed(1, instances)
                        .mapToObj(port -> RegisteredInstance.of(TestRegistry.instance(port), warning -> {}))
                        .toList(),
                List.of(down),
                clock.millis());
    }

    @Test
    void aListPastTheLimitIsRefusedOnceInTheLogAndTheLastRingStays() {
        list(1);
        try (Output log = new Output()) {
            list(16_385);
            list(16_385);

            assertThat(log.linesWith("is refused"))
                    .singleElement()
                    .asString()
                    .contains("16385 instances")
                    .containsPattern("16,?777,?216");
        }
        assertThat(intake.status().refusedLists()).isEqualTo(2);
        assertThat(service.members().listed()).hasSize(1);
    }

    @Test
    void aRegistryFailureStartsTheEmptyGraceAgain() {
        list(1);
        list(0);
        clock.advance(Duration.ofSeconds(9));
        intake.failed();
        clock.advance(Duration.ofSeconds(9));
        list(0);
        assertThat(service.members().listed()).hasSize(1);

        clock.advance(Duration.ofSeconds(10));
        list(0);
        assertThat(service.members().listed()).isEmpty();
    }

    /** Eureka says so between an undrain and the next heartbeat, and the instance must linger meanwhile. */
    @Test
    void anUnknownStatusIsNotUnhealthy() {
        assertThat(RegistryAdapter.Status.named("UNKNOWN")).isEqualTo(RegistryAdapter.Status.UNKNOWN);
        assertThat(RegistryAdapter.Status.named("STARTING")).isEqualTo(RegistryAdapter.Status.DOWN);
    }

    @Test
    void anInstanceThatTheRegistryCallsUnhealthyDoesNotLinger() {
        list(3);
        list(1, "127.0.0.1:3");

        assertThat(service.members().find("127.0.0.1:2", clock.millis())).isNotNull();
        assertThat(service.members().find("127.0.0.1:3", clock.millis())).isNull();
    }
}
