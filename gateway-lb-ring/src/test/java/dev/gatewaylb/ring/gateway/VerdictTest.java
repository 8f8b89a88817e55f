package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.DarkPort;
import dev.gatewaylb.testing.Relay;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import dev.gatewaylb.testing.User;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/** With default settings, no session leaves an instance that is alive, and none stays on one that is dead. */
class VerdictTest extends GreyFixture {

    static final String RING = "'Ring=header:X-User-Id'";
    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = start(
            TestGateway.of(COMMON
                    + "management.endpoint.ring.access: unrestricted\n"
                    + ROUTES
                    + Stream.of(
                                    "omitted", "blink", "crash", "stuck", "hang", "sidecar", "hole", "closes", "drains",
                                    "reused", "other")
                            .map(name -> route(name, RING))
                            .collect(Collectors.joining())
                    + route("retried", RING, "Retry=2")
                    + "  - { id: backlog, uri: 'lb://backlog', predicates: ['Path=/backlog/**'], filters: [" + RING
                    + "], metadata: { connect-timeout: 300 } }\n"),
            clock);

    String service;
    Set<String> hung = Set.of();
    Map<String, List<User>> users;

    void serve(String name) {
        service = name;
        list(a, b, c);
        users = logIn(gateway, name);
    }

    void list(SessionBackend... backends) {
        gateway.serve(
                service,
                Stream.of(backends)
                        .map(each -> each.instance("ring-id", each.name()))
                        .toArray(ServiceInstance[]::new));
    }

    String visit(User user) {
        return user.visit(gateway, "/" + service);
    }

    CompletableFuture<String> visitAside(User user) {
        return CompletableFuture.supplyAsync(() -> visit(user), task -> new Thread(task).start());
    }

    String instance(String id) {
        return gateway.get("/actuator/ring/services/" + service + "?instance=" + id)
                .body();
    }

    boolean is(String id, String state) {
        return instance(id).contains("\"state\":\"" + state + '"');
    }

    void tick(long millis) {
        clock.advance(Duration.ofMillis(millis));
        tick(gateway, service, hung);
    }

