package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Three gateway processes with the README's line and its secret, on the default ports. Each would place every new session
 * on another backend, so a session survives only by a shared pin. {@code .ci/fleet} runs the subclasses.
 */
public abstract class FleetDrill {

    private static final String YAML = "gateway.ring.secrets: " + SharingContract.SECRET + "\n"
            + "management.endpoints.web.exposure.include: ring,health\n"
            + TestGateway.ROUTES
            + TestGateway.route("rooms", "'Ring=header:X-User-Id'");

    private final List<SessionBackend> backends =
            Stream.of("A", "B", "C").map(SessionBackend::new).toList();
    private final GatewayProcess[] gateways = new GatewayProcess[3];
    private final Map<User, String> homes = new LinkedHashMap<>();
    private List<String> common = List.of();

    /** For subclasses. */
    protected FleetDrill() {}

    /** Starts the registry if there is one, and returns the properties by which gateways find each other. */
    protected abstract List<String> discovery(Path directory) throws Exception;

    /** Returns once a gateway that starts now would find this many others listed. */
    protected void awaitListed(int gateways) throws Exception {}

    @AfterEach
    final void stop() {
        Stream.of(gateways).filter(Objects::nonNull).forEach(GatewayProcess::close);
        backends.forEach(SessionBackend::close);
    }

    @Test
    final void noSessionMovesThroughARaceAPauseAKillAndARollingRestart(
            @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory) throws Exception {
        common = discovery(directory);
        for (int number = 0; number < gateways.length; number++) {
            start(directory, number);
        }
        race();

        // The first to start is the coordinator.
        gateways[0].pause();
        Instant paused = Instant.now();
        logIn(gateways[1], 2);
        await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
            assertAtHome(gateways[1], gateways[2]);
            return Instant.now().isAfter(paused.plusSeconds(20));
        });
        logIn(gateways[2], 20);
        assertAtHome(gateways[1], gateways[2]);
        gateways[0].resume();
        awaitFleet(gateways);
        assertAtHome(gateways);

        for (int number = 0; number < gateways.length; number++) {
            gateways[number].stop();
            logIn(gateways[(number + 1) % 3], 20);
            start(directory, number);
            assertAtHome(gateways);
        }

        // After that round the first is again the oldest.
        gateways[0].close();
        logIn(gateways[1], 2);
        awaitFleet(gateways[1], gateways[2]);
        assertAtHome(gateways[1], gateways[2]);
        start(directory, 0);
        assertAtHome(gateways);
        race();
        assertThat(backends).allMatch(backend -> backend.lost() == 0);
    }

    private void start(Path directory, int number) throws Exception {
        List<String> properties = new ArrayList<>(common);
        for (int i = 0; i < backends.size(); i++) {
            String instance = "spring.cloud.discovery.client.simple.instances.rooms[" + i + "].";
            properties.add(instance + "uri=http://127.0.0.1:" + backends.get(i).port());
            properties.add(instance + "metadata.weight=" + (i == number ? "1e9" : "1"));
        }
        gateways[number] = GatewayProcess.start(directory, YAML, properties);
        awaitListed((int) Stream.of(gateways).filter(Objects::nonNull).count());
    }

    private static void awaitFleet(GatewayProcess... running) {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(running)
                        .allSatisfy(gateway -> assertThat(
                                        gateway.get("/actuator/ring").body())
                                .contains("\"peers\":\"up\",\"gateways\":" + running.length)));
    }

    private void race() {
        awaitFleet(gateways);
        for (String key : Client.keys(UUID.randomUUID().toString(), 100)) {
            Set<String> answers =
                    Set.copyOf(Client.inParallel(3, List.of(gateways), gateway -> gateway.backendOf("/rooms", key))
                            .values());
            assertThat(answers).hasSize(1).isSubsetOf("A", "B", "C");
            homes.put(new User(key), answers.iterator().next());
        }
    }

    private void logIn(GatewayProcess gateway, int users) {
        User.many(UUID.randomUUID().toString(), users).forEach(user -> homes.put(user, user.visit(gateway, "/rooms")));
        assertThat(homes.values()).isSubsetOf("A", "B", "C");
    }

    private void assertAtHome(GatewayProcess... running) {
        for (GatewayProcess gateway : running) {
            assertThat(Client.inParallel(4, homes.keySet(), user -> user.visit(gateway, "/rooms")))
                    .isEqualTo(homes);
        }
    }
}
