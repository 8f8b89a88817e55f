package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.ApiIdContract;
import dev.gatewaylb.testing.TestGateway;
import org.junit.jupiter.api.Test;

class ApiIdTest extends ApiIdContract {
    ApiIdTest() {
        super(TestGateway.ROUTES);
    }

    @Test
    void aHeldBodySurvivesARetry() {
        assertThatARetrySendsTheWholeBody();
    }
}
