package dev.gatewaylb.registries;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.registries.Nacos.AdminApi;
import dev.gatewaylb.registries.Registry.Status;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

class NacosTest extends RegistryScenario<Nacos> {

    private static final List<String> USERS = Client.keys("user", 40);

    @Override
    Nacos startRegistry(Path directory) throws Exception {
        return new Nacos(directory);
    }

    @AfterEach
    void restoreTheAdminApi() {
        registry.setAdminApi(AdminApi.V3);
    }

    @Test
    void itsOwnWeightSetsTheShareUnlessTheMetadataHaveOne() {
        registry.register(instance("spare", "A"), Map.of());
        registry.register(instance("spare", "B"), Map.of("weight", "0.5"));
        registry.setWeight(instance("spare", "B"), 100);
        registry.setWeight(instance("spare", "A"), 2);

        eventually(
                () -> assertThat(service(gateway, "spare").members().weights().values())
                        .containsExactlyInAnyOrder(2.0, 0.5));
        assertThat(Collections.frequency(
                        gateway.backendsOf("/spare/", Client.keys("user", 200)).values(), "A"))
                .isBetween(135, 180);
    }

    /** The ring keeps Spring's cached list fresh, and must not put back what Nacos hides. */
    @Test
    void aWeightOfZeroAndOfflineDrainUntilTheInstanceDeregisters() throws Exception {
        register("own", "A", "B", "C");
        Map<String, String> sessions = awaitNewUsersOn("own", "A", "B", "C");

        registry.setWeight(instance("own", "B"), 0);
        registry.setStatus(instance("own", "C"), Status.OUT_OF_SERVICE);
        awaitNewUsersOn("own", "A");
        assertStay("own", sessions);
        awaitNewUsersOn("plain", "A");

        registry.setWeight(instance("own", "B"), 1);
        awaitNewUsersOn("own", "A", "B");
        assertStay("own", sessions);

        registry.deregister(instance("own", "C"));
        eventually(
                () -> assertThat(gateway.backendsOf("/own/", sessions.keySet()).values())
                        .containsOnly("A", "B"));
    }

    /** This gateway never polls, so only Nacos's events can tell it of a change. */
    @Test
    void aGatewayWithNoLoginFollowsEventsDrainsAtZeroAndSaysThatItCannotSeeOffline() throws Exception {
        register("pushed", "A", "B", "C");
        try (Output log = new Output();
                TestGateway anonymous = gatewayFor("pushed")
                        .properties("test.nacos-user=", "test.poll=1h")
                        .start()) {
            Service service = service(anonymous, "pushed");
            Map<String, String> sessions = awaitSessions(anonymous, "pushed", "A", "B", "C");
            eventually(() -> assertThat(log.text()).contains("admin API does not list service pushed (error 403)"));
            int refusals = registry.refusals();

            registry.setWeight(instance("pushed", "B"), 0);
            eventually(() -> assertThat(service.members().listed()).anyMatch(Member::draining));
            assertThat(anonymous.backendsOf("/pushed/", USERS)).isEqualTo(sessions);
            assertThat(registry.refusals()).isEqualTo(refusals);

            // While the admin API may yet say that C is offline, C keeps its sessions.
            registry.setAdminApi(AdminApi.SILENT);
            registry.setStatus(instance("pushed", "C"), Status.OUT_OF_SERVICE);
            eventually(() -> assertThat(service.members().listed())
                    .filteredOn(Member::draining)
                    .hasSize(2));
            assertThat(anonymous.backendsOf("/pushed/", USERS)).isEqualTo(sessions);

            registry.setAdminApi(AdminApi.V3);
            registry.setWeight(instance("pushed", "B"), 1);
            awaitSessions(anonymous, "pushed", "A", "B");
            assertThat(log.linesWith("admin API does not list service pushed")).hasSize(1);
            assertThat(status(anonymous, "pushed").errors()).isZero();

            anonymous.refresh(yaml(route("other", ring("sticky: none"))));
            eventually(() -> assertThat(registry.wasUnsubscribed("pushed")).isTrue());
        }
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void onNacos2ALateGatewaySeesWhoIsOfflineAndAnOutageIsDatedAndMovesNothing() throws Exception {
        register("cached", "A", "B", "C");
        registry.setStatus(instance("cached", "C"), Status.OUT_OF_SERVICE);
        registry.setAdminApi(AdminApi.V2);
        TestClock clock = new TestClock();
        try (TestGateway late = gatewayFor("cached").clock(clock).start()) {
            Service service = service(late, "cached");
            Map<String, String> sessions = awaitSessions(late, "cached", "A", "B");
            eventually(() -> assertThat(service.members().listed()).hasSize(3));

            registry.setAdminApi(AdminApi.FAILING);
            registry.setStatus(instance("cached", "B"), Status.OUT_OF_SERVICE);
            eventually(() -> assertThat(service.members().listed())
                    .filteredOn(Member::draining)
                    .hasSize(2));
            assertSilent(late, clock);
            assertThat(late.backendsOf("/cached/", USERS)).isEqualTo(sessions);
            registry.setAdminApi(AdminApi.V2);
            eventually(() -> assertThat(silent(late)).isEmpty());

            registry.stopGrpc();
            try {
                assertSilent(late, clock);
                assertThat(late.backendsOf("/cached/", USERS)).isEqualTo(sessions);
            } finally {
                registry.restartGrpc();
            }
            eventually(() -> assertThat(silent(late)).isEmpty());
            assertThat(status(late, "cached").lastAnswer()).isEqualTo(clock.millis());
            assertThat(late.backendsOf("/cached/", USERS)).isEqualTo(sessions);
        }
    }

    private static void assertSilent(TestGateway gateway, TestClock clock) {
        long errors = status(gateway, "cached").errors();
        eventually(() -> assertThat(status(gateway, "cached").errors()).isGreaterThan(errors));
        long lastAnswer = clock.millis();
        clock.advance(Duration.ofMinutes(3));
        eventually(() -> assertThat(silent(gateway)).containsExactly("cached"));
        assertThat(status(gateway, "cached").lastAnswer()).isEqualTo(lastAnswer);
    }

    private TestGateway.Builder gatewayFor(String service) {
        return gatewayWithRoutes(route(service, ring("sticky: memory")));
    }

    private static Map<String, String> awaitSessions(TestGateway gateway, String service, String... backends) {
        String path = '/' + service + '/';
        eventually(() -> assertThat(gateway.backendsOf(path, USERS).values()).containsOnly(backends));
        return gateway.backendsOf(path, USERS);
    }
}
