package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.testing.CookieTravelContract;
import dev.gatewaylb.testing.TestGateway;

class CookieTravelTest extends CookieTravelContract {

    CookieTravelTest() {
        super(TestGateway.ROUTES);
    }
}
