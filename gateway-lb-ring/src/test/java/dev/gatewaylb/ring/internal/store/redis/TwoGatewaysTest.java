package dev.gatewaylb.ring.internal.store.redis;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static dev.gatewaylb.testing.Client.answer;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Race;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** Two gateways on a healthy Redis, each with its own view of the registry. */
class TwoGatewaysTest {

    private static final String YAML = TestGateway.ROUTES
            + Stream.of("scale", "race", "lag", "split", "secret")
                    .map(name -> route(name, ring("sticky: redis")))
                    .collect(Collectors.joining())
            + route("mcp", "{ name: Ring, args: { learn: 'header:Mcp-Session-Id', sticky: redis } }")
            + route("login", "{ name: Ring, args: { learn: 'cookie:SID', sticky: redis } }")
            + route("cache", ring("sticky: redis", "rebalance: 200ms"))
            + route("canary", ring("sticky: redis"))
            + "gateway.ring.services.canary.split: { shares: { v1: 50, v2: 50 }, recall: bad }";

    private static RedisServer redis;
    private static Backend a;
    private static Backend b;
    private static Backend c;
    private static TestGateway one;
    private static TestGateway two;

    @BeforeAll
    static void start() {
        redis = RedisServer.start();
        a = new Backend("A");
        b = new Backend("B");
        c = new Backend("C");
        one = gateway().start();
        two = gateway().start();
    }