    /** Lets time pass in tenths of a second. */
    void tickUntil(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(20)).until(() -> {
            tick(100);
            return condition.call();
        });
    }

    /** Lets time pass in seconds, while C serves. */
    void pass(int seconds) {
        for (int i = 0; i < seconds; i++) {
            assertThat(visit(users.get("C").get(0))).isEqualTo("C");
            tick(1000);
        }
    }

    void assertNobodyMoved() {
        assertAtHome(users, gateway, service);
        assertThat(lost()).isZero();
    }

    @Test
    void theRetryOfOne500GoesToTheSameInstance() {
        serve("retried");
        for (User user : users.get("A")) {
            a.failOnce(500);
            assertThat(visit(user)).isEqualTo("A");
        }
        assertNobodyMoved();
    }

    @Test
    void oneListThatOmitsAnInstanceMovesNothingAndReadsNoOtherService() {
        gateway.registry().list("without-a-ring", List.of(TestRegistry.instance(1)));
        serve("omitted");
        list(b, c);
        pass(60);
        assertNobodyMoved();

        list(a, b, c);
        assertNobodyMoved();
        assertThat(gateway.registry().reads("without-a-ring")).isZero();
    }

    @Test
    void aLingerEndsWhenAnotherRoutesServiceHasTheAddress() {
        serve("reused");
        list(b, c);
        gateway.serve("other", a.instance());
        tick(100);

        assertThat(users.get("A")).map(this::visit).isSubsetOf("B", "C");
    }

    @Test
    void aBriefRefusalFailsNoRequestAndMovesNothing() {
        serve("blink");
        a.refuse();
        List<CompletableFuture<String>> waiting =
                users.get("A").stream().map(this::visitAside).toList();
        await().pollInterval(Duration.ofMillis(10)).until(() -> is("A", "suspect"));
        List.of(100, 100, 100).forEach(this::tick);
        a.listen();

        assertThat(waiting).map(CompletableFuture::join).containsOnly("A");
        assertNobodyMoved();
    }

    @Test
    void aCrashFailsNoRequest() {
        serve("crash");
        a.refuse();
        List<CompletableFuture<String>> waiting =
                users.get("A").stream().map(this::visitAside).toList();
        tickUntil(() -> waiting.stream().allMatch(CompletableFuture::isDone));

        assertThat(waiting).map(CompletableFuture::join).isSubsetOf("B", "C");
        assertThat(lost()).isEqualTo(waiting.size());
    }

    @Test
    void aFullBacklogMovesNeitherAWebSocketNorARequest() throws IOException {
        try (LiveBackend live = new LiveBackend("live")) {
            service = "backlog";
            gateway.serve(service, live.instance());
            User user = new User("u");
            visit(user);
            gateway.serve(service, live.instance(), b.instance("weight", "1e9"));
            live.kill();
            CompletableFuture<String> request;
            Socket socket;
            try (DarkPort dark = new DarkPort(live.instance().getPort())) {
                socket = openSocket("u");
                request = visitAside(user);
                await().until(() -> new Inside(gateway).route(service).decisions(Reason.PINNED) >= 4);
                assertThat(dark.port()).isEqualTo(live.instance().getPort());
            }
            live.restart();

            try (socket) {
                assertThat(request.join()).isEqualTo("live");
                assertThat(Client.readUntil(socket, "live")).startsWith("HTTP/1.1 101");
            }
        }
    }

    Socket openSocket(String user) {
        return gateway.open(
                "/" + service + "/socket",
                Client.USER + ": " + user,
                "Connection: Upgrade",
                "Upgrade: websocket",
                "Sec-WebSocket-Version: 13",
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==");
    }

    @Test
    void aStuckInstanceGetsNothingNewAfterFifteenSecondsAndLosesItsSessionsAfterSixty() throws IOException {
        serve("stuck");
        a.getStuck();
        for (int round = 1; round <= 12; round++) {
            assertThat(is("A", "ejected")).isFalse();
            List<Socket> impatient = new ArrayList<>();
            for (User user : users.get("A").subList(0, 3)) {
                impatient.add(gateway.open("/stuck", Client.USER + ": " + user.headers()[1]));
            }
            int sent = 3 * round;
            await().pollInterval(Duration.ofMillis(5)).until(() -> a.waiting() >= sent);
            pass(5);
            for (Socket socket : impatient) {
                socket.close();
            }
            new Inside(gateway).awaitInFlight(service, 0);
            if (round == 3) {
                assertThat(User.many("new", 20)).map(this::visit).isSubsetOf("B", "C");
            }
        }
        assertThat(users.get("A")).map(this::visit).isSubsetOf("B", "C");
    }

    @Test
    void twoOfThreeThatHangAreLostAndTheRequestsThatWaitOnThemEnd() {
        serve("hang");
        hung = Set.of("A", "B");
        List.of(a, b).forEach(SessionBackend::pause);
        List<CompletableFuture<String>> waiting =
                Stream.of("A", "B").map(id -> visitAside(users.get(id).get(0))).toList();
        await().until(() -> a.waiting() + b.waiting() == 2);
        pass(5);
        assertThat(waiting).noneMatch(CompletableFuture::isDone);
        await().until(() -> c.probes() > 0);
        pass(10);

        assertThat(waiting).map(CompletableFuture::join).containsOnly("504");
        assertThat(Stream.of("A", "B").flatMap(id -> users.get(id).stream()))
                .map(this::visit)
                .containsOnly("C");
    }

    @Test
    void aRequestToABlackHoleFailsOverWhenItsInstanceIsLost() throws IOException {
        serve("hole");
        hung = Set.of("A");
        a.refuse();
        try (DarkPort dark = new DarkPort(a.port())) {
            assertThat(dark.port()).isEqualTo(a.port());
            CompletableFuture<String> waiting = visitAside(users.get("A").get(0));
            new Inside(gateway).awaitInFlight(service, 1);
            pass(5);
            await().until(() -> b.probes() + c.probes() > 0);
            pass(10);

            assertThat(waiting.join()).isIn("B", "C");
        }
    }

    @Test
    void aSidecarsStatusesLoseADeadInstanceAndSome503sDoNot() {
        serve("sidecar");
        a.dieBehindASidecar();
        for (int second = 0; second < 15; second++) {
            visit(users.get("A").get(0));
            b.failOnce(503);
            assertThat(Stream.of(0, 1).map(i -> visit(users.get("B").get(i)))).containsExactly("503", "B");
            pass(1);
        }

        assertThat(users.get("A")).map(this::visit).isSubsetOf("B", "C");
        assertThat(users.get("B")).map(this::visit).containsOnly("B");
    }

    @Test
    void aForwarderThatClosesEveryNewConnectionIsLost() throws IOException {
        try (Relay forwarder = new Relay(a.port())) {
            service = "closes";
            gateway.serve(service, TestRegistry.instance(forwarder.port(), "ring-id", "A"), c.instance());
            users = logIn(gateway, service);
            forwarder.cut();
            List<CompletableFuture<String>> first =
                    users.get("A").stream().map(this::visitAside).toList();
            tickUntil(() -> is("A", "ejected"));
            first.forEach(CompletableFuture::join);

            assertThat(users.get("A")).map(this::visit).containsOnly("C");
        }
    }

    @Test
    void aDrainAndOpenRequestsSurviveOneListsOmission() throws IOException {
        serve("drains");
        try (Socket poll = gateway.open(
                "/drains/poll", Client.USER + ": " + users.get("A").get(0).headers()[1])) {
            await().until(() -> a.waiting() == 1);
            gateway.send(gateway.request("/actuator/ring/services/drains", "Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString("{\"instance\":\"A\",\"drain\":true}")));
            list(b, c);
            assertThat(instance("A")).contains("\"safeToStop\":false", "1 request in flight");
            list(a, b, c);

            assertThat(instance("A"))
                    .contains("\"drainedBy\":\"operator\"", "\"safeToStop\":false", "1 request in flight");
            assertThat(poll.getInputStream().available()).isZero();
        }
    }
}
