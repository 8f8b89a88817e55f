package dev.gatewaylb.ring.gateway;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serverError;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** {@code sticky: cookie}, on two gateways. */
class CookieTest {

    static final String FIRST = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    static final String SECOND = "ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj8=";
    static final String COOKIE = "{ name: Ring, args: { sticky: cookie } }";
    static final String ALL = "server.forward-headers-strategy: framework\ngateway.ring.refresh-interval: 1h\n"
            + ROUTES
            + Stream.of("plain", "other", "slide", "skew", "rotate", "lag", "many", "lost")
                    .map(name -> route(name, COOKIE))
                    .collect(Collectors.joining())
            + route("keyed", ring("sticky: cookie"))
            + route("retried", COOKIE, "Retry=2");

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    static final TestClock clock = new TestClock();
    static final TestClock ahead = new TestClock();

    @AutoClose
    static final TestGateway one =
            TestGateway.of(secrets(FIRST) + ALL).clock(clock).unobserved().start();

    @AutoClose
    static final TestGateway two = startAnHourLater();

    static TestGateway startAnHourLater() {
        advance(Duration.ofHours(1));
        ahead.advance(Duration.ofSeconds(30));
        return TestGateway.of(secrets(FIRST) + ALL).clock(ahead).unobserved().start();
    }

    static String secrets(String... secrets) {
        return "gateway.ring.secrets: [" + String.join(", ", secrets) + "]\n";
    }

    static void advance(Duration duration) {
        clock.advance(duration);
        ahead.advance(duration);
    }

    /** A client that keeps the ring's cookie. */
    static final class Browser {
        String cookie;
        HttpResponse<String> last;

        String visit(TestGateway gateway, String path, String... headers) {
            List<String> all = new ArrayList<>(List.of(headers));
            if (cookie != null) {
                all.addAll(List.of("Cookie", cookie));
            }
            last = gateway.get(path, all.toArray(String[]::new));
            set().forEach(header -> cookie = header.substring(0, header.indexOf(';')));
            return Client.answer(last);
        }

        List<String> set() {
            return last.headers().allValues("Set-Cookie").stream()
                    .filter(header -> header.contains("ring-"))
                    .toList();
        }
    }

    /** A session on A, which then drains on both gateways: only its cookie leads back there. */
    static Browser onA(String service) {
        one.serve(service, a.instance());
        Browser browser = new Browser();
        assertThat(browser.visit(one, "/" + service)).isEqualTo("A");
        List.of(one, two).forEach(gateway -> gateway.serve(service, a.instance("ring-draining", "true"), b.instance()));
        return browser;
    }

    @AfterEach
    void reset() {
        a.reset();
        b.reset();
    }

    @Test
    void theCookieIsSetOnceWithSafeAttributesAndShowsNoAddress() {
        Browser browser = onA("plain");
        assertThat(browser.set())
                .singleElement()
                .asString()
                .matches("ring-\\p{XDigit}{10}=[\\w-]+; Path=/; HttpOnly; SameSite=Lax");
        String decoded =
                new String(Base64.getUrlDecoder().decode(browser.cookie.split("=", 2)[1]), StandardCharsets.ISO_8859_1);
        assertThat(List.of(browser.cookie, decoded))
                .allSatisfy(text -> assertThat(text).doesNotContain("127.0.0.1", ":" + a.port()));

        assertThat(browser.visit(one, "/plain")).isEqualTo("A");
        assertThat(browser.set()).isEmpty();
        assertThat(browser.last.headers().firstValue("Cache-Control")).isEmpty();

        Browser secure = new Browser();
        secure.visit(one, "/plain", "X-Forwarded-Proto", "https");
        assertThat(secure.set()).singleElement().asString().contains("; Secure");
    }

    @Test
    void aChangedCutOrForeignCookieIsReplaced() {
        String good = onA("plain").cookie;
        String foreign = onA("other").cookie;
        String name = good.substring(0, good.indexOf('=') + 1);
        assertThat(foreign).doesNotStartWith(name);
        String changed = good.substring(0, 60) + (good.charAt(60) == 'x' ? 'y' : 'x') + good.substring(61);

        for (String bad : List.of(
                changed,
                good.substring(0, good.length() - 1),
                name + foreign.split("=", 2)[1],
                name,
                name + "%%\"",
                name + "A".repeat(5000))) {
            Browser browser = new Browser();
            browser.cookie = bad;
            assertThat(browser.visit(one, "/plain")).isEqualTo("B");
            assertThat(browser.set()).hasSize(1);
        }
        assertThat(one.get("/plain", "Cookie", changed + "; " + good).body())
                .as("beside a stale one")
                .isEqualTo("A");
    }

    @Test
    void theCookieDecidesAndTheKeyPlacesOnlyThoseWithout() {
        Browser browser = onA("keyed");
        assertThat(browser.visit(one, "/keyed", USER, "u")).isEqualTo("A");

        List.of(one, two).forEach(gateway -> gateway.serve("keyed", a.instance(), b.instance()));
        assertThat(one.backendsOf("/keyed", keys("u", 40)))
                .isEqualTo(two.backendsOf("/keyed", keys("u", 40)))
                .containsValues("A", "B");
    }

    @Test
    void expirySlidesWithUseAndNeverComesEarly() {
        Browser browser = onA("slide");
        for (int i = 0; i < 3; i++) {
            advance(Duration.ofSeconds(100));
            assertThat(browser.visit(one, "/slide")).isEqualTo("A");
            assertThat(browser.set()).isEmpty();
            advance(Duration.ofMinutes(30));
            assertThat(browser.visit(one, "/slide")).isEqualTo("A");
            assertThat(browser.set()).hasSize(1);
        }
        advance(Duration.ofMinutes(34));
        assertThat(browser.visit(one, "/slide")).isEqualTo("B");
    }

