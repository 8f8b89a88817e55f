package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import com.github.tomakehurst.wiremock.client.WireMock;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What both gateways do with a session id that the backend issues. */
public abstract class SessionIdContract extends SessionFixture {

    private static final String OTHER_SECRET = "MTIzNDU2Nzg5MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTI=";
    private static final String ID = "9F2C.node.a";

    /** {@code routes} is the key of the stack's routes. */
    protected SessionIdContract(String routes) {
        super(routes
                + learning("memory", "cookie:JSESSIONID", "memory")
                + learning("sealed-id", "cookie:JSESSIONID", "sealed-id")
                + learning("id-suffix", "cookie:JSESSIONID", "id-suffix")
                + learning("other", "cookie:JSESSIONID", "sealed-id")
                + learning("header", "header:Mcp-Session-Id", "sealedId")
                + learning("query-memory", "query:sid", "memory")
                + learning("query-sealed-id", "query:sid", "sealed-id")
                + learning("query-id-suffix", "query:sid", "id-suffix")
                + learning("strangers", "cookie:JSESSIONID", "memory")
                + learning("misnamed", "cookie:JSESSIONID", "id-suffix")
                + route(
                        "owner",
                        "{ name: Ring, args: { learn: 'cookie:JSESSIONID', sticky: id-suffix, on-unavailable: reject } }")
                + learning("lost", "cookie:SID", "sealed-id")
                // A live route on its way from a store to sealed ids.
                + "  - { id: old, uri: 'lb://switch', predicates: ['Path=/switch/**', 'Cookie=JSESSIONID, (?!r1[.]).*'], filters: [{ name: Ring, args: { learn: 'cookie:JSESSIONID', group: before } }] }\n"
                + "  - { id: before, uri: 'lb://switch', predicates: ['Path=/before/**'], filters: [{ name: Ring, args: { learn: 'cookie:JSESSIONID' } }] }\n"
                + learning("switch", "cookie:JSESSIONID", "sealed-id"));
    }

    private static String learning(String name, String learn, String sticky) {
        return route(name, "{ name: Ring, args: { learn: '" + learn + "', sticky: " + sticky + " } }");
    }

