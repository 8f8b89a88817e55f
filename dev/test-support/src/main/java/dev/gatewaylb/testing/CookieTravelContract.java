package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** What both gateways do when their own cookie is stripped, withheld, deleted or one of many. */
public abstract class CookieTravelContract extends SessionFixture {

    private static final String COOKIE = "{ name: Ring, args: { sticky: cookie } }";

    private final String routes;

    /** {@code routes} is the key of the stack's routes. */
    protected CookieTravelContract(String routes, Class<?>... configuration) {
        super(
                routes
                        + route("plain", COOKIE)
                        + route("saml", COOKIE)
                        + route("ignored", COOKIE)
                        + route("stripped", "RemoveRequestHeader=Cookie", COOKIE)
                        + route("narrow", "{ name: Ring, args: { sticky: cookie, cookie-path: /narrow } }"),
                configuration);
        this.routes = routes;
    }

    /** The {@code Cache-Control} that a client gets with its cookie, where the backend sets none. */
    protected final List<String> cacheControl() {
        return begin("plain", ok("A")).headers().allValues("Cache-Control");
    }

    @Test
    void theCookieIsReadAsTheClientSentIt() {
        String cookie = cookie(begin("stripped", ok("A")));

        assertThat(two.get("/stripped", "Cookie", cookie).body()).isEqualTo("A");
        assertThat(lastRequest(a).containsHeader("Cookie")).isFalse();
    }

    private List<String> cookiesOfPost(String path, String... headers) {
        return one
                .send(one.request(path, headers).POST(HttpRequest.BodyPublishers.noBody()))
                .headers()
                .allValues("Set-Cookie")
                .stream()
                .map(line -> line.split("[-=]", 2)[0])
                .toList();
    }

    @Test
    void aCookieThatABrowserWithheldIsNotReplacedUnlessTheBackendsIsToo() {
        begin("saml", ok("A"));
        assertThat(cookiesOfPost("/saml", "Sec-Fetch-Site", "same-site", "Origin", "https://www.example"))
                .containsExactly("ring");
        assertThat(cookiesOfPost("/saml", "Origin", one.uri("").toString())).containsExactly("ring");
        assertThat(warnings(one, "saml")).isEmpty();

        assertThat(cookiesOfPost("/saml", "Sec-Fetch-Site", "cross-site")).isEmpty();
        assertThat(cookiesOfPost("/saml", "Origin", "https://idp.example")).isEmpty();
        assertThat(warnings(one, "saml"))
                .as("the backend's own cookie would be withheld too")
                .isEmpty();

        answers(b, "acs", ok("B").withHeader("Set-Cookie", "SID=new"));
        assertThat(cookiesOfPost("/saml/acs", "Sec-Fetch-Site", "cross-site", "Cookie", "SID=old"))
                .containsExactly("SID");
        assertThat(cookiesOfPost("/saml/acs", "Sec-Fetch-Site", "cross-site")).containsExactly("SID", "ring");
    }

    @Test
    void clientsThatReturnOtherCookiesButNotOursRaiseAWarning() {
        begin("ignored", ok("A"));
        Client.keys("newcomer", 30).forEach(turn -> one.get("/ignored"));
        assertThat(warnings(one, "ignored")).isEmpty();

        Client.keys("SID=", 20).forEach(cookie -> one.get("/ignored", "Cookie", cookie));
        assertThat(warnings(one, "ignored")).contains("cookie-not-returned", "cookie-path");
    }

    @Test
    void aCookieThatALogoutDeletesStaysDeleted() {
        String cookie = cookie(begin("plain", ok("A")));
        String deletion = cookie.split("=", 2)[0] + "=; Path=/; Max-Age=0";
        answers(a, "logout", ok("A").withHeader("Set-Cookie", deletion));
        answers(a, "clear", ok("A").withHeader("Clear-Site-Data", "\"cache\", \"cookies\""));
        clock.advance(Duration.ofMinutes(10));

        assertThat(one.get("/plain/logout", "Cookie", cookie).headers().allValues("Set-Cookie"))
                .containsExactly(deletion);
        assertThat(one.get("/plain/clear", "Cookie", cookie).headers().allValues("Set-Cookie"))
                .isEmpty();
        assertThat(one.get("/plain", "Cookie", cookie).headers().allValues("Set-Cookie"))
                .as("a renewal was due")
                .hasSize(1);
    }

    @Test
    void aRouteSetsItsCookiesPath() {
        assertThat(begin("narrow", ok("A")).headers().firstValue("Set-Cookie").orElseThrow())
                .contains("; Path=/narrow;");
    }

