package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.ring.autoconfigure.RingRedisAutoConfiguration;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.autoconfigure.data.redis.RedisHealthContributorAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.data.redis.RedisReactiveHealthContributorAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.health.HealthEndpointAutoConfiguration;
import org.springframework.boot.actuate.health.HealthContributorRegistry;
import org.springframework.boot.actuate.health.NamedContributor;
import org.springframework.boot.actuate.health.ReactiveHealthContributorRegistry;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

class RedisConfigurationTest {

    private final ApplicationContextRunner application = new ApplicationContextRunner()
            .withBean(LiveSettings.class)
            .withBean(
                    RouteRegistry.class,
                    () -> new RouteRegistry(
                            new LiveSettings(new StandardEnvironment())::get,
                            new Affinity.Stores(new RingClock(Clock.systemUTC()), 1)))
            .withConfiguration(AutoConfigurations.of(
                    RedisAutoConfiguration.class,
                    HealthEndpointAutoConfiguration.class,
                    RedisHealthContributorAutoConfiguration.class,
                    RedisReactiveHealthContributorAutoConfiguration.class,
                    RingRedisAutoConfiguration.class));

    @Test
    void redisIsContactedOnlyWhileARouteUsesIt() {
        String memory = TestGateway.ROUTES + route("cart", ring("sticky: memory"));
        try (RedisServer redis = RedisServer.start();
                Backend backend = new Backend("A")) {
            redis.call("CONFIG", "RESETSTAT");
            try (TestGateway gateway = TestGateway.of(memory)
                    .properties(redis.properties())
                    .properties(Gateways.PATIENT, "gateway.ring.redis.key-prefix=shop:")
                    .service("cart", backend.instance())
                    .start()) {
                assertThat(gateway.backendOf("/cart/", "alice")).isEqualTo("A");
                assertThat(redis.call("INFO", "stats").get(0)).contains("total_connections_received:1\r");

                gateway.refresh(TestGateway.ROUTES + route("cart", ring("sticky: redis")));
                GatewayPins.soon().until(gateway.bean(RedisSharing.class)::available);
                GatewayPins.soon().untilAsserted(() -> {
                    assertThat(gateway.backendOf("/cart/", "alice")).isEqualTo("A");
                    assertThat(redis.call("KEYS", "shop:v1:*:pin:*")).hasSize(1);
                });

                gateway.refresh(memory);
                redis.awaitReply("connected_clients:1\r", "INFO", "clients");
            }
        }
    }

