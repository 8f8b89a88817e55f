package dev.gatewaylb.integration.webmvc;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serverError;
import static dev.gatewaylb.integration.webmvc.Fleet.A;
import static dev.gatewaylb.integration.webmvc.Fleet.B;
import static dev.gatewaylb.integration.webmvc.Fleet.C;
import static dev.gatewaylb.integration.webmvc.Fleet.USERS;
import static dev.gatewaylb.integration.webmvc.Fleet.down;
import static dev.gatewaylb.integration.webmvc.Fleet.inFlight;
import static dev.gatewaylb.integration.webmvc.Fleet.up;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.answer;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.springframework.web.servlet.function.RequestPredicates.path;

import com.github.tomakehurst.wiremock.http.Fault;
import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.webmvc.RingHandlerFunctions;
import dev.gatewaylb.ring.webmvc.ServletKeyResolver;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.security.Principal;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.server.mvc.filter.RetryFilterFunctions;
import org.springframework.cloud.gateway.server.mvc.handler.GatewayRouterFunctions;
import org.springframework.context.annotation.Bean;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.ServerResponse;

@ExtendWith(Fleet.class)
class ServletGatewayTest {

    private static final String RING = "'Ring=header:" + USER + "'";
    private static final String RETRY = "{ name: Retry, args: { retries: 3 } }";
    private static final String BREAKER =
            "{ name: CircuitBreaker, args: { id: breaker, fallbackUri: 'forward:/fallback' } }";

    private static TestGateway gateway;

    /** Where the ring places each user among A, B and C. */
    private static Map<String, String> owners;

    static class Beans {
        @Bean
        RouterFunction<ServerResponse> javaRoutes() {
            RingOptions cookie = RingOptions.defaults().sticky(RingOptions.Mode.COOKIE);
            return GatewayRouterFunctions.route("java")
                    .GET("/java/{room}", RingHandlerFunctions.ring("java", RingOptions.key("path:room")))
                    .POST("/java/{room}", RingHandlerFunctions.ring("java", RingOptions.key("path:room")))
                    .filter(RetryFilterFunctions.retry(3))
                    .build()
                    .and(GatewayRouterFunctions.route("replaced")
                            .route(path("/replaced"), RingHandlerFunctions.ring("replaced", cookie))
                            .after((request, response) -> ServerResponse.ok().body("replaced"))
                            .build())
                    .andRoute(path("/fallback"), request -> ServerResponse.ok().body("fallback"));
        }

        @Bean
        ServletKeyResolver tenant() {
            return request -> request.headers().firstHeader("X-Tenant");
        }

        @Bean
        Filter login() {
            return (request, response, chain) -> chain.doFilter(
                    new HttpServletRequestWrapper((HttpServletRequest) request) {
                        @Override
                        public Principal getUserPrincipal() {
                            String name = getHeader("X-Login");
                            return name == null ? null : () -> name;
                        }
                    },
                    response);
        }
    }

