package dev.gatewaylb.ring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.store.peers.PeerSharing;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.boot.web.context.WebServerInitializedEvent;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.StandardEnvironment;

/** What a gateway does when its registry lists others of its service. */
class AutoChoiceTest {

    private static final String YAML = "management.endpoints.web.exposure.include: ring\n" + TestGateway.ROUTES;
    private static final String DEFAULT = YAML + TestGateway.route("cart", "'Ring=header:X-User-Id'");
    private static final String SECRET =
            "gateway.ring.secrets=" + Base64.getEncoder().encodeToString(new byte[32]);

    /** Of its own, since other tests' gateways may be on the default ports too. */
    private final String service = "gateway-" + UUID.randomUUID();

    @AutoClose
    final SessionBackend other = new SessionBackend("other");

    private TestGateway.Builder gateway(String yaml) {
        return TestGateway.of(yaml).properties("spring.application.name=" + service);
    }

    private static String state(TestGateway gateway) {
        return gateway.get("/actuator/ring").body();
    }

    @Test
    void withNoWayToShareStartUpStopsAndNamesTheThreeWaysOut() {
        assertThatThrownBy(gateway(DEFAULT).service(service, other.instance())::start)
                .hasStackTraceContaining("also runs at 127.0.0.1:" + other.port())
                .hasStackTraceContaining("gateway.ring.secrets")
                .hasStackTraceContaining("spring.data.redis")
                .hasStackTraceContaining("sticky: memory");
    }

    @Test
    void memoryThatIsAskedForStarts() {
        try (TestGateway gateway = gateway(YAML + TestGateway.route("cart", TestGateway.ring("sticky: memory")))
                .service(service, other.instance())
                .start()) {
            assertThat(state(gateway))
                    .contains("\"sticky\":\"memory\",\"auto\":false")
                    .doesNotContain("pins-not-shared");
        }
    }

    @Test
    void aStaleEntryAndItsOwnStopNothingAndALaterGatewayIsAWarning() {
        TestRegistry listed = new TestRegistry();
        ServiceInstance stale = TestRegistry.instance(Programs.freePort());
        try (TestGateway gateway = gateway(DEFAULT)
                .withoutTestRegistry()
                .bean("registry", TestRegistry.class, listed)
                .bean("registration", ApplicationListener.class, event -> {
                    if (event instanceof WebServerInitializedEvent opened) {
                        listed.list(
                                service,
                                List.of(
                                        stale,
                                        TestRegistry.instance(
                                                opened.getWebServer().getPort())));
                    }
                })
                .start()) {
            assertThat(listed.reads(service)).isPositive();
            assertThat(state(gateway))
                    .contains("\"sticky\":\"memory\",\"auto\":true")
                    .doesNotContain("pins-not-shared");
            assertThat(gateway.bean(PeerSharing.class).inUse()).isFalse();

            listed.list(service, List.of(other.instance()));
            await().atMost(Duration.ofSeconds(30)).until(() -> state(gateway).contains("pins-not-shared"));
            listed.list(service, List.of(stale));
            await().atMost(Duration.ofSeconds(30)).until(() -> !state(gateway).contains("pins-not-shared"));
        }
    }

    @Test
    void withASecretThePortOpensOnceTheRegistryListsTheServiceAndEachGatewayTellsItsOwnByMetadata() {
        int[] ports = {Programs.freePort(), Programs.freePort()};
        try (TestGateway first = gateway(DEFAULT)
                .properties(SECRET, "gateway.ring.peers.port=" + ports[0])
                .start()) {
            assertThat(first.bean(PeerSharing.class).inUse()).isFalse();
            ServiceInstance entry = TestRegistry.instance(first.port(), "ring-peer-port", "" + ports[0]);
            first.registry().list(service, List.of(entry));
            await().atMost(Duration.ofSeconds(30)).until(first.bean(PeerSharing.class)::inUse);

            try (TestGateway second = gateway(DEFAULT)
                    .properties(SECRET, "gateway.ring.peers.port=" + ports[1])
                    .service(service, entry)
                    .start()) {
                await().atMost(Duration.ofSeconds(30))
                        .until(() -> state(second).contains("\"peers\":\"up\",\"gateways\":2"));
            }
        }
    }

    /** As one of the last release does. It has no table to wait for. */
    @Test
    void aGatewayThatServesAndHasNoPortForPeersIsAWarning() {
        try (TestGateway gateway = gateway(DEFAULT)
                .properties(SECRET, "gateway.ring.peers.port=" + Programs.freePort())
                .service(service, other.instance("ring-peer-port", "" + Programs.freePort()))
                .start()) {
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> state(gateway).contains("no contact with 127.0.0.1:" + other.port()));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            addresses=a:b         | gateway.ring.peers.addresses has 'a:b', but each must be HOST or HOST:PORT
            addresses=http://a:80 | each must be HOST or HOST:PORT
            port=70000            | gateway.ring.peers.port is '70000', but must be a whole number from 1 to 65535
            addresses=gateway-2   | gateway.ring.peers needs a secret in gateway.ring.secrets
            """)
    void aBadPropertyIsNamed(String property, String message) {
        StandardEnvironment environment = new StandardEnvironment();
        TestPropertyValues.of("gateway.ring.peers." + property).applyTo(environment);

        assertThatThrownBy(() -> new LiveSettings(environment)).hasMessageContaining(message);
    }
}
