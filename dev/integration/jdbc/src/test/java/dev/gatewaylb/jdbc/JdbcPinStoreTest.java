package dev.gatewaylb.jdbc;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.contract.PinStoreContract;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import org.h2.jdbcx.JdbcConnectionPool;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.simple.JdbcClient;

class JdbcPinStoreTest extends PinStoreContract {

    private static final JdbcClient DATABASE =
            JdbcClient.create(JdbcConnectionPool.create("jdbc:h2:mem:pins;DB_CLOSE_DELAY=-1", "", ""));

    @BeforeAll
    static void createTable() {
        DATABASE.sql(JdbcPinStore.SCHEMA).update();
    }

    @Override
    protected PinStoreFactory factory() {
        return JdbcPinStore.factory(DATABASE);
    }

    /** Each gateway would place every session on another instance, so only a shared pin makes them agree. */
    @Test
    void twoGatewaysSharePinsAndMoves() {
        List<String> users = keys("user", 50);
        try (Backend a = new Backend("A");
                Backend b = new Backend("B");
                TestGateway one = gateway(a, b);
                TestGateway two = gateway(b, a)) {
            assertThat(one.backendsOf("/cart/", users).values()).containsOnly("A");
            assertThat(two.backendsOf("/cart/", users).values()).containsOnly("A");
            assertThat(two.backendOf("/cart/", "newcomer")).isEqualTo("B");
            assertThat(one.backendOf("/cart/", "newcomer")).isEqualTo("B");

            a.kill();
            assertThat(two.backendsOf("/cart/", users).values()).containsOnly("B");
            a.restart();
            await().atMost(Duration.ofSeconds(20))
                    .untilAsserted(() ->
                            assertThat(one.backendsOf("/cart/", users).values()).containsOnly("B"));
        }
    }

    private TestGateway gateway(Backend preferred, Backend draining) {
        PinStoreFactory jdbc = factory();
        // A busy machine must not look like an outage.
        PinStoreFactory patient = new PinStoreFactory() {
            @Override
            public PinStore open(String service, String group, Duration ttl) {
                return jdbc.open(service, group, ttl);
            }

            @Override
            public Duration timeout() {
                return Duration.ofSeconds(20);
            }
        };
        return TestGateway.of(TestGateway.ROUTES + route("cart", ring("sticky: 'bean:pins'")))
                .bean("pins", PinStoreFactory.class, patient)
                .service("cart", preferred.instance(), draining.instance("ring-draining", "true"))
                .start();
    }
}
