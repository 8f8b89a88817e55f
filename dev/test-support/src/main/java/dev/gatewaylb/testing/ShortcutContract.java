package dev.gatewaylb.testing;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.route;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_LOADBALANCER_RESPONSE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ORIGINAL_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import java.net.URI;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.CompletionContext;
import org.springframework.cloud.client.loadbalancer.LoadBalancerLifecycle;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClient;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClients;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpCookie;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A {@code Ring} route goes past Spring's load-balancer filter only where the application cannot tell. The application's
 * parts here say what they saw in headers of the response.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class ShortcutContract {

    private static final String RING = "'Ring=header:X-User-Id'";
    private static final String SAW = "X-Saw";

    /** Left by Spring's filter, which alone parses the request's cookies. */
    private static final String PARSED = "cookies";

    private record At(int order, GlobalFilter filter) implements GlobalFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            return filter.filter(exchange, chain);
        }

        @Override
        public int getOrder() {
            return order;
        }
    }

    @LoadBalancerClients({
        @LoadBalancerClient(name = "lifecycle", configuration = WithLifecycle.class),
        @LoadBalancerClient(name = "wrapped", configuration = WithWrappedBalancer.class),
        @LoadBalancerClient(name = "hinted", configuration = WithHints.class)
    })
    static class Around {
        @Bean
        GlobalFilter before() {
            return new At(LOAD_BALANCER_CLIENT_FILTER_ORDER - 1, (exchange, chain) -> {
                String target = exchange.getRequest().getHeaders().getFirst("X-Target");
                if (target != null) {
                    exchange.getAttributes().put(GATEWAY_REQUEST_URL_ATTR, URI.create(target));
                }
                exchange.getAttributes().put(SAW, exchange);
                return chain.filter(exchange.mutate()
                        .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                            @Override
                            public MultiValueMap<String, HttpCookie> getCookies() {
                                exchange.getResponse().getHeaders().set("X-Parsed", PARSED);
                                return super.getCookies();
                            }
                        })
                        .build());
            });
        }

        @Bean
        GlobalFilter after() {
            return new At(LOAD_BALANCER_CLIENT_FILTER_ORDER + 1, (exchange, chain) -> {
                Response<ServiceInstance> chosen = exchange.getAttribute(GATEWAY_LOADBALANCER_RESPONSE_ATTR);
                exchange.getResponse()
                        .getHeaders()
                        .set(
                                "X-Attributes",
                                exchange.getAttribute(GATEWAY_ORIGINAL_REQUEST_URL_ATTR) + " "
                                        + exchange.getAttribute(GATEWAY_REQUEST_URL_ATTR) + " "
                                        + (chosen == null
                                                ? null
                                                : chosen.getServer().getUri()));
                return chain.filter(exchange);
            });
        }
    }

    static class WithLifecycle {
        @Bean
        LoadBalancerLifecycle<Object, Object, ServiceInstance> lifecycle() {
            return new LoadBalancerLifecycle<>() {
                @Override
                public void onStart(Request<Object> request) {
                    say(request, "lifecycle");
                }

                @Override
                public void onStartRequest(Request<Object> request, Response<ServiceInstance> response) {}

                @Override
                public void onComplete(CompletionContext<Object, ServiceInstance, Object> context) {}
            };
        }
    }

    static class WithWrappedBalancer {
        @Bean
        static BeanPostProcessor wrapper() {
            return new BeanPostProcessor() {
                @Override
                public Object postProcessAfterInitialization(Object bean, String name) {
                    if (name.equals("ringLoadBalancer")) {
                        return (ReactorServiceInstanceLoadBalancer) request -> {
                            say(request, "wrapped");
                            return ((ReactorServiceInstanceLoadBalancer) bean).choose(request);
                        };
                    }
                    return bean;
                }
            };
        }
    }

    static class WithHints {
        @Bean
        ServiceInstanceListSupplier suppliers(ConfigurableApplicationContext context) {
            return ServiceInstanceListSupplier.builder()
                    .withDiscoveryClient()
                    .withCaching()
                    .withHints()
                    .build(context);
        }
    }

    static class WithSubclass {
        @Bean
        ReactiveLoadBalancerClientFilter gatewayLoadBalancerClientFilter(
                LoadBalancerClientFactory clients, GatewayLoadBalancerProperties properties) {
            return new ReactiveLoadBalancerClientFilter(clients, properties) {
                @Override
                public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
                    sayUrl(exchange);
                    return super.filter(exchange, chain);
                }
            };
        }
    }

    static class WithReplacement {
        @Bean
        GlobalFilter replacement(LoadBalancerClientFactory clients) {
            GlobalFilter inner = new ReactiveLoadBalancerClientFilter(clients, new GatewayLoadBalancerProperties());
            return new At(LOAD_BALANCER_CLIENT_FILTER_ORDER, (exchange, chain) -> {
                sayUrl(exchange);
                return inner.filter(exchange, chain);
            });
        }
    }

    @Order(LOAD_BALANCER_CLIENT_FILTER_ORDER)
    static class FilterBetween implements GlobalFilter {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            sayUrl(exchange);
            return chain.filter(exchange);
        }
    }

    private static void say(Request<?> request, String who) {
        RequestDataContext context = (RequestDataContext) request.getContext();
        ServerWebExchange exchange = (ServerWebExchange)
                requireNonNull(context.getClientRequest().getAttributes().get(SAW));
        exchange.getResponse().getHeaders().add(SAW, who + ' ' + context.getHint());
    }

    private static void sayUrl(ServerWebExchange exchange) {
        exchange.getResponse().getHeaders().add(SAW, "" + exchange.getAttribute(GATEWAY_REQUEST_URL_ATTR));
    }

    @AutoClose
    private final Backend a = new Backend("A");

    @AutoClose
    private final Backend b = new Backend("B");

    @AutoClose
    private final TestGateway gateway = TestGateway.of(ROUTES
                    + Stream.of("cart", "empty", "lifecycle", "wrapped", "hinted")
                            .map(service -> route(service, RING))
                            .collect(Collectors.joining())
                    + "  - { id: stock, uri: 'lb://cart', predicates: ['Header=X-Stock'], order: -1 }\n"
                    + "  - { id: prefixed, uri: 'lb:http://cart', predicates: ['Path=/prefixed'], filters: [%s] }\n"
                            .formatted(RING))
            .properties(
                    "spring.cloud.loadbalancer.hint.default=blue",
                    // Its name in each Spring line.
                    "spring.cloud.gateway.loadbalancer.use404=true",
                    "spring.cloud.gateway.server.webflux.loadbalancer.use404=true")
            .sources(Around.class)
            .service("cart", a.instance())
            .service("other", b.instance())
            .start();

    private static List<String> header(HttpResponse<String> response, String name) {
        assertThat(response.statusCode()).isEqualTo(200);
        return response.headers().allValues(name);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/cart", "/cart/a%20b;v=1?q=%2F&r&q=2", "/cart//twice/?q=a+b"})
    void laterFiltersFindTheAttributesThatSpringsFilterWouldLeave(String path) {
        HttpResponse<String> ours = gateway.get(path, USER, "u");
        HttpResponse<String> springs = gateway.get(path, "X-Stock", "true");

        assertThat(header(ours, "X-Parsed")).isEmpty();
        assertThat(header(springs, "X-Parsed")).containsExactly(PARSED);
        assertThat(header(ours, "X-Attributes")).isEqualTo(header(springs, "X-Attributes"));
        assertThat(header(ours, "X-Attributes").get(0)).contains("[lb://cart/cart", "http://" + a.address() + "/cart");
    }

    @Test
    void aServiceWithoutInstancesGetsTheStatusThatSpringIsSetTo() {
        assertThat(gateway.backendOf("/empty", "u")).isEqualTo("404");
    }

    @ParameterizedTest
    @ValueSource(strings = {"lifecycle", "wrapped"})
    void aLifecycleAndABalancerAroundTheRingsSeeTheRequestWithItsHint(String service) {
        gateway.serve(service, a.instance());

        assertThat(header(gateway.get('/' + service, USER, "u"), SAW)).containsExactly(service + " blue");
    }

    @Test
    void suppliersGetTheHint() {
        gateway.serve("hinted", a.instance("hint", "green"), b.instance("hint", "blue"));

        assertThat(gateway.backendsOf("/hinted", Client.keys("u", 20)).values()).containsOnly("B");
    }

    @Test
    void aChangedTargetAndASchemePrefixAreLeftToSpring() {
        assertThat(gateway.get("/cart", USER, "u", "X-Target", "lb://other").body())
                .isEqualTo("B");
        assertThat(gateway.get("/cart", USER, "u", "X-Target", "http://" + b.address() + '/')
                        .body())
                .isEqualTo("B");
        assertThat(header(gateway.get("/prefixed", USER, "u"), "X-Parsed")).containsExactly(PARSED);
    }

    @ParameterizedTest
    @ValueSource(classes = {WithSubclass.class, WithReplacement.class, FilterBetween.class})
    void theApplicationsOwnFilterInThatPlaceSeesTheUnresolvedUrl(Class<?> configuration) {
        try (TestGateway own = TestGateway.of(ROUTES + route("cart", RING))
                .properties("spring.cloud.gateway.server.webflux.global-filter.reactive-load-balancer-client.enabled="
                        + (configuration != WithReplacement.class))
                .sources(configuration)
                .service("cart", a.instance())
                .start()) {
            assertThat(header(own.get("/cart", USER, "u"), SAW)).containsExactly("lb://cart/cart");
        }
    }
}
