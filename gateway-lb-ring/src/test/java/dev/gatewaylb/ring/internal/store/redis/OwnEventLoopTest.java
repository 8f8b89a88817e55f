package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestGateway;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

class OwnEventLoopTest {

    /** A user's filter behind the load balancer, which reports its threads in the response. */
    static final class Threads implements GlobalFilter, Ordered {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            note(exchange, "Sent-On");
            exchange.getResponse().beforeCommit(() -> Mono.fromRunnable(() -> note(exchange, "Committed-On")));
            return chain.filter(exchange);
        }

        @Override
        public int getOrder() {
            return ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER + 1;
        }
    }

    static void note(ServerWebExchange exchange, String header) {
        exchange.getResponse().getHeaders().set(header, Thread.currentThread().getName());
    }

    /** Each request waits twice: for the claim of its key, and for the pin of the id that it is issued. */
    @Test
    void aRequestThatWaitedForRedisGoesOnOnItsOwnEventLoop() {
        WebFilter first = (exchange, chain) -> {
            note(exchange, "Received-On");
            return chain.filter(exchange);
        };
        try (RedisServer redis = RedisServer.start();
                SessionBackend backend = new SessionBackend("A");
                TestGateway gateway = TestGateway.of(
                                TestGateway.ROUTES + route("cart", ring("sticky: redis", "learn: 'cookie:SID'")))
                        .properties(redis.properties())
                        .properties(Gateways.PATIENT)
                        .bean("first", WebFilter.class, first)
                        .bean("threads", Threads.class, new Threads())
                        .service("cart", backend.instance())
                        .start()) {
            gateway.awaitRead("cart");
            Gateways.awaitSaved(gateway);

            int cameBack = 0;
            for (String user : Client.keys("user", 20)) {
                java.net.http.HttpHeaders seen =
                        gateway.get("/cart", Client.USER, user).headers();
                String own = seen.firstValue("Received-On").orElseThrow();
                String committed = seen.firstValue("Committed-On").orElseThrow();
                assertThat(seen.firstValue("Sent-On")).hasValue(own);
                // If Redis is so quick that nothing waits, a response stays on the loop that read it.
                assertThat(committed).matches(name -> name.equals(own) || name.startsWith("reactor-http"));
                cameBack += committed.equals(own) ? 1 : 0;
            }
            assertThat(cameBack).isPositive();
            assertThat(Long.parseLong(redis.call("DBSIZE").get(0))).isGreaterThanOrEqualTo(40);
        }
    }
}
