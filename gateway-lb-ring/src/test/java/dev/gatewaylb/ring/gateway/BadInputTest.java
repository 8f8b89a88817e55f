package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.Output;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.core.NestedExceptionUtils;

/** Each error names the route, the value and what would be right. A start-up and a refresh run the same checks. */
class BadInputTest {

    static final AtomicReference<Throwable> refreshError = new AtomicReference<>();

    @AutoClose
    static final TestGateway gateway =
            TestGateway.of(ROUTES + route("cart", ring())).start();

    @BeforeAll
    static void listen() {
        gateway.context().addApplicationListener(event -> {
            if (event instanceof RefreshRoutesResultEvent result && !result.isSuccess()) {
                refreshError.set(result.getThrowable());
            }
        });
    }

    static Stream<Arguments> badRoutes() {
        return Stream.of(
                arguments(
                        route("cart", ring("tll: 5m")),
                        "'tll' (with '5m') is unknown; the arguments are key, sticky, ttl"),
                arguments(
                        route("cart", "'Ring=header:X,heder:Y'"),
                        "header:NAME, cookie:NAME, query:NAME, path, path:VAR, body:POINTER, host, ip, principal, claim:NAME or bean:NAME; 'heder:Y' is none"),
                arguments(route("cart", "Ring=header"), "'header' is none"),
                arguments(route("cart", "'Ring=header:X+'"), "'' is none"),
                arguments(route("cart", "'Ring=header:X,sticky=redis'"), "'sticky=redis' is none"),
                arguments(route("cart", "Ring=header:X, sticky=cookie"), "args: { key: \"header:X\", sticky: cookie }"),
                arguments(route("cart", "{ name: Ring, args: { key: ip }, ttl: 2h }"), "'ttl' stands beside its name"),
                arguments(route("cart", "Ring"), "it has no key; give one"),
                arguments(
                        route("cart", ring("ttl: 30")), "ttl is '30', but must be a duration above zero with its unit"),
                arguments(route("cart", ring("ttl: -5m")), "ttl is '-5m'"),
                arguments(route("cart", ring("ttl: 99999999999999999d")), "at most 3650d"),
                arguments(
                        route("cart", ring("sticky: yes")),
                        "sticky is 'true', but must be one of auto, none, memory, cookie, redis"),
                arguments(route("cart", ring("sticky: [memory, redis]")), "sticky is 'memory,redis'"),
                arguments(route("cart", ring("max-pins: 0")), "max-pins is '0', but must be a whole number from 1"),
                arguments(route("cart", ring("max-pins: '200,000'")), "max-pins is '200,000'"),
                arguments(route("cart", ring("load-factor: 1")), "load-factor is '1', but must be a number above 1"),
                arguments(route("cart", ring("load-factor: .nan")), "load-factor is 'NaN'"),
                arguments(route("cart", ring("load-factor: 1.5", "on-unavailable: reject")), "reject forbids"),
                arguments(route("cart", ring("on-unavailable: wait")), "one of failover, reject"),
                arguments(
                        route("cart", ring("learn: ip")),
                        "learn is 'ip', but must be one cookie:NAME, header:NAME, query:NAME, path:VAR or body:POINTER"),
                arguments(
                        route("cart", ring("learn: 'cookie:SID'", "sticky: none")),
                        "sticky: none cannot store; use sticky: auto"),
                arguments(route("cart", ring("sticky: sealed-id")), "sticky: sealed-id needs learn"),
                arguments(
                        route("cart", ring("sticky: id-suffix")), "for a backend that issues none, use sticky: cookie"),
                arguments(
                        route("cart", ring("sticky: sealed-id", "learn: 'cookie:SID'")),
                        "needs a secret in gateway.ring.secrets"),
                arguments(
                        route("cart", ring("sticky: id-suffix", "learn: 'cookie:SID'", "max-pins: 9")),
                        "which keeps no pins"),
                arguments(route("cart", ring("cookie-path: /cart")), "left out unless sticky is cookie"),
                arguments(route("cart", ring("sticky: cookie", "cookie-path: cart")), "a path, such as /shop"),
                arguments(route("cart", ring("on-retry: next", "on-unavailable: reject")), "use on-retry: stay"),
                arguments(route("cart", ring("learn: 'cookie:SID'", "sticky: cookie")), "sticky: cookie cannot store"),
                arguments(route("cart", "Ring=path:room"), "path:room, but its Path predicate has no variables"),
                arguments(route("cart", "Ring=path:room").replace("**", "{id}"), "has only id"),
                arguments(route("cart", "Ring=bean:nobody"), "no bean has that name"),
                arguments(route("cart", "Ring=bean:rings"), "it must name a RingKeyResolver"),
                arguments(route("cart", "Ring=ip", "Ring=host"), "it is given twice"),
                arguments(
                        route("cart", ring()).replace("lb://cart", "http://127.0.0.1:1"),
                        "its uri is 'http://127.0.0.1:1', but must name a service, as in lb://cart"),
                arguments(
                        route("first", ring("group: cart", "ttl: 1h")).replace("lb://first", "lb://cart")
                                + route("cart", ring()),
                        "route 'first' of the same group 'cart' has sticky memory, ttl PT1H"));
    }

    @ParameterizedTest
    @MethodSource("badRoutes")
    void aBadRouteIsRefused(String routes, String message) {
        refreshError.set(null);
        gateway.refresh(ROUTES + routes);

        await().pollInterval(Duration.ofMillis(5)).until(() -> refreshError.get() != null);
        assertThat(refreshError.get())
                .hasMessageStartingWith("Ring on route 'cart' is wrong")
                .hasMessageContaining(message);
    }

    @Test
    void aBadRouteStopsStartUp() {
        assertThatThrownBy(() -> TestGateway.of(ROUTES + route("cart", ring("sticky: cookie")))
                        .start())
                .satisfies(error -> assertThat(NestedExceptionUtils.getMostSpecificCause(error))
                        .hasMessageContainingAll("route 'cart'", "gateway.ring.secrets", "openssl rand -base64 32"));
    }

    @Test
    void aRingThatSpringCannotBindStopsStartUpWithItsCause() {
        assertThatThrownBy(TestGateway.of(ROUTES + route("cart", "Ring=header: X"))::start)
                .hasMessageContainingAll("route 'cart'", "YAML reads it as a map");
    }

    @Test
    void aMisspeltPropertyStopsStartUp() {
        assertThatThrownBy(() -> TestGateway.of("gateway.ring.virtual-node: 10").start())
                .hasStackTraceContaining("gateway.ring.virtual-node is unknown");
    }

    @Test
    void aGatewayThatIsToldToCarryOnLeavesOutOnlyTheBadRoute() {
        try (Output log = new Output()) {
            gateway.refresh("spring.cloud.gateway.server.webflux.fail-on-route-definition-error: false\n" + ROUTES
                    + route("good", ring()) + route("bad", ring("ttl: x"))
                    + route("clash", ring("group: good", "ttl: 1h")).replace("lb://clash", "lb://good"));
            await().untilAsserted(() ->
                    assertThat(gateway.bean(RouteRegistry.class).routes()).containsOnlyKeys("good"));
            assertThat(log.linesWith("The route is left out"))
                    .anyMatch(line -> line.contains("route 'bad' is wrong"))
                    .anyMatch(line -> line.contains("route 'clash' is wrong"))
                    .noneMatch(line -> line.contains("route 'good' is wrong"));
        } finally {
            gateway.refresh("spring.cloud.gateway.server.webflux.fail-on-route-definition-error: true\n" + ROUTES
                    + route("cart", ring()));
        }
    }
}
