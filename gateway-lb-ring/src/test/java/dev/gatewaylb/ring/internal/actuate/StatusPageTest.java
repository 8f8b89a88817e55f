package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.client.WireMock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Browser;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.Relay;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The page in headless Chromium. Screenshots go to {@code target/screenshots}. */
class StatusPageTest {

    static final String MARKUP = "<img src=x onerror=alert(1)><b>\"&amp;";

    static final List<String> SERVICES = List.of("cart", "fleet", "odd", "twin", "shop", "failing", "silent", "idle");

    static final TestClock clock = new TestClock();

    static Operator operator;

    @AutoClose
    static Browser browser;

    @AutoClose
    static Backend backend;

    @AutoClose
    static TestGateway gateway;

    /** What stands before the endpoint. If it gives a status, the request ends with that. */
    static volatile Function<ServerHttpRequest, Mono<HttpStatus>> guard = request -> Mono.empty();

    @AutoClose
    static Relay relay;

    @BeforeAll
    static void start() throws IOException {
        browser = Browser.start();
        backend = new Backend("A");
        WebFilter guarded = (exchange, chain) -> guard.apply(exchange.getRequest())
                .map(exchange.getResponse()::setStatusCode)
                .hasElement()
                .flatMap(refused -> refused ? exchange.getResponse().setComplete() : chain.filter(exchange));
        TestGateway.Builder builder =
                TestGateway.of(yaml("shares: { v1: 90, v2: 10 }")).clock(clock).bean("guard", WebFilter.class, guarded);
        SERVICES.forEach(service -> builder.service(service, backend.instance("ring-id", "only", "version", "v1")));
        gateway = builder.start();
        operator = new Operator(gateway, "/manage/ring");
        relay = new Relay(gateway.port());
    }

    private static String yaml(String split) {
        return """
                management:
                  endpoints.web: { exposure.include: ring, base-path: /manage }
                  endpoint.ring.access: unrestricted
                gateway.ring.services.shop.split: { %s }
                gateway.ring.services.failing.ejection.statuses: 500
                """.formatted(split)
                + ROUTES
                + SERVICES.stream().map(service -> route(service, ring())).collect(Collectors.joining())
                + route("twin", ring("sticky: none")).replace("/twin/**", "/other/**");
    }

    @AfterEach
    void thePageLoadedNothingFromOutsideAndBrokeNoRule() {
        guard = request -> Mono.empty();
        relay.mend();
        assertThat(browser.errors()).isEmpty();
        assertThat((List<?>) browser.run("return performance.getEntriesByType('resource').map(each => each.name)"))
                .allMatch(url -> url.toString().startsWith(uri("").toString()));
    }

    private static URI uri(String path) {
        return URI.create("http://127.0.0.1:" + relay.port() + "/manage/ring" + path);
    }

    private static void open(String service, int width, boolean dark) {
        browser.open(uri("/ui#service=" + service), width, dark);
        browser.awaitText("#routes", service);
    }

    private static void awaitNone(String selector) {
        await().pollInSameThread().until(() -> browser.count(selector) == 0);
    }

    /** Leaves the page, so that no later call of it can fail, and takes the failed calls off the browser's log. */
    private static void assertOnlyCallsFailed() {
        browser.open(URI.create("about:blank"), 1200, false);
        assertThat(browser.errors()).isNotEmpty().allMatch(error -> error.contains("Failed to load resource"));
    }

    @Test
    void anOperatorExplainsPreviewsAndDrains() {
        gateway.serve("cart", backend.instance("ring-id", "cart-1"), backend.instance("ring-id", "cart-2"));
        Map<String, String> homes = TestGateway.inParallel(2, keys("user", 12), user -> {
            gateway.backendOf("/cart/", user);
            return operator.explain("cart", user).get("instance").asText();
        });
        open("cart", 1200, false);
        assertThat(browser.count("#shares path")).isEqualTo(2);

        browser.submit("#key", "user-7");
        browser.awaitText("#explained .lead", homes.get("user-7"), "pinned");
        assertThat(browser.run("return performance.getEntries().map(each => each.name).join()")
                        .toString())
                .doesNotContain("user-7");

        browser.submit("#add", "cart-3");
        browser.awaitText("#previewed", "of keys move", "0 live pins break");
        assertThat(browser.count("#moved path")).isBetween(60, 100);

        browser.click("#rows tr:first-child button");
        browser.awaitText("#verdict", "Not safe to stop", "It is not draining");
        browser.click("#drain");
        browser.awaitText("#verdict", "This drain is local");
        assertThat(operator.instance("cart", "cart-1").get("state").asText()).isEqualTo("draining");
        browser.screenshot("drain");

        browser.click("#preview-removal");
        browser.awaitText("#previewed", Collections.frequency(homes.values(), "cart-1") + " live pins break");
        gateway.serve("cart", backend.instance("ring-id", "cart-2"));
        browser.awaitText("#previewed", "The ring has changed");
        assertThat(browser.count("#rows tr")).isEqualTo(1);
    }

