package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.client.WireMock;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Browser;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sessions that carry their own pin, counted over two gateways. */
class EstimateTest {
    static final TestClock clock = new TestClock();
    static final Map<String, String> RINGS = Map.of(
            "cookie", "{ name: Ring, args: { sticky: cookie } }",
            "sealed", "{ name: Ring, args: { sticky: sealed-id, learn: 'cookie:SID' } }");

    @AutoClose
    static final Backend stable = issuing("v1");

    @AutoClose
    static final Backend canary = issuing("v2");

    static final List<Integer> ports = List.of(Programs.freePort(), Programs.freePort());

    @AutoClose
    static final TestGateway first = start(0);

    @AutoClose
    static final TestGateway second = start(1);

    static Backend issuing(String name) {
        Backend backend = new Backend(name);
        backend.wireMock()
                .stubFor(WireMock.get(WireMock.urlMatching(".*/login"))
                        .atPriority(1)
                        .willReturn(WireMock.ok(name)
                                .withHeader("Set-Cookie", "SID={{randomValue type='UUID'}}; Path=/")
                                .withTransformers("response-template")));
        return backend;
    }

    static TestGateway start(int number) {
        TestGateway.Builder builder = TestGateway.of(
                        """
            management.endpoints.web.exposure.include: ring
            gateway.ring:
              secrets: %s
              peers: { port: %d, addresses: ['127.0.0.1:%d', '127.0.0.1:%d'] }
              split.shares: { v1: 75, v2: 25 }
            """.formatted(Operator.SECRET, ports.get(number), ports.get(0), ports.get(1))
                                + ROUTES
                                + route("cookie", RINGS.get("cookie"))
                                + route("sealed", RINGS.get("sealed")))
                .clock(clock);
        RINGS.keySet()
                .forEach(service ->
                        builder.service(service, stable.instance("version", "v1"), canary.instance("version", "v2")));
        return builder.start();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cookie", "sealed"})
    void eachSessionCountsOnceWhicheverGatewaysItReachesUntilItsTtlIsOver(String service) {
        await().atMost(Duration.ofSeconds(60))
                .until(() -> new Operator(first).read("").get("gateways").asInt() == 2);
        Map<String, Integer> sessions = new HashMap<>();
        List<String> cookies = new ArrayList<>();
        // The clock stands still, so every session begins in the same millisecond.
        for (int user = 0; user < 600; user++) {
            HttpResponse<String> login = (user % 3 == 0 ? first : second).get("/" + service + "/login");
            sessions.merge(login.body(), 1, Integer::sum);
            cookies.add(login.headers().allValues("Set-Cookie").stream()
                    .map(line -> line.split(";", -1)[0])
                    .collect(Collectors.joining("; ")));
        }
        cookies.subList(0, 300).forEach(cookie -> first.get("/" + service + "/cart", "Cookie", cookie));

        for (TestGateway gateway : List.of(first, second)) {
            assertThat(estimates(gateway, service))
                    .hasSize(2)
                    .allSatisfy((version, estimate) ->
                            assertThat(estimate).isCloseTo(sessions.get(version), Percentage.withPercentage(5)));
        }

        clock.advance(Duration.ofMinutes(20));
        cookies.subList(0, 100).forEach(cookie -> second.get("/" + service + "/cart", "Cookie", cookie));
        clock.advance(Duration.ofMinutes(11));
        assertThat(estimates(first, service).values().stream()
                        .mapToInt(each -> each)
                        .sum())
                .isBetween(95, 105);
    }

    @Test
    void thePageMarksItAsAnEstimateAndSaysWhatIsOnlyThisGateways() {
        await().atMost(Duration.ofSeconds(60))
                .until(() -> new Operator(first).read("").get("gateways").asInt() == 2);
        clock.advance(Duration.ofHours(1));
        second.get("/cookie/login");
        try (Browser browser = Browser.start()) {
            browser.open(first.uri("/actuator/ring/ui#service=cookie"), 1200, false);
            browser.awaitText("#versions", "about 1 session (estimated)", "about 0 sessions (estimated)");
            assertThat(browser.text("#instances thead")).contains("Requests/s\non this gateway");
            assertThat(browser.text("#route-table thead")).contains("Pins moved\non this gateway");

            browser.submit("#key", "Cookie: a=b; c=d");
            browser.awaitText("#explained", "the session is not in it");
            assertThat(browser.text("#explained")).doesNotContain("Its key is");
        }
        clock.advance(Duration.ofHours(1));
    }

    private static Map<String, Integer> estimates(TestGateway gateway, String service) {
        return Operator.items(new Operator(gateway).read("/services/" + service).get("versions")).stream()
                .collect(Collectors.toMap(
                        each -> each.get("version").asText(),
                        each -> each.get("sessionsEstimate").asInt()));
    }
}
