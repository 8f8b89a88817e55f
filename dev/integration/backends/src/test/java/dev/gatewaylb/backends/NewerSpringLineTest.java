package dev.gatewaylb.backends;

import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.getRequestedFor;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serviceUnavailable;
import static com.github.tomakehurst.wiremock.client.WireMock.urlEqualTo;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static dev.gatewaylb.testing.TestRegistry.instance;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootVersion;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** The library is compiled on Boot 3.5. These are the paths that touch what Boot 4 changed. */
class NewerSpringLineTest {

    static final String RING = "'Ring=header:X-User-Id'";
    static final String COOKIE_RING = "{ name: Ring, args: { sticky: cookie } }";
    static final String DRAINING = "ring-draining";

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final TestGateway gateway = TestGateway.of(ROUTES
                    + route("cookie", COOKIE_RING)
                    + route("socket", COOKIE_RING)
                    + route("upload", RING)
                    + route("zoned", RING)
                    + route("retry", RING, "{ name: Retry, args: { retries: 1 } }"))
            .properties(
                    "gateway.ring.secrets=" + Base64.getEncoder().encodeToString(new byte[32]),
                    "spring.cloud.loadbalancer.zone=east",
                    "spring.cloud.loadbalancer.clients.zoned.configurations=zone-preference")
            .start();

    /** @param cookie from the 101; empty if it set none */
    record Greeting(String backend, String cookie) {}

    static DisposableServer greeter(String name) {
        return HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) -> response.sendWebsocket(
                        (in, out) -> out.sendString(Mono.just(name)).neverComplete()))
                .bindNow();
    }

    static Greeting connect(String cookie) {
        return HttpClient.newConnection()
                .headers(headers -> headers.set("Cookie", cookie))
                .websocket()
                .uri("ws://127.0.0.1:" + gateway.port() + "/socket")
                .handle((in, out) -> in.receive()
                        .asString()
                        .map(name ->
                                new Greeting(name, nameAndValue(in.headers().get("Set-Cookie", "")))))
                .blockFirst(Duration.ofSeconds(60));
    }

    static String nameAndValue(String setCookie) {
        return setCookie.replaceFirst(";.*", "");
    }

    @AfterEach
    void resetBackends() {
        a.reset();
        b.reset();
    }

    @Test
    void thisIsBootFour() {
        assertThat(SpringBootVersion.getVersion()).startsWith("4.");
    }

    @Test
    void aCookieKeepsItsSessionBesideTheBackendsOwn() {
        a.wireMock()
                .stubFor(get("/cookie")
                        .willReturn(ok("A").withHeader("Set-Cookie", "own=1")
                                .withHeader("Cache-Control", "public, max-age=5")));
        gateway.serve("cookie", a.instance());
        HttpResponse<String> first = gateway.get("/cookie");
        assertThat(first.headers().allValues("Set-Cookie")).hasSize(2).startsWith("own=1");
        assertThat(first.headers().allValues("Cache-Control")).containsExactly("private, max-age=5");
        String cookie = nameAndValue(first.headers().allValues("Set-Cookie").get(1));

        gateway.serve("cookie", a.instance(DRAINING, "true"), b.instance());

        assertThat(gateway.get("/cookie", "Cookie", "own=1; " + cookie).body()).isEqualTo("A");
        assertThat(gateway.get("/cookie", "Cookie", cookie + 'x').body()).isEqualTo("B");
    }

    @Test
    void aWebSocketGetsItsCookieOnThe101AndFailsOver() {
        DisposableServer one = greeter("one");
        DisposableServer two = greeter("two");
        try {
            gateway.serve("socket", instance(one.port()));
            String cookie = connect("other=1").cookie();
            assertThat(cookie).startsWith("ring-");
            gateway.serve("socket", instance(one.port(), DRAINING, "true"), instance(two.port()));
            assertThat(connect(cookie)).isEqualTo(new Greeting("one", ""));

            one.disposeNow();
            Greeting moved = connect(cookie);

            assertThat(moved.backend()).isEqualTo("two");
            assertThat(moved.cookie()).startsWith("ring-");
            assertThat(connect(moved.cookie())).isEqualTo(new Greeting("two", ""));
        } finally {
            one.disposeNow();
            two.disposeNow();
        }
    }

    @Test
    void aLargeBodyArrivesWholeAfterARefusedConnection() {
        byte[] body = new byte[3 << 20];
        new Random(1).nextBytes(body);
        try (Backend dying = new Backend("dying")) {
            // The pin is made without a connection that the gateway could keep.
            dying.wireMock().stubFor(get(anyUrl()).willReturn(ok("dying").withHeader("Connection", "close")));
            gateway.serve("upload", dying.instance());
            assertThat(gateway.backendOf("/upload", "u")).isEqualTo("dying");
            gateway.serve("upload", dying.instance(), b.instance());
        }

        HttpResponse<String> response =
                gateway.send(gateway.request("/upload", USER, "u").POST(BodyPublishers.ofByteArray(body)));

        assertThat(response.body()).isEqualTo("B");
        assertThat(b.wireMock().getAllServeEvents())
                .filteredOn(event -> event.getRequest().getUrl().equals("/upload"))
                .singleElement()
                .satisfies(event -> assertThat(event.getRequest().getBody()).isEqualTo(body));
    }

    @Test
    void aRetryStaysOnTheSessionsInstance() {
        gateway.serve("retry", a.instance());
        gateway.backendOf("/retry", "u");
        gateway.serve("retry", a.instance(), b.instance());

        a.wireMock().stubFor(get(anyUrl()).willReturn(serviceUnavailable()));
        assertThat(gateway.backendOf("/retry", "u")).isEqualTo("503");
        a.wireMock().verify(3, getRequestedFor(urlEqualTo("/retry")));
        a.reset();
        assertThat(gateway.backendOf("/retry", "u")).isEqualTo("A");
    }

    @Test
    void aZoneIsPreferredAndFollowsTheRegistryPastSpringsCache() {
        gateway.serve("zoned", a.instance("zone", "east"), b.instance("zone", "west"));
        assertThat(gateway.backendsOf("/zoned", keys("u", 20)).values()).containsOnly("A");
        gateway.serve("zoned", b.instance("zone", "west"));
        assertThat(gateway.backendsOf("/zoned", keys("new", 20)).values()).containsOnly("B");
    }

    @Test
    void aBadRouteStopsStartUp() {
        assertThatThrownBy(() -> TestGateway.of(ROUTES + route("cart", "'Ring=heder:X-User-Id'"))
                        .start()
                        .close())
                .hasStackTraceContaining("Ring on route 'cart' is wrong: key is 'heder:X-User-Id'");
    }
}