    @Test
    void gatewaysWithDifferentClocksHonourEachOthersCookies() {
        Browser browser = onA("skew");
        for (TestGateway gateway : List.of(two, one, two, one)) {
            advance(Duration.ofMinutes(30));
            assertThat(browser.visit(gateway, "/skew")).isEqualTo("A");
            assertThat(browser.visit(gateway.equals(one) ? two : one, "/skew")).isEqualTo("A");
        }
    }

    @Test
    void secretsRotateWithNoSessionLostAndAttributesFollowTheirProperties() {
        Browser browser = onA("rotate");
        String sealedByFirst = browser.cookie;
        try {
            two.refresh(secrets(SECOND, FIRST) + ALL);
            assertThat(browser.visit(two, "/rotate")).isEqualTo("A");
            two.refresh(secrets(SECOND) + ALL);
            assertThat(browser.visit(two, "/rotate")).isEqualTo("A");
            assertThat(two.get("/rotate", "Cookie", sealedByFirst).body()).isEqualTo("B");

            two.refresh(
                    secrets(FIRST) + ALL
                            + "gateway.ring.cookie: { name: my-ring, path: /shop, domain: example.com, max-age: 2h, http-only: no, same-site: none, partitioned: yes }");
            browser.visit(two, "/rotate");
            assertThat(browser.set())
                    .singleElement()
                    .asString()
                    .startsWith("my-ring-")
                    .contains(
                            "Path=/shop",
                            "Domain=example.com",
                            "Max-Age=7200",
                            "Secure",
                            "Partitioned",
                            "SameSite=None")
                    .doesNotContain("HttpOnly");
        } finally {
            two.refresh(secrets(FIRST) + ALL);
        }
    }

    @Test
    void underRetryItIsSetOnceBesideTheBackendsCookiesAndKeptFromSharedCaches() {
        one.serve("retried", a.instance("weight", "1e9"), b.instance());
        a.wireMock().stubFor(get("/retried").willReturn(serverError()));
        b.wireMock()
                .stubFor(get("/retried")
                        .willReturn(ok("B").withHeader("Set-Cookie", "cart=1; Path=/", "theme=dark")
                                .withHeader("Cache-Control", "public, max-age=60, s-maxage=600")
                                .withHeader("CDN-Cache-Control", "max-age=600")));
        Browser browser = new Browser();

        assertThat(browser.visit(one, "/retried")).isEqualTo("B");

        assertThat(browser.last.headers().allValues("Set-Cookie")).hasSize(3).contains("cart=1; Path=/", "theme=dark");
        assertThat(browser.last.headers().allValues("Cache-Control")).containsExactly("private, max-age=60");
        assertThat(browser.last.headers().allValues("CDN-Cache-Control")).containsExactly("no-store");
        assertThat(browser.visit(one, "/retried/next"))
                .as("the session began where its first request was answered")
                .isEqualTo("B");
    }

    @Test
    void aLostInstancesSessionMovesOnceAndStays() {
        Browser browser = onA("lost");
        one.serve("lost", a.instance(), b.instance());
        a.kill();
        await().until(() -> browser.visit(one, "/lost").equals("B"));

        a.restart();
        assertThat(browser.visit(one, "/lost")).isEqualTo("B");
    }

    @Test
    void aGatewayThatLagsLooksAgainAndDoesNotSteal() {
        two.serve("lag", a.instance("ring-id", "A"));
        one.serve("lag", b.instance("ring-id", "B"));
        Browser browser = new Browser();
        browser.visit(two, "/lag");
        int reads = one.registry().reads("lag");
        long started = System.nanoTime();

        for (int i = 0; i < 6; i++) {
            assertThat(browser.visit(one, "/lag")).isEqualTo("503");
            assertThat(browser.set()).isEmpty();
        }
        assertThat((long) one.registry().reads("lag") - reads)
                .isBetween(1L, 2 + Duration.ofNanos(System.nanoTime() - started).toSeconds());

        // No event and no poll: only the cookie makes it look.
        one.registry().list("lag", List.of(a.instance("ring-id", "A"), b.instance("ring-id", "B")));
        await().until(() -> browser.visit(one, "/lag").equals("A"));
    }

    @Test
    void thousandsOfSessionsSurviveScaleOutASwitchOfGatewayAndARestart() {
        List<LiveBackend> fleet = LiveBackend.fleet("node", 11);
        try {
            one.serve("many", LiveBackend.instances(fleet.subList(0, 10)));
            List<Browser> browsers =
                    Stream.generate(Browser::new).limit(Client.MANY).toList();
            Map<Browser, String> placed = Client.inParallel(8, browsers, browser -> browser.visit(one, "/many"));
            assertThat(new HashSet<>(placed.values())).hasSize(10);

            // A process that has seen none of them, with one more instance, is all three at once.
            try (TestGateway restarted = TestGateway.of(secrets(FIRST) + ROUTES + route("many", COOKIE))
                    .clock(ahead)
                    .service("many", LiveBackend.instances(fleet))
                    .unobserved()
                    .start()) {
                assertThat(Client.inParallel(8, browsers, browser -> browser.visit(restarted, "/many")))
                        .isEqualTo(placed);
            }
        } finally {
            fleet.forEach(LiveBackend::close);
        }
    }
}