    @Test
    void theFirstRouteIsExplainedUntilAnotherIsChosenEvenWithTheSameId() {
        gateway.serve("twin", backend.instance("ring-id", "only"));
        open("twin", 1200, false);

        assertThat(browser.text("#route option:checked")).isEqualTo("twin");
        browser.submit("#key", "user");
        browser.awaitText("#explained .lead", "only", "new");

        browser.click("#route option[value='twin-2']");
        assertThat(browser.text("#explained")).isEmpty();
        browser.submit("#key", "user");
        browser.awaitText("#explained .lead", "only", "ring");
    }

    @Test
    void versionsShowTheirSharesAndSessionsAndARecall() {
        gateway.serve(
                "shop",
                backend.instance("ring-id", "shop-1", "version", "v1"),
                backend.instance("ring-id", "shop-2", "version", "v1"),
                backend.instance("ring-id", "shop-3", "version", "v1"),
                backend.instance("ring-id", "shop-4", "version", "v2"),
                backend.instance("ring-id", "shop-5", "version", MARKUP));
        List<String> homes = keys("user", 40).stream()
                .map(user -> {
                    gateway.backendOf("/shop/", user);
                    return operator.explain("shop", user).get("instance").asText();
                })
                .toList();
        int onCanary = Collections.frequency(homes, "shop-4");
        assertThat(onCanary).isPositive();

        open("shop", 360, false);
        assertThat(tile("v1")).contains("\n90.0%", "3 instances", (40 - onCanary) + " pins");
        assertThat(tile("v2")).contains("\n10.0%", "1 instance", "\n" + onCanary + " pin");
        assertThat(tile(MARKUP)).contains("draining", "\n0.0%", "not in split.shares");
        assertThat(browser.run("return document.documentElement.scrollWidth")).isEqualTo(360L);

        gateway.serve(
                "shop",
                backend.instance("ring-id", "shop-1", "version", "v1"),
                backend.instance("ring-id", "shop-2", "version", "v1"),
                backend.instance("ring-id", "shop-3", "version", "v1"),
                backend.instance("ring-id", "shop-4", "version", "v2"));
        operator.post(
                "/services/shop", Operator.JSON, "{\"instance\": \"shop-1\", \"drain\": true, \"deadline\": \"10m\"}");
        open("shop", 1200, false);
        browser.submit("#key", "user-7");
        browser.click("#version option[value='v2']");
        browser.submit("#add", "shop-5");
        browser.awaitText("#previewed", "of keys move");
        assertThat(Double.parseDouble(browser.text("#previewed b").replace("%", "")))
                .as("about half of the canary's tenth")
                .isBetween(3.0, 7.0);
        browser.screenshot("status-page");

        gateway.refresh(yaml("shares: { v1: 90, v2: 10 }, recall: [ v2 ]"));
        browser.comeBack();
        browser.awaitText("#versions", "recalled");
        assertThat(tile("v1")).contains("100.0% of new sessions", "set to 90.0%");
        assertThat(tile("v2")).contains("recalled", "\n0.0% of new sessions");

        browser.run("document.getElementById('preview').reset()");
        browser.submit("#remove", "shop-4");
        browser.awaitText("#previewed", "0 live pins break");
        assertThat(operator.instance("shop", "shop-4").get("safeToStop").asBoolean())
                .isTrue();
        for (String two : List.of("shop-6, shop-7", "shop-2, shop-3")) {
            open("shop", 1200, false);
            browser.run("document.getElementById('preview').reset()");
            browser.submit("#add", two);
            browser.awaitText("#previewed", "of keys move");
            browser.open(URI.create("about:blank"), 1200, false);
        }
        open("shop", 1200, false);
    }

