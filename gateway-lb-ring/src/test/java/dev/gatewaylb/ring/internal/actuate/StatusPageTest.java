package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Browser;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/** The page in headless Chromium. Screenshots go to {@code target/screenshots}. */
class StatusPageTest {

    static final String MARKUP = "<img src=x onerror=alert(1)><b>\"&amp;";

    @AutoClose
    static Browser browser;

    @AutoClose
    static Backend backend;

    @AutoClose
    static TestGateway gateway;

    @BeforeAll
    static void start() {
        browser = Browser.start();
        backend = new Backend("A");
        gateway = TestGateway.of("""
                        management:
                          endpoints.web: { exposure.include: ring, base-path: /manage }
                          endpoint.ring.access: unrestricted
                        """ + ROUTES + route("cart", ring()) + route("fleet", ring()) + route("odd", ring())
                        + route("twin", ring("sticky: none")) + route("twin", ring()))
                .start();
    }

    @AfterEach
    void thePageLoadedNothingFromOutsideAndBrokeNoRule() {
        assertThat(browser.errors()).isEmpty();
        assertThat((List<?>) browser.run("return performance.getEntriesByType('resource').map(each => each.name)"))
                .allMatch(url ->
                        url.toString().startsWith(gateway.uri("/manage/ring").toString()));
    }

    private static void open(String service, int width, boolean dark) {
        browser.open(gateway.uri("/manage/ring/ui#service=" + service), width, dark);
        browser.awaitText("#routes", service);
    }

    @Test
    void anOperatorExplainsPreviewsAndDrains() {
        gateway.serve("cart", backend.instance("ring-id", "cart-1"), backend.instance("ring-id", "cart-2"));
        Operator operator = new Operator(gateway, "/manage/ring");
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
        browser.screenshot("light");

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
    void ofTwoRoutesWithOneIdTheChosenOneIsExplained() {
        gateway.serve("twin", backend.instance("ring-id", "only"));
        open("twin", 1200, false);

        browser.click("#route option[value='twin']");
        browser.submit("#key", "user");
        browser.awaitText("#explained .lead", "only", "ring");

        browser.click("#route option[value='twin-2']");
        browser.submit("#key", "user");
        browser.awaitText("#explained .lead", "only", "new");
    }

    @Test
    void aThousandInstancesStayUsableAlsoOnAPhoneAndInTheDark() {
        gateway.serve(
                "fleet",
                IntStream.rangeClosed(1, 1000)
                        .mapToObj(i -> TestRegistry.instance(i, "ring-id", "pod-" + i, "weight", i == 777 ? "0" : "1"))
                        .toArray(ServiceInstance[]::new));
        open("fleet", 1200, true);
        browser.awaitText("#shown", "50 of 1,000 instances");
        browser.awaitText("#rows tr:first-child", "pod-777", "draining", "Safe to stop");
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
    }

    @Test
    void aWarningShowsAsTextUntilItIsCleared() {
        gateway.serve("odd", backend.instance("ring-id", "only"));
        Warnings warnings = gateway.bean(Warnings.class);
        warnings.raise(Warnings.Code.CLOCK_SKEW, "cart", "", MARKUP);

        open("odd", 360, false);
        browser.awaitText("#warnings li", "clock-skew", MARKUP);
        assertThat(browser.count("#warnings img, #warnings b")).isZero();
        browser.screenshot("warning-phone");

        warnings.clear(Warnings.Code.CLOCK_SKEW, "cart", "");
        await().until(() -> browser.count("#warnings li") == 0);
    }

    @Test
    void markupInNamesAndMetadataShowsAsText() {
        gateway.serve("odd", backend.instance("ring-id", MARKUP, MARKUP, "<script>alert(2)</script>"));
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
