package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.util.List;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.cloud.client.ServiceInstance;

/** Three backends for all tests, reset before each. An instance's identity is its name, so placement is repeatable. */
final class Fleet implements BeforeEachCallback {

    static final String ROUTES = "spring.cloud.gateway.server.webmvc.routes:\n";
    static final List<String> USERS = Client.keys("user", 24);

    static final Backend A = new Backend("A");
    static final Backend B = new Backend("B");
    static final Backend C = new Backend("C");
    static final List<Backend> ALL = List.of(A, B, C);

    static ServiceInstance up(Backend backend) {
        return backend.instance("ring-id", backend.name());
    }

    /** The backend's place on the ring, at a port that refuses connections. */
    static ServiceInstance down(Backend backend) {
        return TestRegistry.instance(Programs.freePort(), "ring-id", backend.name());
    }

    static ServiceInstance[] all() {
        return ALL.stream().map(Fleet::up).toArray(ServiceInstance[]::new);
    }

    static int inFlight(TestGateway application, String service) {
        return application
                .bean(RouteRegistry.class)
                .services()
                .get(service)
                .members()
                .inFlight();
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        ALL.forEach(Backend::reset);
    }
}