    @BeforeAll
    static void start() {
        Awaitility.setDefaultPollInterval(Duration.ofMillis(10));
        String yaml = Fleet.ROUTES
                + route("owners", ring("sticky: none"))
                + route("pinned", RING)
                + route("plain")
                + """
                  - id: sources
                    uri: lb://sources
                    predicates: [ "Path=/sources/{room}/in,/sources/**" ]
                    filters:
                      - StripPrefix=1
                      - "Ring=header:X-User-Id, cookie:uid, query:u, path:Room, principal, bean:tenant, path"
                      - RemoveRequestHeader=X-User-Id
                """
                + route("address", "{ name: Ring, args: { key: [ 'host+ip' ], maxPins: 10 } }")
                + route("strict", ring("on-missing-key: reject", "on-unavailable: reject"))
                + route(
                        "cookie",
                        "{ name: Ring, args: { sticky: cookie } }",
                        RETRY,
                        "'SetResponseHeader=Cache-Control,public'")
                + route("learn", "{ name: Ring, args: { learn: 'cookie:SID' } }")
                + route("upload", RING)
                + route("reset", RING)
                + route("dead", RING)
                + route("empty", RING)
                + route("before", RETRY, RING)
                + route("after", RING, RETRY)
                + route("breaker", BREAKER, RING)
                + route("stream", RING)
                + route("abort", RING)
                + "gateway.ring.secrets: " + Base64.getEncoder().encodeToString(new byte[32]) + "\n"
                + "gateway.ring.services.plain.key: header:X-User-Id\n"
                + "resilience4j.timelimiter.configs.default.timeout-duration: 30s\n";
        TestGateway.Builder builder = TestGateway.of(yaml).sources(Beans.class);
        Stream.of("owners", "plain", "sources", "address", "learn", "reset", "before", "after", "java", "replaced")
                .forEach(service -> builder.service(service, Fleet.all()));
        gateway = builder.start();
        owners = gateway.backendsOf("/owners/", USERS);
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    private static String userOn(String backend) {
        return USERS.stream()
                .filter(user -> owners.get(user).equals(backend))
                .findFirst()
                .orElseThrow();
    }

    private static List<String> cookies(HttpResponse<String> response) {
        return response.headers().allValues("Set-Cookie");
    }

    @Test
    void sessionsStayWhenInstancesJoin() {
        gateway.serve("pinned", up(A));
        gateway.backendsOf("/pinned/", USERS);
        gateway.serve("pinned", Fleet.all());

        assertThat(gateway.backendsOf("/pinned/", USERS).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/pinned/", Client.keys("new", 24)).values())
                .containsOnly("A", "B", "C");
    }

    @Test
    void aRouteWithoutRingStaysRoundRobinThoughItsServiceHasAKeyForClients() {
        assertThat(Stream.generate(() -> gateway.backendOf("/plain/", "u1")).limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
    }

    @Test
    void aKeyLandsOnOneInstanceFromEverySource() {
        for (String backend : List.of("A", "B", "C")) {
            String user = userOn(backend);
            assertThat(Stream.of(
                                    gateway.get("/sources/", USER, user),
                                    gateway.get("/sources/", "Cookie", "a=1; uid=" + user),
                                    gateway.get("/sources/?u=" + user),
                                    gateway.get("/sources/" + user + "/in"),
                                    gateway.get("/sources/", "X-Login", user),
                                    gateway.get("/sources/", "X-Tenant", user))
                            .map(Client::answer))
                    .containsOnly(backend);
        }
    }

    @Test
    void thePathIsTheOneThatTheClientSent() {
        for (String user : USERS.subList(0, 8)) {
            String path = "/sources/" + user;
            assertThat(answer(gateway.get(path))).isEqualTo(gateway.backendOf("/owners/", path));
        }
    }

    @Test
    void hostAndAddressMakeOneKey() {
        for (String host : USERS.subList(0, 8)) {
            assertThat(gateway.raw("/address/", "Host: " + host))
                    .isEqualTo(gateway.backendOf("/owners/", host + "+127.0.0.1"));
        }
    }

    @Test
    void requestsWithoutAKeySpread() {
        assertThat(Stream.generate(() -> answer(gateway.get("/owners/"))).limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
    }

    @Test
    void aStrictRouteRefusesAMissingKeyAndASecondOwner() {
        gateway.serve("strict", down(A), up(B), up(C));

        HttpResponse<String> keyless = gateway.get("/strict/");
        assertThat(keyless.statusCode()).isEqualTo(400);
        assertThat(keyless.body()).isEqualTo("The request needs a session key, from header:X-User-Id.\n");
        HttpResponse<String> unavailable = gateway.get("/strict/", USER, userOn("A"));
        assertThat(unavailable.statusCode()).isEqualTo(503);
        assertThat(unavailable.headers().firstValue("Retry-After")).hasValue("1");
    }

    @Test
    void aCookieIsSetOnceUnderRetryAndThenDecides() {
        gateway.serve("cookie", up(A));
        A.wireMock()
                .stubFor(get("/cookie/first")
                        .inScenario("retry")
                        .whenScenarioStateIs("Started")
                        .willReturn(serverError())
                        .willSetStateTo("well"));
        A.wireMock()
                .stubFor(get("/cookie/first")
                        .inScenario("retry")
                        .whenScenarioStateIs("well")
                        .willReturn(ok("A").withHeader("Set-Cookie", "own=1")));

        HttpResponse<String> first = gateway.get("/cookie/first");
        gateway.serve("cookie", Fleet.all());

        assertThat(cookies(first)).hasSize(2).startsWith("own=1");
        assertThat(first.headers().allValues("Cache-Control")).containsExactly("private");
        String cookie = cookies(first).get(1).split(";", 2)[0];
        for (int i = 0; i < 4; i++) {
            HttpResponse<String> later = gateway.get("/cookie/", "Cookie", cookie);
            assertThat(answer(later)).isEqualTo("A");
            assertThat(cookies(later)).isEmpty();
        }
    }

    @Test
    void aResponseThatAFilterReplacedStillGetsTheCookie() {
        HttpResponse<String> response = gateway.get("/replaced");

        assertThat(answer(response)).isEqualTo("replaced");
        assertThat(cookies(response)).singleElement().asString().startsWith("ring-");
        assertThat(response.headers().allValues("Cache-Control")).containsExactly("private");
    }

    @Test
    void aLearnedIdGoesBackToItsIssuer() {
        Fleet.ALL.forEach(backend -> backend.wireMock()
                .stubFor(get("/learn/login")
                        .willReturn(ok(backend.name()).withHeader("Set-Cookie", "SID=of" + backend.name()))));
        List<String> issuers = Stream.generate(() -> answer(gateway.get("/learn/login")))
                .limit(3)
                .toList();

        assertThat(issuers).containsExactlyInAnyOrder("A", "B", "C");
        for (String issuer : issuers) {
            assertThat(Stream.generate(() -> answer(gateway.get("/learn/", "Cookie", "SID=of" + issuer)))
                            .limit(3))
                    .containsOnly(issuer);
        }
    }

    @Test
    void aRefusedUploadArrivesWholeAtTheNextInstanceAndThePinFollows() {
        String user = userOn("A");
        gateway.serve("upload", up(A), up(B));
        assertThat(gateway.backendOf("/upload/", user)).isEqualTo("A");
        gateway.serve("upload", down(A), up(B));
        byte[] body = new byte[3 << 20];
        new Random(1).nextBytes(body);

        HttpResponse<String> response =
                gateway.send(gateway.request("/upload/", USER, user).POST(BodyPublishers.ofByteArray(body)));

        assertThat(answer(response)).isEqualTo("B");
        assertThat(B.wireMock().getAllServeEvents().get(0).getRequest().getBody())
                .isEqualTo(body);
        gateway.serve("upload", up(A), up(B));
        assertThat(gateway.backendOf("/upload/", user)).isEqualTo("B");
    }

    @Test
    void aRequestThatReachedAnInstanceIsNotSentAgain() {
        A.wireMock().stubFor(any(anyUrl()).willReturn(aResponse().withFault(Fault.CONNECTION_RESET_BY_PEER)));

        HttpResponse<String> response =
                gateway.send(gateway.request("/reset/", USER, userOn("A")).POST(BodyPublishers.ofString("pay")));

        assertThat(response.statusCode()).isEqualTo(500);
        assertThat(Fleet.ALL)
                .map(each -> each.wireMock().getAllServeEvents().size())
                .containsExactly(1, 0, 0);
        await().until(() -> inFlight(gateway, "reset") == 0);
    }

    @Test
    void aServiceThatNobodyServesGives503() {
        gateway.serve("dead", down(A), down(B));

        HttpResponse<String> dead = gateway.get("/dead/", USER, "u1");
        assertThat(dead.statusCode()).isEqualTo(503);
        assertThat(dead.body()).isEqualTo("No instance accepted the connection.\n");
        assertThat(gateway.backendOf("/empty/", "u1")).isEqualTo("503");
    }

    @ParameterizedTest
    @ValueSource(strings = {"before", "after", "java"})
    void aRetryStaysOnTheSessionsInstance(String route) {
        String user = userOn("A");
        String path = "/" + route + "/" + user;
        assertThat(gateway.backendOf(path, user)).isEqualTo("A");
        A.reset();
        Stream.of(A, B).forEach(backend -> backend.wireMock().stubFor(get(path).willReturn(serverError())));

        assertThat(gateway.backendOf(path, user)).isEqualTo("500");
        assertThat(A.wireMock().getAllServeEvents()).hasSizeGreaterThan(1);
        assertThat(B.wireMock().getAllServeEvents()).isEmpty();
        A.reset();
        assertThat(gateway.backendOf(path, user)).isEqualTo("A");
        await().until(() -> inFlight(gateway, route) == 0);
    }

    @Test
    void aCircuitBreakerFallsBackOnlyWhenNoInstanceIsLeft() {
        gateway.serve("breaker", down(A), up(B));
        assertThat(gateway.backendOf("/breaker/", userOn("A"))).isEqualTo("B");

        gateway.serve("breaker", down(A), down(B));
        assertThat(gateway.backendOf("/breaker/", userOn("A"))).isEqualTo("fallback");
        await().until(() -> inFlight(gateway, "breaker") == 0);
    }

    @Test
    void theHandlersOfAJavaRouteShareItsPins() {
        gateway.serve("java", up(A));
        List<String> rooms = Client.keys("/java/room", 8);
        rooms.forEach(gateway::get);
        gateway.serve("java", Fleet.all());

        assertThat(rooms)
                .map(room -> answer(gateway.send(gateway.request(room).POST(BodyPublishers.noBody()))))
                .containsOnly("A");
        assertThat(gateway.bean(RouteRegistry.class).routes())
                .containsKey("java")
                .doesNotContainKey("java-2");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStreamIsInFlightUntilEitherSideEndsIt(boolean clientLeaves) throws IOException {
        byte[] event = "9\r\ndata: 1\n\n\r\n".getBytes(US_ASCII);
        try (ServerSocket backend = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            backend.setSoTimeout(30_000);
            gateway.serve("stream", TestRegistry.instance(backend.getLocalPort()));
            try (Socket client = gateway.open("/stream/", USER + ": " + clientLeaves);
                    Socket stream = backend.accept()) {
                stream.getOutputStream()
                        .write(
                                "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
                                        .getBytes(US_ASCII));
                stream.getOutputStream().write(event);
                assertThat(client.getInputStream().readNBytes(12))
                        .asString(US_ASCII)
                        .isEqualTo("HTTP/1.1 200");
                assertThat(inFlight(gateway, "stream")).isOne();

                if (clientLeaves) {
                    client.setSoLinger(true, 0);
                    client.close();
                } else {
                    stream.getOutputStream().write("0\r\n\r\n".getBytes(US_ASCII));
                }
                // A servlet learns that its client has gone only when it next writes.
                await().ignoreExceptions().until(() -> {
                    boolean over = inFlight(gateway, "stream") == 0;
                    if (clientLeaves && !over) {
                        stream.getOutputStream().write(event);
                    }
                    return over;
                });
            }
        }
    }

    @Test
    void clientsThatAbortUploadsEjectNobody() throws IOException {
        gateway.serve("abort", up(A), up(B));
        gateway.send(gateway.request("/abort/", USER, "u1").POST(BodyPublishers.ofString("whole")));
        List<String> users =
                USERS.stream().filter(user -> owners.get(user).equals("A")).toList();
        for (int i = 0; i < 6; i++) {
            try (Socket client = new Socket(InetAddress.getLoopbackAddress(), gateway.port())) {
                String head = "POST /abort/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n%s: %s\r\n\r\npart";
                client.getOutputStream()
                        .write(head.formatted(USER, users.get(i % 2)).getBytes(US_ASCII));
                await().until(() -> inFlight(gateway, "abort") == 1);
            }
            await().until(() -> inFlight(gateway, "abort") == 0);
        }

        assertThat(gateway.backendOf("/abort/", users.get(0))).isEqualTo("A");
    }
}
