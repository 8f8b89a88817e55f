package dev.gatewaylb.ring.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.RegistryStatus;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.TestGateway;
import java.util.List;
import java.util.Map;

/** What a gateway holds, for assertions. */
record Inside(TestGateway gateway) {

    Route route(String name) {
        return gateway.bean(RouteRegistry.class).routes().get(name);
    }

    Service service(String id) {
        return gateway.bean(RouteRegistry.class).services().get(id);
    }

    RegistryStatus status(String service) {
        return gateway.bean(Discovery.class).status(service(service));
    }

    long pins(String route) {
        return route(route).group().store().size();
    }

    Member.State state(String service, String instance) {
        long now = gateway.bean(RouteRegistry.class).clock().millis();
        return service(service).members().find(instance, now).state(now);
    }

    void awaitInFlight(String service, int requests) {
        await().untilAsserted(() -> {
            assertThat(service(service).members().inFlight()).isEqualTo(requests);
        });
    }

    /** The keys that a backend answered. */
    static List<String> on(String backend, Map<String, String> placed) {
        return placed.keySet().stream()
                .filter(key -> placed.get(key).equals(backend))
                .toList();
    }
}
