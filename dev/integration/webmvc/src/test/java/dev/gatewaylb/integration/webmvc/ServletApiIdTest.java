package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.ApiIdContract;

class ServletApiIdTest extends ApiIdContract {
    ServletApiIdTest() {
        super(Fleet.ROUTES);
    }
}
