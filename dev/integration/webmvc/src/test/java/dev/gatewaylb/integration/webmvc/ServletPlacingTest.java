package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.PlacingContract;

class ServletPlacingTest extends PlacingContract {
    ServletPlacingTest() {
        super(Fleet.ROUTES);
    }
}
