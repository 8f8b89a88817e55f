package dev.gatewaylb.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Browser;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Relay;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The demo as a visitor sees it, and with it the endpoint on the newer Spring line. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DemoPageTest {

    @AutoClose
    static ConfigurableApplicationContext gateway;

    static Client client;

    @AutoClose
    static Browser started;

    @BeforeAll
    static void start() {
        gateway =
                SampleGateway.start("--spring.profiles.active=demo", "--server.port=0", "--server.shutdown=immediate");
        client = new Client(gateway.getEnvironment().getRequiredProperty("local.server.port", Integer.class));
    }

    @Test
    @Order(1) // It needs the fleet as it starts.
    void addingAndDrainingBreakSessionsOnlyWithoutPinsAndAKillBreaksItsOwn() {
        Browser browser = browser();
        browser.open(client.uri("/demo"), 1200, false);
        browser.awaitText("#backends", "backend-3");
        eventually(() -> browser.text("#auto .hint").matches("(?s)\\d{3,} sessions.*"));
        assertThat(broken(browser, "none")).isZero();

        browser.click("#add");
        eventually(() -> broken(browser, "none") >= 10);
        browser.awaitText("#backends", "backend-4");
        browser.click("#restart");
        browser.awaitText("#restart", "Restarting");
        eventually(() -> browser.text("#restart").equals("Restart it"));
        int afterAdding = broken(browser, "none");
        browser.click("[aria-label='Drain backend-1']");
        browser.awaitText("#backends", "draining");
        eventually(() -> broken(browser, "none") >= afterAdding + 15);
        assertThat(broken(browser, "auto")).isZero();
        browser.screenshot("demo");

        browser.click("[aria-label='Kill backend-2']");
        eventually(() -> broken(browser, "auto") >= 10);
        assertThat(browser.text("#auto .hint")).endsWith(" 0 failed");
        assertThat(browser.errors()).isEmpty();
    }

    @Test
    void onAPhoneAVisitorRecallsACanaryAndSeesTheDialogAndAnOutageEnd() throws IOException {
        Browser browser = browser();
        try (Relay relay = new Relay(client.port())) {
            browser.open(URI.create("http://127.0.0.1:" + relay.port() + "/demo"), 360, false);
            browser.awaitText("#backends", "v1");
            relay.cut();
            browser.awaitText("#away", "figures are old");
            browser.click("#run");
            browser.awaitText("#error", "The demo does not answer");
            relay.mend();
            eventually(() -> (browser.text("#away") + browser.text("#error")).isEmpty());

            relay.goDark();
            browser.awaitText("#away", "figures are old");
            relay.cut();
            relay.forgetConnections();
            relay.mend();
            eventually(() -> browser.text("#away").isEmpty());

            post("/services/counter", "{\"instance\": \"backend-3\", \"drain\": true}");
            eventually(() -> browser.text("#backends").matches("(?s).*backend-3\\s+draining.*"));
            post("/services/counter", "{\"instance\": \"backend-3\", \"drain\": false}");

            browser.click("#run");
            browser.awaitText("#backends", "v2");
            browser.click("#recall");
            browser.enter("iframe");
            browser.awaitText("#versions", "recalled");
            eventually(() -> Boolean.TRUE.equals(browser.run("return innerHeight >= document.body.offsetHeight")));
            browser.click("#rows tr:last-child button");
            browser.awaitText("#metadata", "ring-id");
            eventually(() -> browser.inSight("#stop"));
        }
    }

    /** Started on demand, so that the test without a browser runs where there is none. */
    private static Browser browser() {
        if (started == null) {
            started = Browser.start();
        }
        return started;
    }

    private static int broken(Browser browser, String sticky) {
        return Integer.parseInt(browser.text("#" + sticky + " b"));
    }

    private static void eventually(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(60)).pollInSameThread().until(condition);
    }

    @Test
    @Order(0)
    void theEndpointExplainsPreviewsAndDrains() {
        String home = json(client.get("/counter", Client.USER, "alice"))
                .get("backend")
                .asString();

        assertThat(json(client.get("/actuator/ring/routes/counter?key=alice"))
                        .get("instance")
                        .asString())
                .isEqualTo(home);
        assertThat(client.get("/actuator/ring/routes/counter", "Ring-Key", "alice")
                        .body())
                .contains("\"pinned\"");
        assertThat(post("/routes/counter", "{\"key\": \"alice\"}").body()).contains("\"pinned\"");
        assertThat(post("/routes/counter", "{\"key\": alice").statusCode()).isEqualTo(400);
        // Gateways that have only just met give no exact count.
        eventually(() -> json(client.get("/actuator/ring/services/counter?remove=" + home))
                        .path("pinsBroken")
                        .asInt(0)
                > 0);
        assertThat(post("/services/counter", "{\"instance\": \"backend-3\", \"drain\": true}")
                        .body())
                .contains("\"draining\"");
        assertThat(post("/services/counter", "{\"instance\": \"backend-3\", \"drain\": false}")
                        .body())
                .contains("\"active\"");
        assertThat(client.get("/actuator/ring/services/nope").body()).contains("404", "Unknown service");
        assertThat(client.get("/actuator/prometheus").body()).contains("gateway_ring_decisions_total");
    }

    private static HttpResponse<String> post(String path, String body) {
        return client.send(client.request("/actuator/ring" + path, "Content-Type", "application/json")
                .POST(BodyPublishers.ofString(body)));
    }

    private static JsonNode json(HttpResponse<String> response) {
        return JsonMapper.shared().readTree(response.body());
    }
}
