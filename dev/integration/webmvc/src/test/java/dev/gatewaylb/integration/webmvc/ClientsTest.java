package dev.gatewaylb.integration.webmvc;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serviceUnavailable;
import static dev.gatewaylb.integration.webmvc.Fleet.A;
import static dev.gatewaylb.integration.webmvc.Fleet.B;
import static dev.gatewaylb.integration.webmvc.Fleet.C;
import static dev.gatewaylb.integration.webmvc.Fleet.USERS;
import static dev.gatewaylb.integration.webmvc.Fleet.down;
import static dev.gatewaylb.integration.webmvc.Fleet.up;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.http.RequestMethod;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestGateway;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.context.annotation.Bean;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.Disposable;

@ExtendWith(Fleet.class)
class ClientsTest {

    private static final String YAML = """
            gateway.ring.defaults: { sticky: cookie, on-missing-key: reject }
            gateway.ring.services:
              cart.key: [ "header:X-User-Id", "cookie:uid", "query:u" ]
              grown.key: header:X-User-Id
              versioned: { key: "header:X-User-Id", split: { shares: { v1: 1, v2: 0 }, match.dev-ann: "cookie:dev=ann" } }
              versioned-keyless.split.match.dev-ann: cookie:dev=ann
              broken: { key: "header:X-User-Id", ejection.failures: off }
              strict: { key: "header:X-User-Id", on-unavailable: reject }
            spring.cloud.loadbalancer.retry:
              enabled: true
              max-retries-on-next-service-instance: 2
              retryable-status-codes: 503
            """;

    private static TestGateway gateway;
    private static TestGateway application;

    /** Where the gateway places each user among A, B and C. */
    private static Map<String, String> owners;

    record Early(List<String> backends) {}

    static class CallsWhileStarting {
        @Bean
        Early early(Caller.Built clients) {
            return new Early(USERS.stream()
                    .limit(8)
                    .map(user -> clients.web()
                            .get()
                            .uri("http://cart")
                            .header(USER, user)
                            .retrieve()
                            .bodyToMono(String.class)
                            .block())
                    .toList());
        }
    }

    @BeforeAll
    static void start() {
        gateway = TestGateway.of(
                        Fleet.ROUTES + route("cart", ring("sticky: none")) + route("two", ring("sticky: none")))
                .service("cart", Fleet.all())
                .service("two", up(B), up(C))
                .start();
        owners = gateway.backendsOf("/cart/", USERS);
        ServiceInstance[] versions = {
            A.instance("version", "v1"), B.instance("version", "v2"), C.instance("version", "dev-ann")
        };
        application = Caller.application(YAML)
                .sources(CallsWhileStarting.class)
                .service("cart", up(C), up(A), up(B))
                .service("broken", down(A), up(B), up(C))
                .service("strict", down(A), up(B), up(C))
                .service("keyless", Fleet.all())
                .service("versioned", versions)
                .service("versioned-keyless", versions)
                .start();
    }

    @AfterAll
    static void stop() {
        application.close();
        gateway.close();
    }