    private String sixtyGroups(String arguments) {
        return yaml.substring(0, yaml.indexOf(routes))
                + routes
                + Client.keys("g", 60).stream()
                        .map(id ->
                                "  - { id: %1$s, uri: 'lb://%1$s', predicates: ['Path=/%1$s/**'], filters: [{ name: Ring, args: { sticky: cookie%2$s } }] }\n"
                                        .formatted(id, arguments.replace("ID", id)))
                        .collect(Collectors.joining());
    }

    @Test
    void sixtyCookiesOnOnePathRaiseAWarningThatTheirOwnPathsEnd() {
        try (TestGateway crowded = TestGateway.of(sixtyGroups("")).start()) {
            await().untilAsserted(() ->
                    assertThat(warnings(crowded, "g-\\d+")).contains("cookies-too-large", "60 groups", "cookie-path"));

            crowded.refresh(sixtyGroups(", cookie-path: /ID"));

            await().until(() -> warnings(crowded, "g-\\d+").isEmpty());
        }
    }

    /** The attributes of the gateway's cookie, which is the last that the response sets. */
    private static List<String> attributes(HttpResponse<String> response) {
        List<String> lines = response.headers().allValues("Set-Cookie");
        assertThat(lines.get(lines.size() - 1)).startsWith("ring-");
        return List.of(lines.get(lines.size() - 1).split("; ", -1));
    }

    private static long maxAge(List<String> attributes) {
        return attributes.stream()
                .filter(each -> each.startsWith("Max-Age="))
                .mapToLong(each -> Long.parseLong(each.substring(8)))
                .sum();
    }

    @Test
    void theCookieGoesWhereTheBackendsGoesAndLastsAsLongAlsoOnceItIsRenewed() {
        HttpResponse<String> issued = begin(
                "plain", ok("A").withHeader("Set-Cookie", "SID=1; SameSite=None; Secure; Partitioned; Max-Age=86400"));
        String cookie = attributes(issued).get(0);
        assertThat(attributes(issued)).contains("SameSite=None", "Secure", "Partitioned");
        assertThat(maxAge(attributes(issued))).isBetween(86_400L, 100_000L);

        // Far past the ttl, and with no word from the backend this time.
        serve("plain", a.instance("ring-id", "node.a"), b.instance("ring-id", "node.b"));
        clock.advance(Duration.ofHours(20));
        for (int i = 0; i < 4; i++) {
            HttpResponse<String> renewed = two.get("/plain", "Cookie", cookie, "Sec-Fetch-Site", "cross-site");
            assertThat(renewed.body()).isEqualTo("A");
            assertThat(attributes(renewed)).contains("SameSite=None", "Secure", "Partitioned");
            assertThat(maxAge(attributes(renewed))).isBetween(4 * 3_600L, 8 * 3_600L);
        }
    }

    @Test
    void theCookieIsWidenedAtOnceWhenALoginComesLater() {
        HttpResponse<String> first = begin("plain", ok("A"));
        assertThat(attributes(first))
                .contains("SameSite=Lax")
                .noneMatch(each -> each.matches("Max-Age=.*|Partitioned"));
        answers(a, "remember", ok("A").withHeader("Set-Cookie", "SID=1; Max-Age=600"));

        HttpResponse<String> login = one.get("/plain/remember", "Cookie", cookie(first));

        assertThat(maxAge(attributes(login))).isBetween(600L, 700L);
        assertThat(one.get("/plain/remember", "Cookie", attributes(login).get(0))
                        .headers()
                        .allValues("Set-Cookie"))
                .hasSize(1);
    }

    @Test
    void whatTheOperatorSetsWinsOverTheBackendsCookie() {
        String settings = "gateway.ring.cookie: { same-site: Lax, partitioned: false, max-age: off }\n";
        answers(a, "login", ok("A").withHeader("Set-Cookie", "SID=1; SameSite=None; Secure; Partitioned; Max-Age=600"));
        try (TestGateway strict =
                TestGateway.of(settings + yaml).service("saml", a.instance()).start()) {
            assertThat(attributes(strict.get("/saml/login")))
                    .contains("SameSite=Lax")
                    .noneMatch(each -> each.matches("Max-Age=.*|Partitioned"));

            strict.send(
                    strict.request("/saml", "Sec-Fetch-Site", "cross-site").POST(HttpRequest.BodyPublishers.noBody()));
            assertThat(warnings(strict, "saml")).contains("cookie-not-returned", "same-site");
        }
    }
}