    private static TestGateway.Builder gateway() {
        return TestGateway.of(YAML).properties(redis.properties()).properties(Gateways.PATIENT);
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable part : new AutoCloseable[] {one, two, a, b, c, redis}) {
            if (part != null) {
                part.close();
            }
        }
    }

    @Test
    void noSessionBreaksOverScaleOutASwitchOfGatewayAndARestart() {
        // WireMock and the JDK's client would take most of the time.
        List<DisposableServer> servers = Stream.of("A", "B", "C")
                .map(name -> HttpServer.create()
                        .host("127.0.0.1")
                        .handle((request, response) -> response.sendString(Mono.just(name)))
                        .bindNow())
                .toList();
        ServiceInstance[] three = servers.stream()
                .map(server -> TestRegistry.instance(server.port()))
                .toArray(ServiceInstance[]::new);
        try {
            List<String> users = keys("user", Client.MANY);
            one.serve("scale", three[0], three[1]);
            List<String> before = answers(one, users);
            assertThat(before).containsOnly("A", "B");

            two.serve("scale", three);
            assertThat(answers(two, users)).isEqualTo(before);

            one.close();
            one = gateway().service("scale", three).start();
            assertThat(answers(one, users)).isEqualTo(before);
            assertThat(answers(one, keys("new", 100))).containsOnly("A", "B", "C");
        } finally {
            servers.forEach(DisposableServer::disposeNow);
        }
    }

    private static List<String> answers(TestGateway gateway, List<String> users) {
        HttpClient client = HttpClient.create().host("127.0.0.1").port(gateway.port());
        return Flux.fromIterable(users)
                .flatMapSequential(
                        user -> client.headers(headers -> headers.set(TestGateway.USER, user))
                                .get()
                                .uri("/scale/")
                                .responseContent()
                                .aggregate()
                                .asString(),
                        32)
                .collectList()
                .block();
    }

    @Test
    void racingFirstRequestsThroughGatewaysWithDifferentRingsEndOnOneInstance() throws Exception {
        // Both know both instances, and each would place every key on another.
        one.serve("race", a.instance(), b.instance("ring-draining", "true"));
        two.serve("race", a.instance("ring-draining", "true"), b.instance());
        for (String user : keys("user", 100)) {
            List<String> answers = Race.run(4, n -> (n % 2 == 0 ? one : two).backendOf("/race/", user));
            assertThat(answers).containsOnly(answers.get(0)).isSubsetOf("A", "B");
        }
    }

    @Test
    void theIssuerOfAnIdAnswersThroughAnotherGateway() {
        for (TestGateway gateway : List.of(one, two)) {
            gateway.serve("mcp", a.instance(), b.instance(), c.instance());
        }
        for (String id : keys("s", 30)) {
            Stream.of(a, b, c)
                    .forEach(backend -> backend.wireMock()
                            .stubFor(get("/mcp/" + id)
                                    .willReturn(ok(backend.name()).withHeader("Mcp-Session-Id", id))));
            String issuer = answer(one.get("/mcp/" + id));
            assertThat(answer(two.get("/mcp/", "Mcp-Session-Id", id)))
                    .isEqualTo(issuer)
                    .isIn("A", "B", "C");
        }
    }

    @Test
    void aDeletedIdIsForgottenByEveryGateway() {
        a.wireMock().stubFor(get("/login/in").willReturn(ok("A").withHeader("Set-Cookie", "SID=s1")));
        a.wireMock().stubFor(get("/login/out").willReturn(ok("A").withHeader("Set-Cookie", "SID=; Max-Age=0")));
        one.serve("login", a.instance());
        two.serve("login", a.instance("ring-draining", "true"), b.instance());
        one.get("/login/in");
        assertThat(answer(two.get("/login/", "Cookie", "SID=s1"))).isEqualTo("A");

        one.get("/login/out", "Cookie", "SID=s1");

        soon().until(() -> answer(two.get("/login/", "Cookie", "SID=s1")).equals("B"));
    }

    @Test
    void aGatewayThatLagsDoesNotSteal() {
        two.serve("lag", a.instance());
        one.serve("lag", a.instance("ring-draining", "true"), c.instance());
        assertThat(one.backendOf("/lag/", "alice")).isEqualTo("C");

        assertThat(two.backendOf("/lag/", "alice")).isIn("C", "503");

        two.serve("lag", a.instance(), c.instance());
        assertThat(two.backendOf("/lag/", "alice")).isEqualTo("C");
        assertThat(one.backendOf("/lag/", "alice")).isEqualTo("C");
    }

    @Test
    void aSessionDoesNotBounceWhenOneGatewayAloneCannotReachItsInstance() {
        one.serve("split", a.instance("ring-id", "a"), b.instance("ring-id", "b"));
        two.serve("split", TestRegistry.instance(Programs.freePort(), "ring-id", "a"), b.instance("ring-id", "b"));
        List<String> users = keys("user", 40);
        assertThat(one.backendsOf("/split/", users).values()).containsOnly("A", "B");

        assertThat(two.backendsOf("/split/", users).values()).containsOnly("B");

        soon().untilAsserted(() ->
                assertThat(one.backendsOf("/split/", users).values()).containsOnly("B"));
        for (TestGateway gateway : List.of(two, one, two, one)) {
            assertThat(gateway.backendsOf("/split/", users).values()).containsOnly("B");
        }
    }

    @Test
    void noKeyReachesRedis() {
        one.serve("secret", a.instance());
        redis.call("CONFIG", "SET", "slowlog-max-len", 100_000, "slowlog-log-slower-than", 0);
        assertThat(one.backendOf("/secret/", "top-secret-user")).isEqualTo("A");
        redis.call("CONFIG", "SET", "slowlog-log-slower-than", -1);

        String commands = String.join(" ", redis.call("SLOWLOG", "GET", -1));
        assertThat(commands)
                .contains("secret/secret", a.address())
                .doesNotContain("top-secret-user", Layout.format(Digest.of("top-secret-user")));
    }

    @Test
    void aKeyThatOneGatewayRebalancesStaysThereThoughTheOtherWouldPlaceItElsewhere() {
        List<String> users = keys("key", 30);
        one.serve("cache", a.instance());
        two.serve("cache", a.instance(), b.instance("weight", "0.000001"));
        assertThat(one.backendsOf("/cache/", users).values()).containsOnly("A");

        one.serve("cache", a.instance("weight", "0.000001"), b.instance());

        soon().untilAsserted(() ->
                assertThat(one.backendsOf("/cache/", users).values()).containsOnly("B"));
        soon().untilAsserted(() ->
                assertThat(two.backendsOf("/cache/", users).values()).containsOnly("B"));
        assertThat(two.bean(RouteRegistry.class).routes().get("cache").moves(Reason.REBALANCED))
                .isZero();
    }

    @Test
    void aCanarysSessionStaysThereAndMovesOnBothGatewaysOnceItsInstanceIsRecalled() {
        List<TestGateway> both = List.of(one, two);
        List<String> users = keys("user", 30);
        both.forEach(gateway -> gateway.serve("canary", a.instance("version", "v1"), b.instance("version", "v2")));
        Map<String, String> homes = one.backendsOf("/canary/", users);
        assertThat(homes.values()).containsOnly("A", "B");
        both.forEach(
                gateway -> gateway.serve("canary", a.instance("version", "unlisted"), b.instance("version", "v2")));
        assertThat(two.backendsOf("/canary/", users)).isEqualTo(homes);

        one.serve("canary", a.instance("version", "v1"), b.instance("version", "bad"));

        assertThat(one.backendsOf("/canary/", users).values()).containsOnly("A");
        soon().untilAsserted(() ->
                assertThat(two.backendsOf("/canary/", users).values()).containsOnly("A"));
    }
}
