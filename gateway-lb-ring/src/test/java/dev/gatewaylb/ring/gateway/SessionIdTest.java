package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.SessionIdContract;
import dev.gatewaylb.testing.TestGateway;

class SessionIdTest extends SessionIdContract {

    SessionIdTest() {
        super(TestGateway.ROUTES);
    }
}
