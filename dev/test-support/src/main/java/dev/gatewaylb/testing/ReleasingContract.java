package dev.gatewaylb.testing;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/** What both gateways do in a release. A and B are of the old version, C is the canary, and each holds its own sessions. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
public abstract class ReleasingContract {

    private final TestClock clock = new TestClock();
    private final String yaml;

    @AutoClose
    private final TestGateway gateway;

    private SessionBackend a = new SessionBackend("A");
    private SessionBackend b = new SessionBackend("B");
    private SessionBackend c = new SessionBackend("C");

    /** {@code routes} is the key of the stack's routes. */
    protected ReleasingContract(String routes) {
        this.yaml = "gateway.ring.secrets: " + SessionFixture.SECRET + "\ngateway.ring.empty-grace: off\n" + routes
                + route("none", ring("sticky: none"))
                + route("memory", ring("sticky: memory"))
                + route("cookie", "{ name: Ring, args: { sticky: cookie } }")
                + route("cache", ring("rebalance: 10m"))
                + learning("learn", "memory")
                + learning("sealed-id", "sealed-id")
                + learning("id-suffix", "id-suffix");
        this.gateway = TestGateway.of(yaml).clock(clock).unobserved().start();
    }

    private static String learning(String name, String sticky) {
        return route(name, "{ name: Ring, args: { learn: 'cookie:SID', sticky: " + sticky + " } }");
    }

    /** Backends that have counted nothing, and a day in which all pins expire. */
    @BeforeEach
    void startAfresh() {
        stopBackends();
        a = new SessionBackend("A");
        b = new SessionBackend("B");
        c = new SessionBackend("C");
        clock.advance(Duration.ofDays(1));
    }

    @AfterAll
    void stopBackends() {
        List.of(a, b, c).forEach(SessionBackend::close);
    }

    private static ServiceInstance listed(SessionBackend backend, String version) {
        return backend.instance("ring-id", backend.name(), "version", version);
    }

    private static ServiceInstance draining(SessionBackend backend) {
        return backend.instance("ring-id", backend.name(), "ring-draining", "true");
    }

    private void set(String properties) {
        gateway.refresh(yaml + properties + '\n');
    }

    /** Each user's backend. A millisecond passes between users, as it would. */
    private Map<User, String> visit(String service, Collection<User> users) {
        Map<User, String> backends = new LinkedHashMap<>();
        for (User user : users) {
            clock.advance(Duration.ofMillis(1));
            backends.put(user, user.visit(gateway, "/" + service));
        }
        return backends;
    }

    private int lost() {
        return a.lost() + b.lost() + c.lost();
    }

    private List<String> previousInstances() {
        return Stream.of(a, b, c)
                .flatMap(backend -> backend.previousInstances().stream())
                .toList();
    }

    private static int count(Map<User, String> backends, String name) {
        return Collections.frequency(backends.values(), name);
    }

    @Test
    void aCanaryTakesOnlyNewSessionsAndARecallTakesThemAllOffIt() {
        List<String> services = List.of("memory", "cookie", "learn", "sealed-id", "id-suffix");
        set("gateway.ring.split.shares: { v1: 50, v2: 50 }");
        Map<String, Map<User, String>> homes = new LinkedHashMap<>();
        for (String service : services) {
            gateway.serve(service, listed(a, "v1"), listed(b, "v1"), listed(c, "v2"));
            homes.put(service, visit(service, User.many("early", 40)));
            assertThat(homes.get(service).values()).as(service).contains("C").containsAnyOf("A", "B");
        }

        set("gateway.ring.split.shares: { v1: 0, v2: 100 }");
        homes.forEach((service, home) -> {
            assertThat(visit(service, home.keySet())).as(service).isEqualTo(home);
            assertThat(visit(service, User.many("late", 5)).values())
                    .as(service)
                    .containsOnly("C");
        });
        assertThat(lost()).isZero();
        assertThat(previousInstances()).isEmpty();

        set("gateway.ring.split: { shares: { v1: 0, v2: 100 }, recall: v2 }");
        homes.forEach((service, home) -> {
            Map<User, String> recalled = visit(service, home.keySet());
            assertThat(recalled.values()).as(service).isSubsetOf("A", "B");
            assertThat(visit(service, home.keySet())).as(service).isEqualTo(recalled);
        });
        int onCanary =
                homes.values().stream().mapToInt(home -> count(home, "C")).sum();
        assertThat(lost()).isEqualTo(onCanary);
        assertThat(previousInstances()).hasSize(onCanary).containsOnly("C");
    }

    @Test
    void keysWithoutPinsFollowTheSharesAndTheRecall() {
        List<User> users = User.many("user", 40);
        gateway.serve("none", listed(a, "v1"), listed(b, "v1"), listed(c, "v2"));
        set("gateway.ring.services.none.split.shares: { v1: 90, v2: 10 }");
        Map<User, String> before = visit("none", users);

        set("gateway.ring.services.none.split.shares: { v1: 50, v2: 50 }");
        Map<User, String> after = visit("none", users);
        assertThat(after).allSatisfy((user, backend) -> assertThat(backend).isIn(before.get(user), "C"));
        assertThat(count(after, "C")).isGreaterThan(count(before, "C"));

        set("gateway.ring.services.none.split.recall: [v2]");
        assertThat(visit("none", users).values()).containsOnly("A", "B");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "cookie", "learn", "sealed-id", "id-suffix"})
    void aDrainEndsAtItsDeadlineThoughItsSessionsAreInUse(String service) {
        set("gateway.ring.drain-timeout: 10m");
        gateway.serve(service, listed(a, "v1"));
        List<User> users = User.many("steady", 30);
        visit(service, users);
        gateway.serve(service, draining(a), listed(b, "v1"));

        clock.advance(Duration.ofSeconds(539));
        assertThat(visit(service, users).values()).containsOnly("A");
        clock.advance(Duration.ofSeconds(31));
        assertThat(visit(service, users).values()).containsOnly("A", "B");
        clock.advance(Duration.ofSeconds(30));
        assertThat(visit(service, users).values()).containsOnly("B");

        assertThat(lost()).isEqualTo(users.size());
        assertThat(b.previousInstances()).hasSameSizeAs(users).containsOnly("A");
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "cookie"})
    void aStreamIsClosedAtTheDeadlineAndItsClientReconnectsElsewhere(String service) throws Exception {
        set("gateway.ring.drain-timeout: 10m");
        gateway.serve(service, listed(a, "v1"));
        User user = new User("listener");
        user.visit(gateway, "/" + service);
        HttpResponse<InputStream> stream = HttpClient.newHttpClient()
                .send(
                        gateway.request("/" + service + "/events", user.headers())
                                .build(),
                        HttpResponse.BodyHandlers.ofInputStream());
        try (BufferedReader events = new BufferedReader(new InputStreamReader(stream.body(), StandardCharsets.UTF_8))) {
            assertThat(List.of(events.readLine(), events.readLine())).containsExactly("data:A", "");
            gateway.serve(service, draining(a), listed(b, "v1"));

            clock.advance(Duration.ofMinutes(10));

            assertThatIOException().isThrownBy(events::readLine);
        }
        assertThat(user.visit(gateway, "/" + service)).isEqualTo("B");
    }

    @Test
    void aRebalanceGivesNewInstancesTheirKeysAndSaysWhereEachWas() {
        set("");
        List<User> users = User.many("key", 40);
        gateway.serve("cache", listed(a, "v1"));
        visit("cache", users);
        for (String service : List.of("cache", "none")) {
            gateway.serve(service, listed(a, "v1"), listed(b, "v1"), listed(c, "v1"));
        }

        clock.advance(Duration.ofMinutes(10).plusMillis(1));
        Map<User, String> rebalanced = visit("cache", users);

        assertThat(rebalanced).isEqualTo(visit("none", users)).isEqualTo(visit("cache", users));
        assertThat(previousInstances())
                .hasSize(users.size() - count(rebalanced, "A"))
                .containsOnly("A");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "cookie", "learn"})
    void aBackendReleasesItsSessionAndTheClientDoesNotSeeThat(String service) {
        set("");
        gateway.serve(service, listed(a, "v1"));
        User leaving = new User("leaving");
        User staying = new User("staying");
        visit(service, List.of(leaving, staying));
        gateway.serve(service, draining(a), listed(b, "v1"));

        HttpResponse<String> logout = gateway.get("/" + service + "/logout", leaving.headers());
        leaving.keepCookies(logout);

        assertThat(logout.body()).isEqualTo("A");
        assertThat(logout.headers().map()).doesNotContainKey("Ring-Release");
        assertThat(visit(service, List.of(leaving, staying)).values()).containsExactly("B", "A");
    }

    @Test
    void theBackendHearsOfAFailoverFromTheGatewayAndNeverFromTheClient() {
        set("gateway.ring.linger: 0s");
        gateway.serve("memory", a.instance("ring-id", "caf\u00e9\r\nX: 1"));
        String[] forged = {Client.USER, "forger", "ring-previous-instance", "forged"};
        gateway.get("/memory", forged);
        assertThat(a.previousInstances()).isEmpty();

        gateway.serve("memory", listed(b, "v1"));
        gateway.get("/memory", forged);
        gateway.serve("memory", listed(b, "v1"), listed(c, "v1"));
        b.close();
        gateway.get("/memory", forged);
        gateway.get("/memory", forged);

        assertThat(b.previousInstances()).containsExactly("caf%C3%A9%0D%0AX: 1");
        assertThat(c.previousInstances()).containsExactly("B");
    }
}
