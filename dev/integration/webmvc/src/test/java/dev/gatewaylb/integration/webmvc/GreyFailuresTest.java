package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.BadTlsPort;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.web.client.RestClient;

/** Retries, silence and failed handshakes in Gateway WebMVC and in clients, judged by backends that hold sessions. */
class GreyFailuresTest {

    static final TestClock clock = new TestClock();
    static final String BODY = "x".repeat(20_000);

    @AutoClose
    static final TestGateway gateway = start(TestGateway.of("""
            gateway.ring.secrets: AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=
            gateway.ring.services.tls.ejection.failures: off
            """ + Fleet.ROUTES
            + route("retry", ring("sticky: cookie"), "{ name: Retry, args: { retries: 3 } }")
            + route("hang", ring("sticky: cookie"))
            + route("pause", ring("sticky: cookie"))
            + route("tls", ring("sticky: none", "on-retry: stay"))));

    @AutoClose
    static final TestGateway application = start(Caller.application("""
            gateway.ring.services:
              cart: { key: "header:X-User-Id", sticky: memory }
              hang: { key: "header:X-User-Id", sticky: memory }
              pause: { key: "header:X-User-Id", sticky: memory }
              tls: { key: "header:X-User-Id", on-retry: stay, ejection.failures: off }
            spring.cloud.loadbalancer.retry:
              enabled: true
              retry-on-all-operations: true
              retryable-status-codes: 503
            """));

    enum Stack {
        GATEWAY,
        CLIENT;

        TestGateway process() {
            return this == GATEWAY ? gateway : application;
        }

        String visit(String service, User user) {
            return this == GATEWAY
                    ? user.visit(gateway, "/" + service)
                    : Caller.REST_CLIENT.get(application, "http://" + service, Map.of(USER, user.headers()[1]));
        }
    }

    @AutoClose
    final SessionBackend a = new SessionBackend("A");

    @AutoClose
    final SessionBackend b = new SessionBackend("B");

    /** The test gives it its ticks. */
    static TestGateway start(TestGateway.Builder builder) {
        TestGateway started = builder.clock(clock).start();
        started.bean(HealthTicker.class).close();
        return started;
    }

    Map<String, List<User>> logIn(Stack stack, String service) {
        stack.process().serve(service, a.instance("ring-id", "A"), b.instance("ring-id", "B"));
        return User.many("user", 12).stream().collect(Collectors.groupingBy(user -> stack.visit(service, user)));
    }

    static Member.State stateOfA(Stack stack, String service) {
        Service known = stack.process().bean(RouteRegistry.class).services().get(service);
        return known.members().find("A", clock.millis()).state(clock.millis());
    }

    /** A pauses under a request of this user, while B's user goes on. */
    CompletableFuture<String> pauseA(Stack stack, String service, Map<String, List<User>> users, int seconds) {
        a.pause();
        CompletableFuture<String> stuck = CompletableFuture.supplyAsync(
                () -> stack.visit(service, users.get("A").get(0)), task -> new Thread(task).start());
        await().until(() -> a.waiting() == 1);
        pass(stack, service, users, seconds);
        return stuck;
    }

