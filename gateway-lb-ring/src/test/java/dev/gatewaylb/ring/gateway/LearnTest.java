package dev.gatewaylb.ring.gateway;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serverError;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathMatching;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Session ids that the backend issues. Each is issued by A, which then drains, so only a pin can lead back to it. */
class LearnTest {

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = TestGateway.of(ROUTES
                    + route("cookie", "{ name: Ring, args: { learn: 'cookie:SID' } }")
                    + route("header", "{ name: Ring, args: { learn: 'header:X-Session' } }")
                    + route("mcp", "{ name: Ring, args: { learn: 'header:Mcp-Session-Id' } }")
                    + route("keyed", ring("learn: 'cookie:SID'"))
                    + route("retried", "{ name: Ring, args: { learn: 'cookie:SID', on-retry: next } }", "Retry=1"))
            .properties("spring.cloud.gateway.server.webflux.httpclient.max-header-size=64KB")
            .clock(clock)
            .start();

    static final Inside inside = new Inside(gateway);

    @AfterEach
    void reset() {
        a.reset();
        b.reset();
    }

    static void answers(String action, String header, String... values) {
        a.wireMock().stubFor(any(urlPathMatching(".*/" + action)).willReturn(ok("A").withHeader(header, values)));
    }

    static void issue(String route, String header, String value) {
        gateway.serve(route, a.instance());
        answers("login", header, value);
        assertThat(gateway.get("/" + route + "/login").body()).isEqualTo("A");
        gateway.serve(route, a.instance("ring-draining", "true"), b.instance());
    }

    static String withCookie(String path, String id) {
        return gateway.get(path, "Cookie", "theme=dark; SID=" + id).body();
    }

    @Test
    void aRotatedIdIsFollowedAndTheOldOneForgotten() {
        issue("cookie", "Set-Cookie", "SID=\"first\"; Path=/; HttpOnly");
        assertThat(withCookie("/cookie", "first")).isEqualTo("A");

        answers("rotate", "Set-Cookie", "other=1", "SID=second; Path=/", "SID=; Path=/old; Max-Age=0");
        withCookie("/cookie/rotate", "first");

        assertThat(withCookie("/cookie", "second")).isEqualTo("A");
        assertThat(withCookie("/cookie", "first")).as("a parallel request").isEqualTo("A");
        clock.advance(Duration.ofMinutes(1));
        await().until(() -> withCookie("/cookie", "first").equals("B"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SID=",
                "SID=x; Max-Age=0",
                "SID=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT",
                "SID=x; Expires=Sun, 06 Nov 1994 08:49:37 GMT"
            })
    void aDeletedIdIsForgotten(String deletion) {
        issue("cookie", "Set-Cookie", "SID=doomed");
        long pins = inside.pins("cookie");

        answers("logout", "Set-Cookie", deletion);
        assertThat(withCookie("/cookie/logout", "doomed")).isEqualTo("A");

        assertThat(withCookie("/cookie", "doomed")).isEqualTo("B");
        assertThat(inside.pins("cookie")).isEqualTo(pins - 1);
    }

    @Test
    void aMadeUpIdMakesNoPinEvenIfTheBackendEchoesIt() {
        gateway.serve("header", a.instance());
        long pins = inside.pins("header");
        answers("echo", "X-Session", "forged-0");

        keys("forged", 50).forEach(id -> gateway.get("/header", "X-Session", id));
        gateway.get("/header/echo", "X-Session", "forged-0");

        assertThat(inside.pins("header")).isEqualTo(pins);
    }

    @Test
    void aDeleteEndsASessionOnlyInMcp() {
        for (List<String> route : List.of(List.of("header", "X-Session", "A"), List.of("mcp", "Mcp-Session-Id", "B"))) {
            issue(route.get(0), route.get(1), "s1");
            String path = "/" + route.get(0);

            assertThat(gateway.send(gateway.request(path, route.get(1), "s1").DELETE())
                            .body())
                    .isEqualTo("A");

            assertThat(gateway.get(path, route.get(1), "s1").body()).isEqualTo(route.get(2));
        }
    }

    @Test
    void anIssuedIdComesBeforeTheKeyAndAnUnknownOneFallsBackOnIt() {
        issue("keyed", "Set-Cookie", "SID=issued");
        assertThat(gateway.backendOf("/keyed", "on-b")).isEqualTo("B");
        gateway.serve("keyed", a.instance(), b.instance("ring-draining", "true"));

        assertThat(gateway.get("/keyed", "Cookie", "SID=issued", USER, "on-b").body())
                .isEqualTo("A");
        assertThat(gateway.get("/keyed", "Cookie", "SID=stale", USER, "on-b").body())
                .isEqualTo("B");
    }

    @Test
    void anIdPastTheLimitIsNotLearned() {
        gateway.serve("header", a.instance());
        long pins = inside.pins("header");
        a.wireMock()
                .stubFor(any(urlPathMatching(".*/long"))
                        .willReturn(ok("A").withHeader("X-Session", "x".repeat(16 * 1024 + 1))));

        assertThat(gateway.get("/header/long").body()).isEqualTo("A");
        assertThat(inside.pins("header")).isEqualTo(pins);
    }

    @Test
    void anIdFromADiscardedAttemptIsNotLearned() {
        issue("retried", "Set-Cookie", "SID=kept");
        a.wireMock()
                .stubFor(any(urlPathMatching(".*/fails"))
                        .willReturn(serverError().withHeader("Set-Cookie", "SID=unseen")));

        assertThat(withCookie("/retried/fails", "kept")).isEqualTo("B");

        assertThat(withCookie("/retried", "kept")).isEqualTo("A");
        assertThat(inside.pins("retried")).isEqualTo(1);
    }
}
