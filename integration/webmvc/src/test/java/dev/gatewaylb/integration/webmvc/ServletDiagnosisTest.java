package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.DiagnosisContract;

class ServletDiagnosisTest extends DiagnosisContract {

    ServletDiagnosisTest() {
        super(Fleet.ROUTES);
    }
}
