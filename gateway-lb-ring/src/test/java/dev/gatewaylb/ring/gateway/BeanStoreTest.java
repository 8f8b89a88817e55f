package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code sticky: bean:NAME} with a bean that is wrong or broken. A working one is in dev/integration/jdbc. */
class BeanStoreTest {

    private record Broken(Duration timeout) implements PinStoreFactory {
        @Override
        public PinStore open(String service, String group, Duration ttl) {
            throw new IllegalStateException("no server");
        }
    }

    private static TestGateway gateway;

    @BeforeAll
    static void start() {
        gateway = TestGateway.of(TestGateway.ROUTES + route("cart", ring("sticky: 'bean:brokenPins'")))
                .bean("brokenPins", PinStoreFactory.class, new Broken(Duration.ofMillis(250)))
                .bean("hasty", PinStoreFactory.class, new Broken(Duration.ZERO))
                .bean("text", String.class, "no factory")
                .start();
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @Test
    void aBrokenStoreFailsNoRequestAndMovesNoSession() {
        List<String> users = keys("user", 30);
        try (Backend a = new Backend("A");
                Backend b = new Backend("B")) {
            gateway.serve("cart", a.instance());
            assertThat(gateway.backendsOf("/cart/", users).values()).containsOnly("A");

            gateway.serve("cart", a.instance(), b.instance());

            assertThat(gateway.backendsOf("/cart/", users).values()).containsOnly("A");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            missing | sticky is 'bean:missing', which must name a bean of type dev.gatewaylb.ring.pin.PinStoreFactory: No bean named
            text    | but was actually of type 'java.lang.String'
            hasty   | sticky is 'bean:hasty', whose timeout() is PT0S, but must be from 1ms to 1m
            ""      | must be one of auto, none, memory, cookie, redis, peers, sealed-id, id-suffix, bean:NAME
            """)
    void aWrongBeanIsNamed(String bean, String message) {
        Map<String, String> arguments = RingOptions.key("path").stickyBean(bean).arguments();

        assertThatThrownBy(() -> gateway.bean(RouteRegistry.class)
                        .parse("shop", "shop", "cart", arguments, KeySourceCheck.NO_ROUTE))
                .hasMessageContaining("shop")
                .hasMessageContaining(message);
    }
}