    private static String userOn(String backend) {
        return USERS.stream()
                .filter(user -> owners.get(user).equals(backend))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @EnumSource
    void aCallReachesTheInstanceThatTheGatewayWould(Caller caller) {
        assertThat(caller.backendsOf(application, "cart", USERS))
                .isEqualTo(owners)
                .containsValues("A", "B", "C");
    }

    @Test
    void soDoesACallWhileTheApplicationStarts() {
        assertThat(application.bean(Early.class).backends())
                .isEqualTo(USERS.stream().limit(8).map(owners::get).toList());
    }

    @ParameterizedTest
    @EnumSource
    void theKeyMayBeInACookieOrTheQuery(Caller caller) {
        for (String backend : List.of("C", "B", "A")) {
            String user = userOn(backend);
            assertThat(caller.get(application, "http://cart", Map.of("Cookie", "a=1; uid=" + user + "; z=2")))
                    .isEqualTo(backend);
            assertThat(caller.get(application, "http://cart/items?u=" + user, Map.of()))
                    .isEqualTo(backend);
        }
    }

    @Test
    void webClientsOwnCookiesCount() {
        WebClient client = application.bean(Caller.Built.class).web();
        for (String user : USERS.subList(0, 8)) {
            assertThat(client.get()
                            .uri("http://cart")
                            .cookie("uid", user)
                            .retrieve()
                            .bodyToMono(String.class)
                            .block())
                    .isEqualTo(owners.get(user));
        }
    }

    @ParameterizedTest
    @EnumSource
    void callsWithNoKeyOrToAServiceWithNoneSpread(Caller caller) {
        assertThat(Stream.generate(() -> caller.get(application, "http://cart", Map.of()))
                        .limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
        assertThat(Stream.generate(() -> caller.get(application, "http://keyless", Map.of(USER, "u1")))
                        .limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
    }

    @Test
    void aClientHasNoPinsOfItsOwn() {
        application.serve("grown", up(A));
        Caller.REST_CLIENT.backendsOf(application, "grown", USERS);
        application.serve("grown", Fleet.all());

        assertThat(Caller.REST_CLIENT.backendsOf(application, "grown", USERS)).isEqualTo(owners);
    }

    @ParameterizedTest
    @EnumSource
    void aRetryAfterARefusedConnectGoesToTheGatewaysStandIn(Caller caller) {
        assertThat(caller.backendsOf(application, "broken", USERS)).isEqualTo(gateway.backendsOf("/two/", USERS));
    }

    @ParameterizedTest
    @EnumSource
    void eachRetryGoesToAnUntriedInstance(Caller caller) {
        String user = userOn("A");
        String second = gateway.backendOf("/two/", user);
        Fleet.ALL.forEach(Backend::reset);
        Fleet.ALL.stream()
                .filter(backend -> List.of("A", second).contains(backend.name()))
                .forEach(backend -> backend.wireMock().stubFor(any(anyUrl()).willReturn(serviceUnavailable())));

        assertThat(caller.get(application, "http://cart", Map.of(USER, user)))
                .isEqualTo(second.equals("B") ? "C" : "B");
        assertThat(Fleet.ALL)
                .map(each -> each.wireMock().getAllServeEvents().size())
                .containsExactly(1, 1, 1);
    }

    @Test
    void rejectKeepsARetryFromASecondOwner() {
        assertThatThrownBy(() -> Caller.REST_CLIENT.get(application, "http://strict", Map.of(USER, userOn("A"))))
                .hasMessageContaining("strict");
        assertThat(Fleet.ALL)
                .allMatch(each -> each.wireMock().getAllServeEvents().stream()
                        .allMatch(event -> event.getRequest().getMethod().equals(RequestMethod.OPTIONS)));
    }

    @Test
    void aCancelledCallLeavesNothingInFlight() {
        A.wireMock().stubFor(any(anyUrl()).willReturn(ok().withFixedDelay(5_000)));
        WebClient client = application.bean(Caller.Built.class).web();
        Disposable call = client.get()
                .uri("http://cart")
                .header(USER, userOn("A"))
                .retrieve()
                .toBodilessEntity()
                .subscribe();
        await().until(() -> !A.wireMock().getAllServeEvents().isEmpty());

        call.dispose();

        assertThat(Fleet.inFlight(application, "cart")).isZero();
    }

    @Test
    void aKeyPastTheLimitFailsTheCall() {
        assertThatThrownBy(() -> Caller.REST_CLIENT.get(application, "http://cart", Map.of(USER, "x".repeat(16_385))))
                .hasStackTraceContaining("IllegalArgumentException: The session key is longer than 16384 bytes.");
    }

    @Test
    void aRefreshAddsAndRemovesAKey() {
        application.registry().list("later", List.<ServiceInstance>of(Fleet.all()));
        application.refresh(YAML + "gateway.ring.services.later.key: header:X-User-Id\n");
        assertThat(Caller.REST_CLIENT.backendsOf(application, "later", USERS)).isEqualTo(owners);

        application.refresh(YAML);
        assertThat(Stream.generate(() -> Caller.REST_CLIENT.get(application, "http://later", Map.of(USER, "u1")))
                        .limit(3))
                .containsExactlyInAnyOrder("A", "B", "C");
    }

    @Test
    void aSourceThatAClientCannotReadStopsStartUp() {
        assertThatThrownBy(Caller.application("gateway.ring.services.cart.key: header:X,ip")::start)
                .hasStackTraceContaining("gateway.ring.services.cart.key is 'header:X,ip'")
                .hasStackTraceContaining("a client's call has no ip");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            key: host                       | a client's call has no host
            key: principal                  | a client's call has no principal
            key: 'path:id'                  | a client's call has no path:id
            key: 'bean:tenant'              | a client's call has no bean:tenant
            key: path, sticky: cookie       | a client keeps no cookie
            key: path, sticky: redis        | new.group is missing
            key: path, ttl: 1h              | left out with sticky: none
            sticky: memory                  | new.key is missing
            key: path, learn: 'cookie:SID'  | new.learn is unknown
            """)
    void whatAClientCannotHonourIsRefused(String settings, String why) {
        try (Output log = new Output()) {
            application.refresh(YAML + "gateway.ring.services.new: { " + settings + " }\n");

            assertThat(log.linesWith("stay as they were"))
                    .singleElement()
                    .asString()
                    .contains(why);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCallStaysInItsVersionWithAKeyOrWithNone(Caller caller) {
        for (String service : List.of("versioned", "versioned-keyless")) {
            for (String user : USERS.subList(0, 8)) {
                String url = "http://" + service;
                assertThat(caller.get(application, url, Map.of(USER, user, "Ring-Version", "V2")))
                        .isEqualTo("B");
                assertThat(caller.get(application, url, Map.of(USER, user, "Ring-Version", "dev-ann")))
                        .isEqualTo("C");
                assertThat(caller.get(application, url, Map.of(USER, user, "Ring-Version", "v9")))
                        .isIn("A", "B");
                assertThat(caller.get(application, url, Map.of(USER, user))).isIn("A", "B");
            }
        }
    }
}