    private static String tile(String version) {
        return IntStream.rangeClosed(1, browser.count("#versions li"))
                .mapToObj(i -> browser.text("#versions li:nth-child(" + i + ")"))
                .filter(text -> text.startsWith(version))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void onAPhoneADrainGetsADeadlineAndCountsDownToIt() {
        gateway.serve(
                "idle", backend.instance("ring-id", "a"), backend.instance("ring-id", "b", "note", "x".repeat(200)));
        browser.open(uri("/ui/#service=idle"), 360, false);
        browser.awaitText("#routes", "idle");
        browser.click("#rows tr:last-child button");
        browser.awaitText("#verdict", "Not safe to stop");

        browser.submit("#deadline", "soon");
        browser.awaitText("#drain-error", "deadline", "soon");
        assertThat(browser.errors()).singleElement().asString().contains("400");
        browser.run("document.getElementById('deadline').value = ''");
        browser.submit("#deadline", "10m");
        // The gateway's clock stands still, so only the page can have counted this.
        browser.awaitText("#verdict", "draining", "ends in 9:5");
        assertThat(browser.text("#drain-error")).isEmpty();
        assertThat(operator.instance("idle", "b").get("secondsUntilDeadline").asInt())
                .isEqualTo(600);
        assertThat(browser.inSight("#stop")).isTrue();
        browser.screenshot("deadline-phone");

        browser.submit("#deadline", "90s");
        browser.awaitText("#rows", "ends in 1:");
        clock.advance(Duration.ofSeconds(90));
        browser.comeBack();
        browser.awaitText("#rows", "deadline passed");

        browser.click("#drain");
        browser.awaitText("#verdict", "active");
        awaitNone(".countdown");
    }

    @Test
    void whatIsSafeOnOneGatewayIsNotGreen() {
        gateway.serve(
                "odd", backend.instance("ring-id", "stays"), backend.instance("ring-id", "leaves", "weight", "0"));
        open("odd", 1200, false);

        browser.click("#rows tr:first-child button");

        browser.awaitText("#verdict", "Safe on this gateway only", "Other gateways may have sessions");
        assertThat(browser.text("#rows tr:first-child button")).isEqualTo("Safe on this gateway only");
        assertThat(browser.count("#verdict .good, #rows button.good")).isZero();
    }

    @Test
    void troubleInTheRegistryAndInOtherServicesShowsAtFirstSight() throws IOException {
        try (Relay dark = new Relay(backend.port())) {
            dark.goDark();
            gateway.serve(
                    "failing",
                    backend.instance("ring-id", "well"),
                    TestRegistry.instance(Programs.freePort(), "ring-id", MARKUP));
            gateway.serve("silent", TestRegistry.instance(dark.port(), "ring-id", "mute"));
            Socket unanswered = gateway.open("/silent/", TestGateway.USER + ": user");
            await().pollInterval(Duration.ofMillis(50)).until(() -> {
                clock.advance(Duration.ofMillis(250));
                return operator.instance("silent", "mute").get("state").asText().equals("suspect");
            });
            keys("user", 40).forEach(user -> gateway.backendOf("/failing/", user));
            await().until(() -> operator.read("/services/failing").toString().contains("ejected"));
            gateway.registry().behave("twin", TestRegistry.Behaviour.THROWS);
            gateway.awaitRead("twin");

            open("odd", 360, false);

            assertThat(browser.text("#trouble"))
                    .contains(
                            "The registry fails for twin.",
                            "failing has 1 ejected instance: " + MARKUP,
                            "silent has 1 suspect instance: mute");
            assertThat(browser.inSight("#trouble")).isTrue();
            assertThat(browser.text("#well")).isEmpty();
            browser.screenshot("trouble-phone");
            browser.click("#trouble a[href$='silent']");
            browser.awaitText("#rows", "mute", "suspect");
            unanswered.close();
        } finally {
            gateway.registry().behave("twin", TestRegistry.Behaviour.ANSWERS);
            gateway.awaitRead("twin");
            gateway.serve("failing", backend.instance("ring-id", "well"));
            gateway.serve("silent", backend.instance("ring-id", "well"));
        }
        browser.comeBack();
        browser.awaitText("#well", "No trouble");
        assertThat(browser.count("#trouble li")).isZero();
    }

    @Test
    void whileTheGatewayIsAwayNoVerdictStandsAndWhenItIsBackErrorsClear() throws IOException {
        gateway.serve(
                "odd", backend.instance("ring-id", "stays"), backend.instance("ring-id", "leaves", "weight", "0"));
        open("odd", 1200, false);
        browser.click("#rows tr:first-child button");
        browser.awaitText("#verdict", "Safe on");

        relay.cut();
        browser.comeBack();

        browser.awaitText("#trouble", "The gateway does not answer", "What you see is old");
        assertThat(browser.text("#stop")).contains("Not known").doesNotContain("Safe", "Drain");
        assertThat(browser.text("#rows")).contains("Not known").doesNotContain("Safe");
        browser.click("#preview-removal");
        browser.awaitText("#previewed", "does not answer");
        browser.click("#rows tr:first-child button");

        relay.mend();
        browser.comeBack();

        browser.awaitText("#verdict", "Safe on");
        assertThat(browser.text("body")).doesNotContain("does not answer", "is old", "Not known");
        assertOnlyCallsFailed();
    }

    @Test
    void anAnswerThatIsOverdueMarksThePageAsOld() {
        open("odd", 1200, false);
        Sinks.Empty<HttpStatus> held = Sinks.empty();
        guard = request -> held.asMono();
        browser.comeBack();

        browser.run("const now = Date.now; Date.now = () => now() + 25_000");

        browser.awaitText("#trouble", "overdue", "What you see is old");
        held.tryEmitEmpty();
        awaitNone(".old");
    }

    @Test
    void aWriteRepeatsTheCsrfCookieAndARefusalIsExplained() {
        gateway.serve("odd", backend.instance("ring-id", "guarded"));
        guard = request -> Mono.just(HttpStatus.FORBIDDEN)
                .filter(status -> request.getMethod().equals(HttpMethod.POST)
                        && !"t0ken".equals(request.getHeaders().getFirst("X-XSRF-TOKEN")));
        open("odd", 1200, false);
        browser.click("#rows button");
        browser.awaitText("#drain", "Drain");

        browser.click("#drain");
        browser.awaitText("#drain-error", "403", "XSRF-TOKEN");
        browser.run("document.cookie = 'OLD-XSRF-TOKEN=other'; document.cookie = 'XSRF-TOKEN=t0ken'");
        browser.click("#drain");
        browser.awaitText("#verdict", "The drain reaches");

        guard = request -> Mono.just(HttpStatus.UNAUTHORIZED);
        browser.comeBack();
        browser.awaitText("#trouble", "You are not signed in");
        assertOnlyCallsFailed();
    }

    @Test
    void aThousandInstancesStayUsableAlsoOnAPhoneAndInTheDark() {
        // Another instance at its address ends the linger of the one from before.
        gateway.serve("fleet", backend.instance("ring-id", "pod-1"));
        gateway.serve(
                "fleet",
                IntStream.rangeClosed(1, 1000)
                        .mapToObj(i -> TestRegistry.instance(i, "ring-id", "pod-" + i, "weight", i == 777 ? "0" : "1"))
                        .toArray(ServiceInstance[]::new));
        open("fleet", 1200, true);
        browser.awaitText("#shown", "50 of 1,000 instances");
        browser.awaitText("#rows tr:first-child", "pod-777", "draining", "Safe on this gateway only");
        assertThat(browser.count("#shares path")).isEqualTo(999);
        Object darkPage = browser.run("return getComputedStyle(document.body).backgroundColor");
        browser.screenshot("thousand-dark");

        open("fleet", 360, false);
        browser.submit("#filter", "pod-99");
        browser.awaitText("#shown", "11 of 1,000 instances");
        assertThat(browser.run("return getComputedStyle(document.body).backgroundColor"))
                .isNotEqualTo(darkPage);
        assertThat(browser.run("return document.documentElement.scrollWidth")).isEqualTo(360L);
        browser.screenshot("thousand-phone");
        // Every later read of the state would carry them.
        gateway.serve("fleet", backend.instance("ring-id", "only"));
    }

    @Test
    void aWarningShowsAsTextUntilItIsCleared() {
        gateway.serve("odd", backend.instance("ring-id", "only"));
        Warnings warnings = gateway.bean(Warnings.class);
        warnings.raise(Warnings.Code.CLOCK_SKEW, "cart", "", MARKUP);

        open("odd", 360, false);
        browser.awaitText("#warnings li", "clock-skew", "cart", MARKUP, "Last seen at");
        String raised = clock.instant().truncatedTo(ChronoUnit.MILLIS).toString();
        clock.advance(Duration.ofMinutes(1));
        assertThat(operator.read("").get("warnings").findValuesAsText("lastSeen"))
                .contains(raised);
        assertThat(browser.count("#warnings img")).isZero();
        browser.screenshot("warning-phone");

        warnings.clear(Warnings.Code.CLOCK_SKEW, "cart", "");
        browser.comeBack();
        awaitNone("#warnings li");
    }

    @Test
    void anAnswerIsWithdrawnWhenItsInstanceChangesAndAFleetThatOnlyDrainsIsTrouble() {
        gateway.serve("odd", backend.instance("ring-id", "one"), backend.instance("ring-id", "two"));
        open("odd", 1200, false);
        browser.submit("#key", "user");
        browser.awaitText("#explained", "Next in line", "As of");

        try {
            List.of("one", "two").forEach(instance -> operator.drain("odd", instance, true));
            browser.comeBack();
            browser.awaitText("#explained", "has changed since that answer");
            browser.awaitText("#trouble", "odd has only draining instances");
            browser.submit("#key", "");
            browser.awaitText("#explained", "Next in line");
            assertThat(browser.text("#explained .name + .badge.warn:not(.lead *)"))
                    .isEqualTo("draining");
        } finally {
            List.of("one", "two").forEach(instance -> operator.drain("odd", instance, false));
        }
    }

    @Test
    void aFailedInstanceStaysAtTheTopWhileItIsOnTrial() throws IOException {
        try (Backend broken = new Backend("B")) {
            broken.wireMock().stubFor(WireMock.any(WireMock.anyUrl()).willReturn(WireMock.status(500)));
            gateway.serve("failing", backend.instance("ring-id", "well"), broken.instance("ring-id", "broken"));
            AtomicInteger users = new AtomicInteger();
            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(5))
                    .until(() -> {
                        String state = operator.instance("failing", "broken")
                                .get("state")
                                .asText();
                        if (!state.equals("trial")) {
                            gateway.get("/failing/", TestGateway.USER, "tried-" + users.incrementAndGet());
                            clock.advance(Duration.ofMillis(500));
                        }
                        return state.equals("trial");
                    });
            open("odd", 1200, false);
            browser.awaitText("#trouble", "failing has 1 failed instance on trial: broken");
        } finally {
            gateway.serve("failing", backend.instance("ring-id", "well"));
        }
    }

