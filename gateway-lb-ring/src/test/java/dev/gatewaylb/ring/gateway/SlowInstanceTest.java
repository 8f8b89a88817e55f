package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Relay;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import dev.gatewaylb.testing.User;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Slow is not lost. All but one route have the default settings, and no response timeout. */
class SlowInstanceTest extends GreyFixture {

    static final Duration PATIENCE = Duration.ofMillis(200);
    static final String COOKIE = ring("sticky: cookie");
    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = start(
            TestGateway.of(COMMON
                    + "gateway.ring.services.path.ejection.probe: /ping\n"
                    + "resilience4j.timelimiter.instances.breaker.timeout-duration: 1s\n"
                    + ROUTES
                    + Stream.of("hang", "quiet", "busy", "path", "resets", "vanished", "forgotten", "late")
                            .map(name -> route(name, COOKIE))
                            .collect(Collectors.joining())
                    + route("breaker", COOKIE, "CircuitBreaker=breaker")
                    + "  - { id: pause, uri: 'lb://pause', predicates: ['Path=/pause/**'], filters: [" + COOKIE
                    + "], metadata: { response-timeout: 2000 } }\n"),
            clock);

    final Inside inside = new Inside(gateway);
    Map<String, List<User>> users;

    void serve(String service) {
        gateway.serve(service, a.instance("ring-id", "A"), b.instance("ring-id", "B"), c.instance("ring-id", "C"));
        users = logIn(gateway, service);
    }

    /** Meanwhile B's sessions are in use. */
    void pass(String service, int seconds) {
        for (int i = 0; i < seconds; i++) {
            assertThat(users.get("B").get(0).visit(gateway, "/" + service)).isEqualTo("B");
            clock.advance(Duration.ofSeconds(1));
            gateway.bean(HealthTicker.class).tick();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"hang", "breaker"})
    void aHungInstanceGetsNoNewSessionAfterThreeSecondsAndLosesItsOwnWithinFifteen(String service) {
        serve(service);
        User stuck = users.get("A").get(0);
        a.pause();
        Duration patience = service.equals("hang") ? PATIENCE : Duration.ofSeconds(30);
        assertThat(stuck.visit(gateway, "/" + service + "/users/ada/cart", patience))
                .isNotEqualTo("A")
                .doesNotMatch("[BC]");

        pass(service, 3);
        assertThat(User.many("new", 20))
                .map(user -> user.visit(gateway, "/" + service))
                .isSubsetOf("B", "C");
        assertThat(lost()).isZero();
        pass(service, 8);
        assertThat(users.get("A"))
                .map(user -> user.visit(gateway, "/" + service))
                .isSubsetOf("B", "C");
        assertThat(lost()).isEqualTo(users.get("A").size());
    }

    @Test
    void aPauseOfFiveSecondsMovesNothing() {
        serve("pause");
        a.pause();
        assertThat(Client.inParallel(30, users.get("A"), user -> user.visit(gateway, "/pause"))
                        .values())
                .containsOnly("504");
        pass("pause", 5);
        assertThat(inside.state("pause", "A")).isEqualTo(Member.State.SUSPECT);

        a.resume();
        await().until(() -> inside.state("pause", "A") == Member.State.ACTIVE);
        pass("pause", 15);
        assertAtHome(users, gateway, "pause");
        assertThat(lost()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"quiet", "path"})
    void stalledUploadsAndLongPollsCostAQuietInstanceOneProbe(String service) throws IOException {
        serve(service);
        List<Socket> stalled = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            String cookie = "Cookie: " + users.get("A").get(i % 2).headers()[3];
            stalled.add(
                    i == 5
                            ? gateway.open("/" + service + "/poll", cookie)
                            : gateway.open("/" + service + "/upload", cookie, "Content-Length: 100"));
        }
        inside.awaitInFlight(service, 6);

        pass(service, 2);
        await().until(() -> a.probes() == 1 && inside.state(service, "A") == Member.State.ACTIVE);
        pass(service, 20);
        assertAtHome(users, gateway, service);
        assertThat(a.probes()).isOne();
        for (Socket socket : stalled) {
            socket.close();
        }
    }

    @Test
    void clientsWhoseRequestsAreResetEjectNobodyWhoAnswersAProbe() {
        serve("resets");
        for (int i = 0; i < 6; i++) {
            a.failOnce(0);
            assertThat(users.get("A").get(i % 2).visit(gateway, "/resets")).startsWith("5");
            users.get("B").get(0).visit(gateway, "/resets");
        }
        pass("resets", 1);
        await().until(() -> a.probes() == 1);

        assertAtHome(users, gateway, "resets");
    }

    @ParameterizedTest
    @ValueSource(strings = {"vanished", "forgotten"})
    void deadPooledConnectionsMoveSessionsOnlyIfANewOneGetsNoAnswerEither(String service) throws IOException {
        try (Relay relay = new Relay(a.port())) {
            gateway.serve(service, TestRegistry.instance(relay.port(), "ring-id", "A"), b.instance("ring-id", "B"));
            users = logIn(gateway, service);
            boolean vanished = service.equals("vanished");
            int pooled = relay.connections();
            if (vanished) {
                relay.goDark();
            } else {
                relay.forgetConnections();
            }

            // A request that is given up takes its connection with it, so this empties the pool.
            for (int i = 0; i < pooled; i++) {
                try (Socket client = gateway.open(
                        "/" + service, "Cookie: " + users.get("A").get(0).headers()[3])) {
                    int dropped = i + 1;
                    await().until(() -> relay.darkened() == dropped);
                    assertThat(client.getInputStream().available()).isZero();
                }
            }
            assertThat(relay.connections()).isEqualTo(pooled);
            pass(service, 2);
            await().until(() -> vanished || inside.state(service, "A") == Member.State.ACTIVE);
            pass(service, 9);

            assertThat(users.get("A"))
                    .map(user -> user.visit(gateway, "/" + service))
                    .containsOnly(vanished ? "B" : "A");
        }
    }

    @Test
    void aSlowResponseDoesNotTakeBackASessionThatHasMoved() {
        serve("late");
        User user = users.get("A").get(0);
        // Its cookie is due for renewal.
        clock.advance(Duration.ofMinutes(5));
        a.pause();
        CompletableFuture<String> slow =
                CompletableFuture.supplyAsync(() -> user.visit(gateway, "/late"), task -> new Thread(task).start());
        await().until(() -> a.waiting() == 1);
        new Inside(gateway).service("late").members().find("A", clock.millis()).drain(new Drain(0, 1));
        String standIn = user.visit(gateway, "/late");
        assertThat(standIn).isIn("B", "C");

        a.resume();
        assertThat(slow.join()).isEqualTo("A");

        assertThat(user.visit(gateway, "/late")).isEqualTo(standIn);
        assertThat(lost()).isOne();
    }

    @Test
    void aHealthyFleetGetsNoProbes() {
        serve("busy");
        pass("busy", 20);

        assertThat(a.probes() + b.probes() + c.probes()).isZero();
    }

    @Test
    void aGatewayNoticesAHangByItselfThoughNoOtherSessionIsInUse() {
        try (TestGateway real = TestGateway.of(
                        COMMON + "gateway.ring.ejection.grace: 3s\n" + ROUTES + route("real", COOKIE))
                .service("real", a.instance("weight", "1e9"), b.instance())
                .start()) {
            User user = new User("u");
            assertThat(user.visit(real, "/real")).isEqualTo("A");
            a.pause();

            await().atMost(Duration.ofSeconds(60))
                    .until(() ->
                            user.visit(real, "/real", Duration.ofSeconds(1)).equals("B"));
        }
    }
}
