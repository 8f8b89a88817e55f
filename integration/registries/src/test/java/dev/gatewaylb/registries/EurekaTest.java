package dev.gatewaylb.registries;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class EurekaTest extends RegistryScenario<Eureka> {

    @Override
    Eureka startRegistry(Path directory) throws Exception {
        return new Eureka(directory);
    }

    /** The ring keeps Spring's cached list fresh, and must not put back what Eureka's client hides. */
    @Test
    void aRouteWithoutRingStillSendsNothingToAnInstanceOutOfService() throws Exception {
        register("own", "A", "B");
        awaitNewUsersOn("own", "A", "B");

        registry.setStatus(instance("own", "B"), Registry.Status.OUT_OF_SERVICE);
        awaitNewUsersOn("own", "A");
        awaitNewUsersOn("plain", "A");
    }
}