    @Test
    void aRefusedRefreshAndAMisspeltRecallShowUntilTheyAreMended() {
        gateway.serve("shop", backend.instance("ring-id", "only", "version", "v1"));
        String right = yaml("shares: { v1: 90, v2: 10 }");
        try {
            gateway.refresh(yaml("shares: { v1: 90, v2: 10 }, recal: [ v2 ]"));
            open("shop", 1200, false);
            browser.awaitText("#warnings", "refresh-refused", "stay as they were", "recal");

            gateway.refresh(right + route("broken", ring("tll: 5m")));
            browser.comeBack();
            browser.awaitText("#warnings", "refresh-refused", "The routes stay as they were", "tll");
            assertThat(browser.text("#warnings")).doesNotContain("recal");

            gateway.refresh(yaml("shares: { v1: 90, v2: 10 }, recall: 2"));
            browser.comeBack();
            browser.awaitText("#warnings", "split-unmatched", "split.recall names '2'");
            assertThat(browser.text("#warnings")).doesNotContain("refresh-refused");
        } finally {
            gateway.refresh(right);
        }
        awaitNone("#warnings li");
    }

    @Test
    void anUnknownServiceIsNamedAndASilentRegistryIsOneLine() {
        Warnings warnings = gateway.bean(Warnings.class);
        Map<String, String> silent = Map.of("cart", "No list.", "odd", "No list.", "shop", "No list.");
        warnings.replace(Warnings.Code.REGISTRY_SILENT, "test", silent);
        try {
            browser.open(uri("/ui#service=crat"), 1200, false);
            browser.awaitText("#trouble", "No route with Ring leads to crat. This is cart instead.");
            assertThat(browser.text("#warnings"))
                    .isEqualTo("registry-silent cart No list. The same goes for odd, shop.");
        } finally {
            warnings.replace(Warnings.Code.REGISTRY_SILENT, "test", Map.of());
        }
    }

    @Test
    void onATabletANameTakesOneLine() {
        gateway.serve("odd", backend.instance("ring-id", "checkout-service-7d9f8b6c5d-x2k9p"));
        for (int width : new int[] {834, 1024}) {
            open("odd", width, false);
            assertThat(browser.run("return document.querySelector('#rows .name').getClientRects().length"))
                    .isEqualTo(1L);
        }
    }

    @Test
    void markupInNamesAndMetadataShowsAsText() {
        gateway.serve(
                "odd", backend.instance("ring-id", MARKUP, "version", MARKUP, MARKUP, "<script>alert(2)</script>"));
        open("odd", 360, true);

        browser.awaitText("#rows", MARKUP);
        browser.submit("#key", "u1");
        browser.awaitText("#explained", MARKUP);
        browser.submit("#remove", MARKUP);
        browser.awaitText("#previewed", "100.0% of keys move");
        browser.click("#rows button");
        browser.awaitText("#metadata", MARKUP, "<script>alert(2)</script>");

        assertThat(browser.count("body img, body script")).isZero();
        assertThat(browser.run("return document.documentElement.scrollWidth")).isEqualTo(360L);
        browser.screenshot("markup-phone-dark");
    }
}
