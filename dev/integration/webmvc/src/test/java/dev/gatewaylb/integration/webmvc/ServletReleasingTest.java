package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.ReleasingContract;

class ServletReleasingTest extends ReleasingContract {

    ServletReleasingTest() {
        super(Fleet.ROUTES);
    }
}