    @Test
    void aGatewayThatBeginsToUseRedisPinsNothingToADrainedInstance() {
        try (RedisServer redis = RedisServer.start();
                Backend a = new Backend("A");
                Backend b = new Backend("B");
                TestGateway gateway = TestGateway.of(TestGateway.ROUTES + route("cart", ring("sticky: none")))
                        .properties(redis.properties())
                        .properties(Gateways.PATIENT)
                        .service("cart", a.instance(), b.instance())
                        .start()) {
            List<String> users = keys("user", 30);
            assertThat(gateway.backendsOf("/cart/", users).values()).contains("A");
            redis.call(
                    "HSET",
                    "ring:v1:drains",
                    "cart " + a.address(),
                    Instant.now().getEpochSecond() + 600);
            // Redis answers only when the requests are under way.
            redis.pause();
            gateway.refresh(TestGateway.ROUTES + route("cart", ring("sticky: redis")));
            GatewayPins.soon().until(gateway.bean(RedisSharing.class)::inUse);
            CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS).execute(redis::resume);

            assertThat(gateway.backendsOf("/cart/", users).values()).containsOnly("B");
        }
    }

    @Test
    void hasTheDocumentedDefaults() {
        application.run(context -> assertThat(context.getBean(RedisSettings.class))
                .isEqualTo(new RedisSettings(Duration.ofMillis(250), "ring:", 1_000_000)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            timeuot=1s      | gateway.ring.redis.timeuot
            timeout=soon    | gateway.ring.redis.timeout is 'soon', but must be a duration
            timeout=0       | gateway.ring.redis.timeout is '0', but must be a duration above zero
            timeout=2       | gateway.ring.redis.timeout is '2', but must be a duration above zero with its unit
            timeout=1h      | gateway.ring.redis.timeout is '1h', but must be from 1ms to 1m
            key-prefix={a}: | gateway.ring.redis.key-prefix is '{a}:', but must be
            key-prefix=     | gateway.ring.redis.key-prefix is '', but must be
            max-pins=999    | gateway.ring.redis.max-pins is '999', but must be a whole number from 1000
            """)
    void aBadPropertyStopsStartUp(String property, String message) {
        application
                .withPropertyValues("gateway.ring.redis." + property)
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining(message));
    }

    @Test
    void anApplicationWithoutRedisStartsAndHasNoSharedStores() {
        application
                .withClassLoader(new FilteredClassLoader("io.lettuce", "org.springframework.data.redis"))
                .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(Sharing.class));
    }

    @Test
    void aRedisThatNobodyConfiguredIsNoPartOfHealthFromTheFirstRingOn() {
        application.run(context -> {
            assertThat(healthChecks(context)).containsExactly("redis", "redis");
            addRing(context);
            assertThat(healthChecks(context)).isEmpty();
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"spring.data.redis.host=127.0.0.1", "management.health.redis.enabled=true"})
    void aRedisThatNoRouteUsesKeepsTheHealthCheckThatIsAskedFor(String property) {
        application.withPropertyValues(property).run(context -> {
            addRing(context);
            assertThat(healthChecks(context)).containsExactly("redis", "redis");
        });
    }

    record Carts(StringRedisTemplate redis) {}

    @ParameterizedTest(name = "the application uses it too: {0}")
    @ValueSource(booleans = {false, true})
    void aDeadRedisTakesNoGatewayDownUnlessTheApplicationNeedsIt(boolean needed) throws Exception {
        try (RedisServer redis = RedisServer.start();
                TestGateway gateway = TestGateway.of(TestGateway.ROUTES + route("cart", "'Ring=header:X-User-Id'"))
                        .properties(redis.properties())
                        .properties("management.endpoint.health.probes.enabled=true", "spring.data.redis.timeout=1s")
                        .sources(needed ? new Class<?>[] {Carts.class} : new Class<?>[0])
                        .start()) {
            assertThat(gateway.bean(RedisSharing.class).inUse()).isTrue();

            redis.kill();

            assertThat(gateway.get("/actuator/health/readiness").statusCode()).isEqualTo(200);
            assertThat(gateway.get("/actuator/health/liveness").statusCode()).isEqualTo(200);
            assertThat(gateway.get("/actuator/health").statusCode()).isEqualTo(needed ? 503 : 200);
        }
    }

    @Test
    void theApplicationsOwnConnectionFactoryKeepsItsHealthCheck() {
        application
                .withBean(
                        "redisConnectionFactory", LettuceConnectionFactory.class, () -> new LettuceConnectionFactory())
                .run(context -> {
                    addRing(context);
                    assertThat(healthChecks(context)).containsExactly("redis", "redis");
                });
    }

    private static void addRing(ApplicationContext context) {
        RouteRegistry routes = context.getBean(RouteRegistry.class);
        routes.install(
                "test", List.of(routes.parse("cart", "cart", "cart", Map.of("key", "ip"), KeySourceCheck.NO_ROUTE)));
    }

    /** Those of the blocking and of the reactive registry. They are not run, as they would connect to localhost. */
    private static List<String> healthChecks(ApplicationContext context) {
        return Stream.concat(
                        context.getBean(HealthContributorRegistry.class).stream(),
                        context.getBean(ReactiveHealthContributorRegistry.class).stream())
                .map(NamedContributor::getName)
                .toList();
    }
}