    static void pass(Stack stack, String service, Map<String, List<User>> users, int seconds) {
        for (int i = 0; i < seconds; i++) {
            assertThat(stack.visit(service, users.get("B").get(0))).isEqualTo("B");
            clock.advance(Duration.ofSeconds(1));
            stack.process().bean(HealthTicker.class).tick();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {500, 0})
    void aGatewaysRetryStaysHome(int fault) {
        for (User user : logIn(Stack.GATEWAY, "retry").get("A")) {
            a.failOnce(fault);
            assertThat(user.visit(gateway, "/retry")).isEqualTo("A");
        }
        assertThat(a.lost() + b.lost()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aClientsRetryStaysHome(Caller caller) {
        for (User user : logIn(Stack.CLIENT, "cart").get("A")) {
            a.failOnce(503);
            assertThat(caller.get(application, "http://cart", Map.of(USER, user.headers()[1])))
                    .isEqualTo("A");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aHungInstanceIsProbedAndLosesItsSessions(Stack stack) {
        Map<String, List<User>> users = logIn(stack, "hang");

        CompletableFuture<String> stuck = pauseA(stack, "hang", users, 3);
        await().until(() -> a.probes() > 0);
        assertThat(User.many("new", 10)).map(user -> stack.visit("hang", user)).containsOnly("B");
        pass(stack, "hang", users, 10);

        assertThat(users.get("A")).map(user -> stack.visit("hang", user)).containsOnly("B");
        if (stack == Stack.GATEWAY) {
            assertThat(stuck.join()).isEqualTo("504");
        }
        a.resume();
        assertThat(stuck.join()).isEqualTo(stack == Stack.GATEWAY ? "504" : "A");
        assertThat(users.get("A")).map(user -> stack.visit("hang", user)).containsOnly("B");
    }

    @ParameterizedTest
    @EnumSource
    void aPauseOfFiveSecondsMovesNothing(Stack stack) {
        Map<String, List<User>> users = logIn(stack, "pause");

        CompletableFuture<String> stuck = pauseA(stack, "pause", users, 5);
        assertThat(stateOfA(stack, "pause")).isEqualTo(Member.State.SUSPECT);
        a.resume();
        assertThat(stuck.join()).isEqualTo("A");
        pass(stack, "pause", users, 15);

        assertThat(users.get("A")).map(user -> stack.visit("pause", user)).containsOnly("A");
    }

    @Test
    void theAnswerToAProbeClearsAnInstanceThatHoldsOnlyALongPoll() throws IOException {
        Map<String, List<User>> users = logIn(Stack.GATEWAY, "pause");

        try (Socket poll =
                gateway.open("/pause/poll", "Cookie: " + users.get("A").get(0).headers()[3])) {
            await().until(() -> a.waiting() == 1);
            pass(Stack.GATEWAY, "pause", users, 2);
            await().until(() -> a.probes() == 1 && stateOfA(Stack.GATEWAY, "pause") == Member.State.ACTIVE);
            pass(Stack.GATEWAY, "pause", users, 15);

            assertThat(poll.getInputStream().available()).isZero();
            assertThat(users.get("A"))
                    .map(user -> user.visit(gateway, "/pause"))
                    .containsOnly("A");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"CLOSES", "RESETS", "SPEAKS_PLAIN_TEXT"})
    void aGatewayFailsOverFromAFailedHandshakeWithTheWholeBody(BadTlsPort.Fault fault) throws Exception {
        assertFailsOver(
                gateway,
                fault,
                user -> Client.answer(gateway.send(
                        gateway.request("/tls/upload", USER, user).POST(HttpRequest.BodyPublishers.ofString(BODY)))));
    }

    @ParameterizedTest
    @EnumSource(names = {"CLOSES", "RESETS", "SPEAKS_PLAIN_TEXT"})
    void aClientsRetryLeavesAFailedHandshakeWithTheWholeBody(BadTlsPort.Fault fault) throws Exception {
        RestClient client = application.bean(Caller.Built.class).rest();
        assertFailsOver(
                application,
                fault,
                user -> client.post()
                        .uri("http://tls/upload")
                        .header(USER, user)
                        .body(BODY)
                        .retrieve()
                        .body(String.class));
    }

    void assertFailsOver(TestGateway process, BadTlsPort.Fault fault, UnaryOperator<String> upload) throws Exception {
        try (BadTlsPort bad = new BadTlsPort(fault)) {
            process.serve("tls", bad.instance(), b.instance());

            assertThat(Client.keys("u", 5).stream().map(upload)).containsOnly("B 20000");
            assertThat(bad.connections()).isGreaterThanOrEqualTo(5);
        }
    }
}
