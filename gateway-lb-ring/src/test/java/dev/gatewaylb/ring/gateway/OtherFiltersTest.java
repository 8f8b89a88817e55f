package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.testing.TestGateway;
import java.net.ConnectException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Neither {@code Ring} nor the application's filters take the other's errors for an instance's. */
class OtherFiltersTest {

    static final AtomicInteger quotaErrors = new AtomicInteger();

    /** Stands between the choice of an instance and the request to it, and cannot reach a service of its own. */
    static final class Quota implements GlobalFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            String when = exchange.getRequest().getHeaders().getFirst("X-Fail");
            Mono<Void> error = Mono.error(() -> {
                quotaErrors.incrementAndGet();
                return new ConnectException("The quota service is down");
            });
            if (when == null) {
                return chain.filter(exchange);
            }
            return when.equals("before") ? error : chain.filter(exchange).then(error);
        }

        @Override
        public int getOrder() {
            return 20_000;
        }
    }

    @AutoClose
    static final LiveBackend a = new LiveBackend("A");

    @AutoClose
    static final LiveBackend b = new LiveBackend("B");

    @AutoClose
    static final TestGateway gateway = TestGateway.of(ROUTES
                    + route("quota", ring())
                    + route("breaker", "CircuitBreaker=breaker", ring("on-missing-key: reject"))
                    + """
                    resilience4j.circuitbreaker.instances.breaker: { sliding-window-size: 2, minimum-number-of-calls: 2 }
                    resilience4j.timelimiter.instances.breaker.timeout-duration: 60s
                    """)
            .bean("quota", Quota.class, new Quota())
            .unobserved()
            .start();

    @ParameterizedTest
    @CsvSource({"before, 0", "after, 1"})
    void aFiltersOwnFailedConnectIsNotTheInstances(String when, int sent) {
        gateway.serve("quota", a.instance(), b.instance());
        String home = gateway.backendOf("/quota", when);
        int requests = a.requests.get() + b.requests.get();
        quotaErrors.set(0);

        int status = gateway.get("/quota", USER, when, "X-Fail", when).statusCode();

        assertThat(status).isEqualTo(500);
        assertThat(quotaErrors).hasValue(1);
        assertThat(a.requests.get() + b.requests.get()).isEqualTo(requests + sent);
        assertThat(new Inside(gateway).route("quota").decisions(Reason.REFUSED)).isZero();
        assertThat(gateway.backendOf("/quota", when)).isEqualTo(home);
    }

    @Test
    void requestsWithoutAKeyOpenNoCircuitBreaker() {
        gateway.serve("breaker", a.instance());

        for (int i = 0; i < 5; i++) {
            assertThat(gateway.get("/breaker").statusCode()).isEqualTo(400);
        }

        assertThat(gateway.backendOf("/breaker", "u")).isEqualTo("A");
    }
}
