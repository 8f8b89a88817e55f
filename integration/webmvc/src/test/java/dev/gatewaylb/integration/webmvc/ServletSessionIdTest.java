package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.SessionIdContract;

class ServletSessionIdTest extends SessionIdContract {

    ServletSessionIdTest() {
        super(Fleet.ROUTES);
    }
}
