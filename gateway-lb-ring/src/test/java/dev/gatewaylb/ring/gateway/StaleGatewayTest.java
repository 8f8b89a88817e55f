package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.client.ServiceInstance;

/** One gateway's stale list, wrong clock or late start moves nothing for the others, and a linger reaches no stranger. */
class StaleGatewayTest extends GreyFixture {

    static final String YAML = COMMON
            + "gateway.ring.services: { late.linger: 5m, stranger.linger: 5m, taken.linger: 5m, waits.linger: 5m }\n"
            + ROUTES
            + Stream.of("stale", "late", "stranger", "taken")
                    .map(name -> route(name, ring("sticky: cookie")))
                    .collect(Collectors.joining())
            + route("named", ring("sticky: cookie"))
            + route("sealed", "{ name: Ring, args: { sticky: sealed-id, learn: 'cookie:SID' } }")
            + route("fast", ring("sticky: cookie", "ttl: 5m"))
            + route("waits", ring("on-unavailable: reject"));

    static final TestClock clock = new TestClock();
    static final TestClock fastClock = new TestClock();

    @AutoClose
    static final TestGateway one = start(TestGateway.of(YAML), clock);

    @AutoClose
    static final TestGateway other = start(TestGateway.of(YAML), fastClock);

    @BeforeAll
    static void setOneClockFast() {
        fastClock.advance(Duration.ofMinutes(10));
    }

    static void pass(Duration time) {
        clock.advance(time);
        fastClock.advance(time);
    }

    /** The gateway that is ahead has the fast clock, so that its pins are young at the other. */
    Map<String, List<User>> logInAhead(String service, ServiceInstance added) {
        one.serve(service, b.instance());
        other.serve(service, added, b.instance());
        return logIn(other, service);
    }

    @Test
    void aStaleGatewayFollowsAPinsAddress() {
        Map<String, List<User>> users = logInAhead("stale", a.instance());

        assertAtHome(users, one, "stale");
        assertThat(lost()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"named", "sealed"})
    void withoutAnAddressItAnswers503UntilItHearsOrThePinIsTooOld(String service) {
        ServiceInstance added = service.equals("named") ? a.instance("ring-id", "A") : a.instance();
        List<User> users = logInAhead(service, added).get("A").subList(0, 2);

        HttpResponse<String> response = one.get("/" + service, users.get(0).headers());
        assertThat(response.statusCode()).isEqualTo(503);
        assertThat(response.headers().firstValue("Retry-After")).hasValue("1");
        assertThat(lost()).isZero();

        pass(Duration.ofMinutes(15));
        one.awaitRead(service);
        assertThat(users.get(1).visit(one, "/" + service)).isEqualTo("B");
        one.serve(service, added, b.instance());
        assertThat(users.get(0).visit(one, "/" + service)).isEqualTo("A");
    }

    @Test
    void aFastClockExpiresNoCookieAndTheOthersSaySo() {
        one.serve("fast", a.instance());
        Map<String, List<User>> users = logIn(one, "fast");
        List.of(one, other).forEach(gateway -> gateway.serve("fast", a.instance(), b.instance(), c.instance()));

        assertAtHome(users, other, "fast");
        assertAtHome(users, one, "fast");
        assertThat(lost()).isZero();
        assertThat(warnings(one)).contains("code=clock-skew, route=null, service=fast", "600 s ahead");
    }

    @Test
    void aGatewayThatStartsDuringALingerSendsItsSessionsThere() {
        one.serve("late", a.instance(), b.instance());
        Map<String, List<User>> users = logIn(one, "late");
        one.serve("late", b.instance());

        TestClock late = new TestClock();
        late.advance(Duration.ofMillis(clock.millis() - late.millis()));
        try (TestGateway started = start(TestGateway.of(YAML).service("late", b.instance()), late)) {
            await().until(() -> {
                started.bean(HealthTicker.class).tick();
                return started.get("/late", users.get("A").get(0).headers())
                        .body()
                        .equals("A");
            });
            int before = lost();
            assertAtHome(users, started, "late");
            assertThat(lost()).isEqualTo(before);
        }
    }

    @Test
    void aLingerEndsAtTheFirstRefusedProbe() {
        one.serve("stranger", a.instance(), b.instance());
        List<User> users = logIn(one, "stranger").get("A");
        one.serve("stranger", b.instance());
        int port = a.port();
        a.close();
        await().until(() -> {
            one.bean(HealthTicker.class).tick();
            return users.get(0).visit(one, "/stranger").equals("B");
        });

        try (SessionBackend stranger = new SessionBackend("stranger", port)) {
            assertThat(users).map(user -> user.visit(one, "/stranger")).containsOnly("B");
            assertThat(stranger.lost()).isZero();
        }
    }

    @Test
    void aLingerEndsWhenTheRegistryGivesTheAddressToAnother() {
        one.serve("taken", a.instance("ring-id", "A"), b.instance());
        List<User> users = logIn(one, "taken").get("A");
        one.serve("taken", b.instance());
        assertThat(users.get(0).visit(one, "/taken")).isEqualTo("A");

        one.registry().list("no-route-leads-here", List.of(a.instance()));
        one.heartbeat();
        await().until(() -> {
            one.bean(HealthTicker.class).tick();
            return users.get(0).visit(one, "/taken").equals("B");
        });
        assertThat(users).map(user -> user.visit(one, "/taken")).containsOnly("B");
    }

    @Test
    void underRejectASessionWaitsOutTheLingerForItsInstanceToReturn() {
        one.serve("waits", a.instance("ring-id", "A"));
        User user = new User("u");
        user.visit(one, "/waits");
        one.serve("waits", b.instance());
        a.close();
        await().until(() -> user.visit(one, "/waits").equals("503"));

        one.serve("waits", b.instance("weight", "1e9"), c.instance("ring-id", "A"));
        assertThat(user.visit(one, "/waits")).isEqualTo("C");
    }
}
