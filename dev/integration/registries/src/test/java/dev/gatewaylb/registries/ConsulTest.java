package dev.gatewaylb.registries;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ConsulTest extends RegistryScenario<Consul> {

    @Override
    Consul startRegistry(Path directory) throws Exception {
        return new Consul(directory);
    }

    @Test
    void aWarningIsNoFailure() throws Exception {
        register("own", "A");
        registry.setCheck(instance("own", "A"), "warn");
        register("own", "B");
        awaitNewUsersOn("own", "A", "B");
    }

    /** Instances that all drain still serve, which instances that are all down would not. */
    @Test
    void maintenanceOfTheNodeIsNoFailure() throws Exception {
        registry.setNodeMaintenance(true);
        try {
            register("spare", "A");
            awaitNewUsersOn("spare", "A");
        } finally {
            registry.setNodeMaintenance(false);
        }
    }
}
