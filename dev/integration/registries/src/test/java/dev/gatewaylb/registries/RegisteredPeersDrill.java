package dev.gatewaylb.registries;

import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.FleetDrill;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;

/** Gateways that register themselves, and find each other in the registry. */
abstract class RegisteredPeersDrill extends FleetDrill {

    private static final List<String> REGISTERING = List.of(
            "spring.config.import=classpath:common.yml",
            "spring.main.web-application-type=reactive",
            "spring.autoconfigure.exclude=org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration",
            "spring.application.name=gateway",
            "spring.cloud.service-registry.auto-registration.enabled=true");

    Registry registry;

    List<String> properties(String... own) {
        return Stream.of(REGISTERING, registry.gatewayProperties(), List.of(own))
                .flatMap(List::stream)
                .toList();
    }

    /** How many gateways the registry lists as well, be they dead since. */
    abstract int listed() throws Exception;

    @Override
    protected void awaitListed(int gateways) {
        await().atMost(Duration.ofMinutes(1)).until(() -> listed() >= gateways);
    }

    @AfterEach
    void stopRegistry() throws Exception {
        if (registry != null) {
            registry.kill();
        }
    }

    static int count(String text, String part) {
        return text.split(part, -1).length - 1;
    }
}
