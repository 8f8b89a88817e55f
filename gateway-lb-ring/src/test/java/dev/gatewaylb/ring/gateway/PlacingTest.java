package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.PlacingContract;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class PlacingTest extends PlacingContract {
    PlacingTest() {
        super(TestGateway.ROUTES);
    }

    @Test
    void aRefusedWebSocketIsTriedElsewhere() throws IOException {
        assertThatARefusedWebSocketIsTriedElsewhere();
    }
}
