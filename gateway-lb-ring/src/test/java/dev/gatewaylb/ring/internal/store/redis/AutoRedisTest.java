package dev.gatewaylb.ring.internal.store.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.SharingContract;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("fleet")
class AutoRedisTest extends SharingContract {

    private RedisServer redis;

    @Override
    protected String mode() {
        return "redis";
    }

    @Override
    protected String[] properties(int gateway) {
        redis = redis != null ? redis : RedisServer.start();
        // A busy machine must not look like an outage.
        return Stream.concat(Stream.of(redis.properties()), Stream.of("gateway.ring.redis.timeout=1s"))
                .toArray(String[]::new);
    }

    @AfterAll
    @Override
    protected void stop() {
        super.stop();
        if (redis != null) {
            redis.close();
        }
    }

    @Test
    void aFrozenRedisLosesNoSession() {
        assertOutlasts(redis::pause, redis::resume);
    }

    @Test
    void aGatewayThatStartsWithoutRedisGuesses() {
        try (TestGateway gateway = TestGateway.of(yaml())
                .properties("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + Programs.freePort())
                .start()) {
            assertGuesses(gateway);
        }
    }

    @Test
    void theRetryOfAGuessStaysWhereAnotherGatewayMayHavePutTheSession() {
        User user = new User("guess");
        assertThat(user.visit(new Client(a.port()), "/")).isEqualTo("A");
        try (TestGateway gateway = TestGateway.of(
                        yaml() + TestGateway.route("retried", "'Ring=header:X-User-Id'", "Retry=2"))
                .properties("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + Programs.freePort())
                .start()) {
            prefer(gateway, "retried", a);
            a.failOnce(500);

            assertThat(user.visit(gateway, "/retried")).isEqualTo("A");
        }
    }

    @Test
    void aGatewayThatIsAloneDoubtsNoId() {
        try (RedisServer own = RedisServer.start();
                TestGateway gateway =
                        TestGateway.of(yaml()).properties(own.properties()).start()) {
            prefer(gateway, "login", a);
            Gateways.awaitSaved(gateway);

            own.pause();

            assertThat(gateway.get("/login", "Cookie", "SID=expired").body()).isEqualTo("A");
        }
    }
}
