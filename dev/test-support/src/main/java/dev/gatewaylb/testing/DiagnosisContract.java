package dev.gatewaylb.testing;

import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What a gateway of either stack says of a route that cannot be sticky. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class DiagnosisContract {

    private static final int REQUESTS = 60;

    protected final TestClock clock = new TestClock();

    @AutoClose
    protected final SessionBackend a = new SessionBackend("A");

    @AutoClose
    protected final SessionBackend b = new SessionBackend("B");

    @AutoClose
    protected final TestGateway gateway;

    private final String routes;
    private int loads;

    /** @param routes the stack's key for its routes */
    protected DiagnosisContract(String routes, String... properties) {
        this.routes = routes;
        this.gateway = TestGateway.of(routes + cart("wide", "/**") + cart("cart", "/cart/**", "Ring=ip"))
                .properties(properties)
                .properties("management.endpoints.web.exposure.include=ring")
                .service("cart", a.instance("ring-id", "a"), b.instance("ring-id", "b"))
                .clock(clock)
                .start();
    }

    @BeforeAll
    void aShadowedRouteIsReportedAtStartUp() {
        assertThat(only("route-shadowed").message()).contains("Route 'cart'", "route 'wide' matches first");
    }

    protected static String cart(String id, String path, String... filters) {
        return route("cart", filters).replace("id: cart", "id: " + id).replace("/cart/**", path);
    }

    /** Returns once the gateway serves these routes. */
    protected final void load(String yaml) {
        String marker = "/loaded-" + ++loads;
        gateway.refresh(routes + "  - { id: marker, uri: 'lb://none', predicates: ['Path=" + marker + "'] }\n" + yaml);
        await().pollInterval(Duration.ofMillis(5))
                .until(() -> gateway.get(marker).statusCode() >= 500);
    }

    protected final Diagnosis only(String code) {
        assertThat(gateway.diagnoses())
                .extracting(Diagnosis::code, Diagnosis::route)
                .containsExactly(tuple(code, "cart"));
        return gateway.diagnoses().get(0);
    }

    private void send(IntFunction<List<String>> headers) {
        List<Integer> numbers = IntStream.range(0, REQUESTS).boxed().toList();
        assertThat(Client.inParallel(
                                8,
                                numbers,
                                i -> gateway.get("/cart/", headers.apply(i).toArray(String[]::new))
                                        .statusCode())
                        .values())
                .containsOnly(200);
    }

    /** Thirty users make two requests each. */
    private int sessionsLost() {
        int before = a.lost() + b.lost();
        Client.inParallel(
                8, User.many("user", 30), user -> user.visit(gateway, "/cart/") + user.visit(gateway, "/cart/"));
        return a.lost() + b.lost() - before;
    }

    @Test
    void aKeyThatTheBackendIssuesAndNothingPinsIsReportedAndItsRemedyKeepsTheSessions() {
        load(route("cart", "{ name: Ring, args: { key: 'cookie:SID', sticky: none } }"));
        assertThat(sessionsLost()).isPositive();
        String message = only("key-issued-by-backend").message();
        assertThat(message).contains("route 'cart'", "key: \"cookie:SID\"");
        assertThat(gateway.get("/actuator/ring").body())
                .contains("\"code\":\"key-issued-by-backend\",\"route\":\"cart\"");

        load("  - { id: cart, uri: 'lb://cart', predicates: ['Path=/cart/**'], "
                + message.substring(message.indexOf("filters:")) + " }\n");
        assertThat(sessionsLost()).isZero();
        assertThat(gateway.diagnoses()).isEmpty();
    }

    @Test
    void aMisspeltKeyIsReportedOnceAndUntilItsSignsAreOld() {
        load(route("cart", "'Ring=header:X-Usr-Id'"));
        try (Output log = new Output()) {
            send(i -> List.of(Client.USER, "secret-" + i));
            assertThat(only("key-mostly-missing").message())
                    .contains("route 'cart'", "header:X-Usr-Id", "sticky: cookie");
            assertThat(log.linesWith("key-mostly-missing")).hasSize(1);
            assertThat(log.text()).doesNotContain("secret-");
        }
        clock.advance(Duration.ofMinutes(5));
        assertThat(gateway.diagnoses()).isEmpty();
    }

    @Test
    void clientsBehindAProxyThatIsNotTrustedAreReported() {
        load(route("cart", "Ring=ip"));
        send(i -> List.of("X-Forwarded-For", "203.0.113." + i));
        assertThat(only("one-client-address").message())
                .contains("route 'cart'", "trusted-proxies")
                .doesNotContain("127.0.0.1", "203.0.113");
    }

    @Test
    void aShadowedRouteStandsUntilItComesFirst() {
        String wide = cart("wide", "/cart/**");
        String own = cart("cart", "/cart/{id}/items", "'Ring=path:{id}'");
        load(wide + own);
        clock.advance(Duration.ofDays(1));
        assertThat(only("route-shadowed").message()).contains("/cart/{id}/items", "'wide'");

        load(own + wide);
        assertThat(gateway.diagnoses()).isEmpty();
        assertThat(Stream.generate(() -> gateway.backendOf("/cart/7/items", "u"))
                        .limit(4)
                        .distinct())
                .singleElement()
                .isIn("A", "B");
    }

    @Test
    void aRouteThatTakesOnlySomeRequestsShadowsNothing() {
        String own = route("cart", "Ring=host");
        String posts = cart("posts", "/cart/**").replace("'Path", "'Method=POST', 'Path");
        load(cart("static", "/cart/static/**,/cart/*") + posts + own);
        assertThat(gateway.diagnoses()).isEmpty();

        load(posts + own.replace("'Path", "'Host=shop.example', 'Method=POST', 'Path"));
        assertThat(only("route-shadowed").message()).contains("'posts'");
    }

    @Test
    void weightedRoutesAreReportedUntilOnlyOneGetsRequests() {
        String stable = route("cart", "Ring=host").replace("'Path", "'Weight=shop,90', 'Path");
        String canary = stable.replace("id: cart", "id: canary").replace("lb://cart", "lb://canary");
        load(stable + canary.replace("90", "10"));
        assertThat(gateway.diagnoses())
                .extracting(Diagnosis::code, Diagnosis::route)
                .containsExactly(tuple("weight-predicate", "canary"), tuple("weight-predicate", "cart"));
        assertThat(gateway.diagnoses().get(1).message())
                .contains("Route 'cart'", "'canary'", "gateway.ring.services.cart.split.shares: { v1: 90, v2: 10 }");

        String message = gateway.diagnoses().get(1).message();

        load(stable + canary.replace("90", "0"));
        assertThat(gateway.diagnoses()).isEmpty();

        gateway.registry()
                .list(
                        "split",
                        List.of(
                                a.instance("ring-id", "a", "version", "v1"),
                                b.instance("ring-id", "b", "version", "v2")));
        String remedy = message.substring(message.indexOf("gateway.ring.")).replace(".cart.", ".split.");
        load(route("split", "'Ring=header:X-User-Id'") + remedy + '\n');
        List<String> users = Client.keys("user", 30);
        Map<String, String> first = gateway.backendsOf("/split/", users);
        assertThat(gateway.backendsOf("/split/", users)).isEqualTo(first);
        assertThat(first.values()).filteredOn("A"::equals).hasSizeGreaterThan(21);
    }
}