    private String logIn(String service) {
        return cookie(begin(service, ok("A").withHeader("Set-Cookie", "JSESSIONID=" + ID + "; Path=/")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"sealed-id", "id-suffix"})
    void anyGatewayFindsTheInstanceFromTheIdAloneHoweverOldItIs(String mode) {
        String cookie = logIn(mode);
        clock.advance(Duration.ofDays(400));

        assertThat(two.get("/" + mode, "Cookie", "theme=dark; " + cookie).body())
                .isEqualTo("A");
        assertThat(lastRequest(a).getHeader("Cookie")).isEqualTo("theme=dark; JSESSIONID=" + ID);
        assertThat(two.get("/" + mode).body()).as("a new session").isEqualTo("B");

        String value = cookie.split("=", 2)[1];
        assertThat(two.get("/actuator/ring/routes/" + mode, "Ring-Key", value).body())
                .contains("\"instance\":\"node.a\"", "\"reason\":\"pinned\"");
        String stop = "/actuator/ring/services/" + mode + "?instance=node.a";
        assertThat(two.get(stop).body()).contains("\"safeToStop\":false", "It has a session");
        clock.advance(Duration.ofHours(1));
        await().untilAsserted(() -> assertThat(two.get(stop).body()).contains("\"safeToStop\":true"));
    }

    @Test
    void aSealChangesOnlyTheIdAndTheClientKeepsOneValue() {
        String attributes = "; Path=/shop; secure; HttpOnly;SameSite=Lax";
        ResponseDefinitionBuilder response = ok("A").withHeader(
                        "Set-Cookie",
                        "JSESSIONID=\"" + ID + '"' + attributes,
                        "JSESSIONID=gone; Path=/old; Max-Age=0",
                        "other=" + ID);
        HttpResponse<String> issued = begin("sealed-id", response);
        List<String> lines = issued.headers().allValues("Set-Cookie");

        assertThat(lines.get(0)).matches("JSESSIONID=\"[\\w.-]{1,64}" + Pattern.quote(ID + '"' + attributes));
        assertThat(lines).endsWith("JSESSIONID=gone; Path=/old; Max-Age=0", "other=" + ID);
        clock.advance(Duration.ofMinutes(1));
        assertThat(two.get("/sealed-id/login", "Cookie", cookie(issued))
                        .headers()
                        .allValues("Set-Cookie"))
                .isEqualTo(lines);
    }

    @Test
    void anIdInAHeaderIsSealedAndAnEchoOfAnUnsealedOneIsNot() {
        String id = begin("header", ok("A").withHeader("Mcp-Session-Id", ID))
                .headers()
                .firstValue("Mcp-Session-Id")
                .orElseThrow();
        HttpResponse<String> next = two.get("/header/login", "Mcp-Session-Id", id);

        assertThat(next.headers().allValues("Mcp-Session-Id")).containsExactly(id);
        assertThat(lastRequest(a).getHeader("Mcp-Session-Id")).isEqualTo(ID);
        answers(b, "login", ok("B").withHeader("Mcp-Session-Id", "mine"));
        assertThat(two.get("/header/login", "Mcp-Session-Id", "mine").headers().allValues("Mcp-Session-Id"))
                .containsExactly("mine");
    }

    @Test
    void aBadSealIsAnIdThatNobodyIssued() {
        String good = logIn("sealed-id");
        String changed = good.substring(0, 20) + (good.charAt(20) == 'x' ? 'y' : 'x') + good.substring(21);

        for (String bad : List.of(
                "JSESSIONID=" + ID, changed, good + "x", good.substring(0, 58), "JSESSIONID=r1.", logIn("other"))) {
            assertThat(Client.answer(two.get("/sealed-id", "Cookie", bad)))
                    .as(bad)
                    .isEqualTo("B");
            assertThat(lastRequest(b).getHeader("Cookie")).isEqualTo(bad);
        }
    }

    /** Rules that stand before the route have seen the request with the seal in it. */
    @Test
    void aSealComesOffNothingButItsOwnValue() {
        String cookie = logIn("sealed-id");
        String value = cookie.split("=", 2)[1];
        String seal = value.replace(ID, "");
        String path = "/sealed-id/ad%1$smin/.%1$s./%2$s;x=%2$s?ro%1$sle=root&JSESSIONID=%2$s".formatted(seal, value);
        String others = "; ro%1$sle=root; copy=%2$s".formatted(seal, value);

        assertThat(two.get(path, "Cookie", cookie + others).body()).isEqualTo("A");
        assertThat(lastRequest(a).getUrl()).isEqualTo(path);
        assertThat(lastRequest(a).getHeader("Cookie")).isEqualTo("JSESSIONID=" + ID + others);
    }

    @Test
    void aSealThatTheClientEscapedComesOffTheQuery() {
        String value = begin("query-sealed-id", ok("sid=" + ID)).body().substring(4);

        assertThat(two.get("/query-sealed-id?copy=" + value + "&sid=" + value.replaceFirst("[.]", "%2E"))
                        .body())
                .isEqualTo("A");
        assertThat(lastRequest(a).getUrl()).endsWith("?copy=" + value + "&sid=" + ID);
    }

    @Test
    void aMadeUpEndingIsAnIdThatNobodyIssued() {
        serve("owner", a.instance("ring-id", "node.a"));

        assertThat(Client.keys("1.nobody", 3))
                .map(id -> Client.answer(one.get("/owner", "Cookie", "JSESSIONID=" + id)))
                .containsOnly("A");
    }

    @Test
    void aGatewayLooksForAnInstanceThatMayHaveComeBackUnderItsName() {
        String cookie = logIn("id-suffix");
        two.serve("id-suffix", b.instance());
        two.registry()
                .list("id-suffix", List.of(a.instance("ring-id", "node.a", "ring-draining", "true"), b.instance()));

        // Sooner than the next poll.
        await().atMost(Duration.ofSeconds(4))
                .until(() -> two.get("/id-suffix", "Cookie", cookie).body().equals("A"));
    }

    @Test
    void secretsRotate() {
        String cookie = logIn("sealed-id");
        try {
            two.refresh(yaml.replace(SECRET, OTHER_SECRET));
            await().until(() -> two.get("/sealed-id", "Cookie", cookie).body().equals("B"));
            two.refresh(yaml.replace(SECRET, OTHER_SECRET + ", " + SECRET));
            await().until(() -> two.get("/sealed-id", "Cookie", cookie).body().equals("A"));
        } finally {
            two.refresh(yaml);
        }
        await().until(() -> one.get("/sealed-id", "Cookie", cookie(two.get("/sealed-id/login", "Cookie", cookie)))
                .body()
                .equals("A"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "sealed-id", "id-suffix"})
    void anIdIsFoundBesideAStaleOneAndInThePath(String mode) {
        String cookie = logIn(mode);

        for (String sent : List.of("JSESSIONID=stale.gone; " + cookie, cookie + "; JSESSIONID=stale")) {
            assertThat(one.get("/" + mode, "Cookie", sent).body()).isEqualTo("A");
        }
        assertThat(one.get("/" + mode + "/cart;jsessionid=" + cookie.split("=", 2)[1] + "?x=1")
                        .body())
                .isEqualTo("A");
        assertThat(lastRequest(a).getUrl()).isEqualTo("/" + mode + "/cart;jsessionid=" + ID + "?x=1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "sealed-id"})
    void ofTwoLiveIdsTheFirstDecidesWhichIsTheMostSpecific(String mode) {
        serve(mode, b.instance("ring-id", "node.b"));
        answers(b, "login", ok("B").withHeader("Set-Cookie", "JSESSIONID=shop; Path=/" + mode + "/shop"));
        String shop = cookie(one.get("/" + mode + "/login"));
        clock.advance(Duration.ofSeconds(1));
        String root = logIn(mode);

        for (int round = 0; round < 2; round++) {
            assertThat(one.get("/" + mode + "/shop/cart", "Cookie", shop + "; " + root)
                            .body())
                    .isEqualTo("B");
            assertThat(one.get("/" + mode + "/home", "Cookie", root).body()).isEqualTo("A");
            clock.advance(Duration.ofMinutes(2));
        }
        assertThat(lastRequest(b).getHeader("Cookie")).isEqualTo("JSESSIONID=shop; JSESSIONID=" + ID);
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "sealed-id"})
    void aNewIdIsLearnedThoughTheSameResponseDeletesItsUnpartitionedTwin(String mode) {
        String cookie = cookie(begin(
                mode,
                ok("A").withHeader(
                                "Set-Cookie",
                                "JSESSIONID=partitioned; Path=/; Secure; Partitioned",
                                "JSESSIONID=; Path=/; Max-Age=0")));

        assertThat(one.get("/" + mode, "Cookie", cookie).body()).isEqualTo("A");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "sealed-id", "id-suffix"})
    void anIdThatALoginHasJustReplacedStillLeadsToItsIssuer(String mode) {
        String old = logIn(mode);
        answers(a, "rotate", ok("A").withHeader("Set-Cookie", "JSESSIONID=second.node.a"));
        String next = cookie(one.get("/" + mode + "/rotate", "Cookie", old));
        clock.advance(Duration.ofSeconds(59));

        assertThat(List.of(old, next))
                .map(cookie -> one.get("/" + mode, "Cookie", cookie).body())
                .containsOnly("A");
    }

    @Test
    void aRedirectThatCarriesTheIdCarriesItsSeal() {
        HttpResponse<String> issued = begin(
                "sealed-id",
                WireMock.status(302)
                        .withHeader("Set-Cookie", "JSESSIONID=" + ID)
                        .withHeader("Location", "/sealed-id/home;jsessionid=" + ID));

        String location = issued.headers().firstValue("Location").orElseThrow();
        assertThat(location).endsWith(cookie(issued).split("=", 2)[1]);
        assertThat(two.get(location).body()).isEqualTo("A");
    }

    @ParameterizedTest
    @ValueSource(strings = {"query-memory", "query-sealed-id", "query-id-suffix"})
    void anIdAtTheStartOfABodyIsKnownBeforeTheClientSeesIt(String service) {
        for (String form : List.of("0{\"sid\":\"%s\",\"upgrades\":[]}", "event: endpoint\ndata: /message?sid=%s\n\n")) {
            String body = form.formatted(ID);
            for (ResponseDefinitionBuilder response : List.of(
                    ok(body).withHeader("Content-Length", Integer.toString(body.length())),
                    ok(body).withHeader("Content-Type", "text/event-stream")
                            .withChunkedDribbleDelay(body.length() / 4, 40))) {
                Matcher id = Pattern.compile("[\\w.-]*" + ID)
                        .matcher(begin(service, response).body());

                assertThat(id.find()).isTrue();
                String seen = id.group();
                assertThat(id.replaceFirst(ID)).isEqualTo(body);
                assertThat(one.get("/" + service + "?EIO=4&sid=" + seen).body()).isEqualTo("A");
                assertThat(lastRequest(a).getUrl()).endsWith("?EIO=4&sid=" + ID);
            }
        }
    }

    @Test
    void aBodyPassesWholeAndAnIdPastItsFirstKibIsNotLookedAt() {
        String body = "x".repeat(1020) + " sid=late\n" + "y".repeat(200_000);

        assertThat(begin("query-memory", ok(body)).body()).isEqualTo(body);
        assertThat(lastRequest(a).getHeader("Accept-Encoding")).isEqualTo("identity");
        assertThat(one.get("/query-memory?sid=late").body()).isEqualTo("B");
    }

    @Test
    void aSessionWhoseInstanceIsLostBeginsAgainOnOneStandIn() {
        try (SessionBackend doomed = new SessionBackend("doomed");
                SessionBackend c = new SessionBackend("C");
                SessionBackend d = new SessionBackend("D")) {
            serve("lost", doomed.instance());
            List<User> users = User.many("user", 10);
            users.forEach(user -> user.visit(one, "/lost"));
            serve(
                    "lost",
                    TestRegistry.instance(Programs.freePort(), "ring-id", "127.0.0.1:" + doomed.port()),
                    c.instance(),
                    d.instance());

            for (User user : users) {
                assertThat(user.visit(two, "/lost")).isIn("C", "D").isEqualTo(user.visit(one, "/lost"));
            }
            assertThat(c.lost() + d.lost()).isEqualTo(users.size());
            assertThat(two.get("/actuator/ring/services/lost").body())
                    .contains("\"state\":\"ejected\"", "\"sessionsMoved\":10");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sealed-id", "id-suffix"})
    void aGatewayLooksForAnInstanceThatAnIdNamesAndItHasNotHeardOf(String mode) {
        String name = "new-" + mode;
        one.serve(mode, a.instance("ring-id", name));
        answers(a, "login", ok("A").withHeader("Set-Cookie", "JSESSIONID=1." + name));
        String cookie = cookie(one.get("/" + mode + "/login"));
        two.serve(mode, b.instance());
        two.registry().list(mode, List.of(a.instance("ring-id", name, "ring-draining", "true"), b.instance()));

        // Sooner than the next poll.
        await().atMost(Duration.ofSeconds(4))
                .until(() -> two.get("/" + mode, "Cookie", cookie).body().equals("A"));
    }

    @Test
    void aRouteSwitchesFromAStoreToSealedIdsUnderLiveSessions() {
        one.serve("switch", a.instance("ring-id", "node.a"));
        answers(a, "login", ok("A").withHeader("Set-Cookie", "JSESSIONID=stored"));
        String stored = cookie(one.get("/before/login"));
        String sealed = logIn("switch");

        assertThat(sealed).startsWith("JSESSIONID=r1.");
        assertThat(List.of(stored, sealed))
                .map(cookie -> one.get("/switch", "Cookie", cookie).body())
                .containsOnly("A");
    }

    @Test
    void idsThatNobodyIssuedRaiseAWarningUntilKnownOnesPrevail() {
        String cookie = logIn("strangers");
        for (int i = 0; i < 30; i++) {
            one.get("/strangers", "Cookie", "JSESSIONID=one-stale-client");
        }
        assertThat(warnings(one, "strangers")).isEmpty();

        Client.keys("secret", 20).forEach(id -> one.get("/strangers", "Cookie", "JSESSIONID=" + id));
        assertThat(warnings(one, "strangers"))
                .contains("unknown-ids", "sticky: auto")
                .doesNotContain("secret-");
        Client.keys("again", 21).forEach(turn -> one.get("/strangers", "Cookie", cookie));
        assertThat(warnings(one, "strangers")).isEmpty();
    }

    @Test
    void anIdThatDoesNotEndInItsIssuersNameRaisesAWarningAtOnce() {
        logIn("misnamed");
        assertThat(warnings(one, "misnamed")).isEmpty();

        begin("misnamed", ok("A").withHeader("Set-Cookie", "JSESSIONID=9F2C.tomcat1"));
        assertThat(warnings(one, "misnamed")).contains("unknown-ids", "jvmRoute");
    }
}
