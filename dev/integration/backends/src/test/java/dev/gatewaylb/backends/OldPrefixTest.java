package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestGateway;
import org.junit.jupiter.api.Test;

/** This Spring line no longer reads the routes under {@code spring.cloud.gateway}. */
class OldPrefixTest {

    @Test
    void theLogSaysThatRingDoesNotApplyThere() {
        try (Output log = new Output()) {
            TestGateway.of(
                            "spring.cloud.gateway.routes: [ { id: old, uri: 'lb://shop', predicates: [ Path=/old ], filters: [ Ring=ip ] } ]")
                    .start()
                    .close();

            assertThat(log.linesWith("Ring under spring.cloud.gateway.routes does not apply"))
                    .singleElement()
                    .asString()
                    .contains("Move it to spring.cloud.gateway.server.webflux.routes");
        }
    }
}
