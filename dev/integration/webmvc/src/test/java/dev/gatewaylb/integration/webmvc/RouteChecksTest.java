package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.integration.webmvc.Fleet.A;
import static dev.gatewaylb.integration.webmvc.Fleet.B;
import static dev.gatewaylb.integration.webmvc.Fleet.USERS;
import static dev.gatewaylb.integration.webmvc.Fleet.down;
import static dev.gatewaylb.integration.webmvc.Fleet.up;
import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.webmvc.RingHandlerFunctions;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestGateway;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcProperties;
import org.springframework.cloud.gateway.server.mvc.handler.GatewayRouterFunctions;
import org.springframework.cloud.gateway.server.mvc.handler.ProxyExchange;
import org.springframework.cloud.gateway.server.mvc.handler.RestClientProxyExchange;
import org.springframework.context.annotation.Bean;
import org.springframework.web.client.RestClient;
import org.springframework.web.servlet.function.RouterFunction;

/** What start-up and a refresh accept, and what they keep. */
@ExtendWith(Fleet.class)
class RouteChecksTest {

    private static final String RING = "'Ring=header:" + USER + "'";
    private static final String YAML = Fleet.ROUTES + route("cart", RING) + route("upload", RING);

    private static TestGateway gateway;

    static class BufferingClient {
        /** An interceptor makes the client read a whole body before it connects. */
        @Bean
        ProxyExchange proxyExchange(GatewayMvcProperties properties) {
            return new RestClientProxyExchange(
                    RestClient.builder()
                            .requestInterceptor((request, body, next) -> next.execute(request, body))
                            .build(),
                    properties);
        }
    }

    @BeforeAll
    static void pinEveryUserToA() {
        gateway = TestGateway.of(YAML)
                .sources(BufferingClient.class)
                .service("cart", up(A))
                .start();
        gateway.backendsOf("/cart/", USERS);
        gateway.serve("cart", Fleet.all());
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @Test
    void aWrongRingStopsStartUp() {
        assertThatThrownBy(TestGateway.of(Fleet.ROUTES + route("cart", ring("stiky: none")))::start)
                .hasStackTraceContaining(
                        "Ring on route 'cart' is wrong: the argument 'stiky' (with 'none') is unknown");
    }

    @Test
    void aWrongRingInJavaStopsStartUp() {
        RouterFunction<?> routes = GatewayRouterFunctions.route("rooms")
                .GET("/rooms/{id}", RingHandlerFunctions.ring("chat", RingOptions.key("path:room")))
                .build();

        assertThatThrownBy(TestGateway.of("").bean("routes", RouterFunction.class, routes)::start)
                .hasStackTraceContaining(
                        "Ring on route 'rooms' is wrong: its key has path:room, but its Path predicate has only id");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            lb://new           | 'Ring=heder:X'                             | 'heder:X' is none of them
            lb://new           | { name: Ring, key: ip }                    | stands beside its name
            lb://new           | 'Ring=ip, sticky=cookie'                   | need the long form
            lb://new           | Ring                                       | it has no key
            lb://new           | 'Ring=path:room'                           | its Path predicate has no variables
            lb://new           | 'Ring=bean:nobody'                         | no bean has that name
            lb://new           | 'Ring=bean:proxyExchange'                  | it must name a ServletKeyResolver
            lb://new           | 'Ring=ip', 'Ring=host'                     | it is given twice
            lb://new           | { name: Ring, args: { key: ip, ttl: x } }  | ttl is 'x'
            lb://new           | { name: Ring, args: { sticky: cookie } }   | needs a secret
            http://127.0.0.1:1 | 'Ring=ip'                                  | but must name a service
            lb:ws://new        | 'Ring=ip'                                  | does not proxy WebSockets
            """)
    void aWrongRingAtARefreshKeepsTheOldRoutesAndTheirPins(String uri, String filters, String why) {
        try (Output log = new Output()) {
            gateway.refresh(YAML
                    + "  - { id: new, uri: '%s', predicates: ['Path=/new'], filters: [%s] }\n".formatted(uri, filters));

            assertThat(log.linesWith("Ring on route 'new' is wrong"))
                    .singleElement()
                    .asString()
                    .contains(why);
        }
        assertThat(gateway.get("/new").statusCode()).isEqualTo(404);
        assertThat(gateway.backendsOf("/cart/", USERS.subList(0, 8)).values()).containsOnly("A");
    }

    @Test
    void aRefreshKeepsPinsAddsRoutesAndFreesRemovedOnes() {
        gateway.refresh(YAML + """
                spring.cloud.gateway.server.webmvc.routes-map.mapped:
                  uri: lb://cart
                  predicates: [ "Path=/mapped" ]
                  filters: [ { name: Ring, args: { key: "header:X-User-Id", group: cart } } ]
                """);

        assertThat(gateway.backendsOf("/cart/", USERS).values()).containsOnly("A");
        assertThat(gateway.backendsOf("/mapped", USERS).values()).containsOnly("A");
        gateway.refresh(YAML);
        assertThat(gateway.bean(RouteRegistry.class).routes()).containsOnlyKeys("cart", "upload");
    }

    @Test
    void switchedOffARouteIsRoundRobin() {
        try (TestGateway off = TestGateway.of(YAML)
                .properties("gateway.ring.enabled=false")
                .service("cart", Fleet.all())
                .start()) {
            assertThat(Stream.generate(() -> off.backendOf("/cart/", "u1")).limit(3))
                    .containsExactlyInAnyOrder("A", "B", "C");
        }
    }

    @Test
    void aBodyThatWasReadBeforeTheConnectFailsOverWholeOrNotAtAll() {
        gateway.serve("upload", up(A));
        gateway.backendsOf("/upload/", USERS.subList(0, 2));
        gateway.serve("upload", down(A), up(B));
        String most = "x".repeat(64 * 1024);

        assertThat(upload(USERS.get(1), most + "x")).isEqualTo("500");
        assertThat(upload(USERS.get(0), most)).isEqualTo("B");
        assertThat(B.wireMock().getAllServeEvents())
                .map(event -> event.getRequest().getBodyAsString())
                .filteredOn(body -> !body.isEmpty())
                .containsExactly(most);
    }

    private static String upload(String user, String body) {
        return Client.answer(
                gateway.send(gateway.request("/upload/", USER, user).POST(BodyPublishers.ofString(body))));
    }
}
