package dev.gatewaylb.registries;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import org.junit.jupiter.api.Test;

class EurekaTest extends RegistryScenario<Eureka> {

    @Override
    Eureka startRegistry(Path directory) throws Exception {
        return new Eureka(directory);
    }

    /** One gateway reaches the server through a proxy, which stops. Its client goes on answering from its cache. */
    @Test
    void aGatewayThatHasLostTheServerSaysSoAndMovesNoPinEvenAfterARefresh() throws Exception {
        register("cached", "A");
        TestClock clock = new TestClock();
        try (Backend proxy = new Backend("proxy")) {
            proxy.wireMock().stubFor(any(anyUrl()).willReturn(aResponse().proxiedFrom(registry.origin())));
            try (TestGateway informed = cookieGateway(clock).start();
                    TestGateway cutOff = cookieGateway(clock)
                            .properties("test.eureka=http://" + proxy.address())
                            .properties("management.endpoints.web.exposure.include=refresh")
                            .start()) {
                Service service = service(cutOff, "cached");
                eventually(() -> assertThat(cutOff.backendOf("/cached/", "u")).isEqualTo("A"));
                assertThat(status(cutOff, "cached").errors()).isZero();

                proxy.kill();
                eventually(() -> {
                    clock.advance(Duration.ofSeconds(5));
                    assertThat(silent(cutOff)).containsExactly("cached");
                });
                assertThat(status(cutOff, "cached").errors()).isPositive();
                long lastAnswer = status(cutOff, "cached").lastAnswer();
                clock.advance(Duration.ofMinutes(3));

                register("cached", "B");
                String onB = await().atMost(Duration.ofSeconds(30))
                        .until(
                                () -> informed.get("/cached/"),
                                response -> response.body().equals("B"))
                        .headers()
                        .firstValue("Set-Cookie")
                        .orElseThrow()
                        .split(";", 2)[0];
                assertThat(cutOff.get("/cached/", "Cookie", onB).headers().allValues("Set-Cookie"))
                        .isEmpty();

                assertThat(cutOff.send(cutOff.request("/actuator/refresh").POST(BodyPublishers.noBody()))
                                .statusCode())
                        .isEqualTo(200);
                for (int i = 0; i < 2; i++) {
                    long errors = status(cutOff, "cached").errors();
                    clock.advance(Duration.ofMinutes(1));
                    eventually(
                            () -> assertThat(status(cutOff, "cached").errors()).isGreaterThan(errors + 1));
                }
                assertThat(cutOff.backendOf("/cached/", "u")).isEqualTo("A");
                assertThat(service.members().listed()).hasSize(1);
                assertThat(status(cutOff, "cached").lastAnswer()).isEqualTo(lastAnswer);

                proxy.restart();
                eventually(() -> assertThat(silent(cutOff)).isEmpty());
                eventually(() ->
                        assertThat(cutOff.get("/cached/", "Cookie", onB).body()).isEqualTo("B"));
            }
        }
    }

    private TestGateway.Builder cookieGateway(TestClock clock) {
        return gatewayWithRoutes(route("cached", "{ name: Ring, args: { sticky: cookie } }"))
                .clock(clock)
                .properties("gateway.ring.secrets=" + Base64.getEncoder().encodeToString(new byte[32]));
    }

    /** The ring keeps Spring's cached list fresh, and must not put back what Eureka's client hides. */
    @Test
    void aRouteWithoutRingStillSendsNothingToAnInstanceOutOfService() throws Exception {
        register("own", "A", "B");
        awaitNewUsersOn("own", "A", "B");

        registry.setStatus(instance("own", "B"), Registry.Status.OUT_OF_SERVICE);
        awaitNewUsersOn("own", "A");
        awaitNewUsersOn("plain", "A");
    }
}
