package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static dev.gatewaylb.ring.internal.store.redis.Gateways.awaitRedisDown;
import static dev.gatewaylb.ring.internal.store.redis.Gateways.awaitSaved;
import static dev.gatewaylb.testing.Client.keys;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Two gateways, started from the files in {@code config}, while their Redis fails. The first places every new session on
 * A and the second on B, so only a shared pin takes a session to the same instance through both.
 */
class RedisFailuresTest {

    private static final int SESSIONS = 100;

    private final Deque<AutoCloseable> running = new ArrayDeque<>();
    private final Backend a = started(new Backend("A"));
    private final Backend b = started(new Backend("B"));
    private TestGateway one;
    private TestGateway two;

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable part : running) {
            part.close();
        }
    }

    @Test
    void sessionsOutliveAStartWithoutRedisAPauseAFlushAndAKill() throws IOException {
        RedisServer redis = started(RedisServer.stopped());
        startGateways("redis.yml", "REDIS_HOST=127.0.0.1", "REDIS_PORT=" + redis.port());
        assertThat(one.get("/actuator/health").statusCode()).isEqualTo(200);
        assertOnA(one, "at-start");
        redis.restart();
        awaitSaved(one, two);
        assertOnA(two, "at-start");

        redis.pause();
        assertOnA(one, "at-start", "in-pause");
        awaitRedisDown(one, two);
        assertOnA(two, "at-start");
        redis.resume();
        awaitSaved(one, two);
        assertOnA(two, "in-pause");

        assertOnA(one, "before-flush");
        redis.call("FLUSHALL");
        soon().until(() -> pins(redis) == 3 * SESSIONS);
        assertOnA(two, "before-flush");

        assertOnA(one, "before-kill");
        redis.kill();
        assertOnA(one, "before-kill", "while-dead");
        assertOnA(two, "at-start");
        assertThat(one.get("/actuator/health").statusCode()).isEqualTo(200);
        redis.restart();
        awaitSaved(one, two);
        assertOnA(two, "before-kill", "while-dead");
    }

    @Test
    void sessionsOutliveASentinelFailover() throws IOException {
        RedisServer master = started(RedisServer.start());
        RedisServer replica = started(RedisServer.start("replicaof 127.0.0.1 " + master.port()));
        replica.awaitReply("master_link_status:up", "INFO", "replication");
        RedisServer sentinel = started(RedisServer.sentinel("pins", master));
        startGateways("redis-sentinel.yml", "REDIS_NODES=" + sentinel.address());
        assertOnA(one, "before");

        master.kill();
        assertOnA(one, "before", "during");

        replica.awaitReply("role:master", "INFO", "replication");
        awaitSaved(one, two);
        assertOnA(one, "after");
        awaitSaved(one, two);
        assertOnA(two, "before", "during", "after");
        assertThat(pins(replica)).isEqualTo(3 * SESSIONS);
    }

    @Test
    void aClusterSharesPinsAndMovesAndGetsBackWhatANodeLoses() throws IOException {
        List<RedisServer> nodes = RedisServer.cluster(3);
        nodes.forEach(this::started);
        startGateways("redis-cluster.yml", "REDIS_NODES=" + nodes.get(0).address());
        assertOnA(one, "before");
        awaitSaved(one, two);
        assertOnA(two, "before");
        assertThat(nodes).allSatisfy(node -> assertThat(pins(node)).isBetween(20, 50));

        nodes.get(1).kill();
        assertOnA(one, "before", "during");
        nodes.get(1).restart();
        awaitSaved(one, two);
        assertThat(nodes.stream().mapToInt(RedisFailuresTest::pins).sum()).isEqualTo(2 * SESSIONS);
        assertOnA(two, "during");

        a.kill();
        List<String> users = keys("before", SESSIONS);
        assertThat(two.backendsOf("/cart/", users).values()).containsOnly("B");
        a.restart();
        soon().untilAsserted(() ->
                assertThat(one.backendsOf("/cart/", users).values()).containsOnly("B"));
    }

    private void startGateways(String config, String... properties) throws IOException {
        String yaml = Files.readString(Path.of("../config", config));
        one = start(yaml, properties, a, b);
        two = start(yaml, properties, b, a);
    }

    private TestGateway start(String yaml, String[] properties, Backend preferred, Backend draining) {
        String instances = "spring.cloud.discovery.client.simple.instances.cart";
        return started(TestGateway.of(yaml)
                .withoutTestRegistry()
                .properties(properties)
                .properties(
                        // A cold JVM on a busy machine can take longer than the default.
                        "gateway.ring.redis.timeout=1s",
                        instances + "[0].uri=http://" + preferred.address(),
                        instances + "[1].uri=http://" + draining.address(),
                        instances + "[1].metadata.ring-draining=true")
                .start());
    }

    private static void assertOnA(TestGateway gateway, String... cohorts) {
        for (String cohort : cohorts) {
            assertThat(gateway.backendsOf("/cart/", keys(cohort, SESSIONS)).values())
                    .as(cohort)
                    .containsOnly("A");
        }
    }

    private static int pins(RedisServer redis) {
        return redis.call("KEYS", "*:pin:*").size();
    }

    private <T extends AutoCloseable> T started(T part) {
        running.push(part);
        return part;
    }
}
