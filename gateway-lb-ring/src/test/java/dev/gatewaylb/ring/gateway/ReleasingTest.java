package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.ReleasingContract;
import dev.gatewaylb.testing.TestGateway;

class ReleasingTest extends ReleasingContract {

    ReleasingTest() {
        super(TestGateway.ROUTES);
    }
}
