package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import io.lettuce.core.SslOptions;
import io.lettuce.core.cluster.ClusterClientOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;

/** Three masters. */
@Tag("fleet")
class ClusterTest extends LostPinsContract {

    @Override
    List<RedisServer> startNodes() {
        List<RedisServer> masters = new ArrayList<>(RedisServer.cluster(3));
        masters.forEach(master -> master.call("CONFIG", "SET", "cluster-require-full-coverage", "no"));
        return masters;
    }

    @Override
    RedisClusterConfiguration configuration() {
        return new RedisClusterConfiguration(List.of(nodes.get(0).address()));
    }

    @ParameterizedTest(name = "frozen: {0}")
    @ValueSource(booleans = {true, false})
    void aLostMasterTakesOnlyItsOwnPinsAndItsPromotedReplicaIsFound(boolean frozen) {
        RedisServer master = nodes.get(2);
        RedisServer standby = replicaOf(master);
        nodes.add(standby);
        RedisSettings hasty = new RedisSettings(Duration.ofSeconds(1), "ring:", 1_000_000);
        GatewayPins one = replica(hasty, clock);
        GatewayPins two = replica(hasty, clock);
        List<String> warm = keys("warm", 200);
        claim(one, warm, "a");
        one.awaitSaved();
        Map<Boolean, List<String>> onLost = keys("new", 200).stream()
                .collect(Collectors.partitioningBy(key -> Layout.partition(ReplicasFixture.id(key)) >= 44));
        List<String> elsewhere = onLost.get(false).stream()
                .filter(key -> Layout.partition(ReplicasFixture.id(key)) < 42)
                .toList();

        nodes.remove(master);
        try (master) {
            if (frozen) {
                master.pause();
            } else {
                master.kill();
            }
            one.awaitDown();

            soon().until(() -> warm.stream().allMatch(key -> one.cached(key).isPresent()));
            for (String key : onLost.get(true)) {
                assertThat(one.store.claim(Digest.of(key), "a", GatewayPins.PATIENCE))
                        .isCompleted();
            }
            claim(one, elsewhere, "a");
            soon().until(() -> elsewhere.stream().allMatch(key -> two.find(key).equals(Optional.of("a"))));
            assertThat(one.stores.available()).isFalse();

            standby.call("CLUSTER", "FAILOVER", "TAKEOVER");

            one.awaitSaved();
            two.awaitSaved();
            assertThat(onLost.get(true))
                    .allSatisfy(key -> assertThat(two.find(key)).contains("a"));
            assertThat(warm).allSatisfy(key -> assertThat(two.find(key)).contains("a"));
            forget(master);
        }
    }

    private RedisServer replicaOf(RedisServer master) {
        int bus = Programs.freePort();
        // It stays for later tests, where a backlog that still grows would take all of a low maxmemory.
        RedisServer standby = RedisServer.start(
                "cluster-enabled yes",
                "cluster-port " + bus,
                "cluster-require-full-coverage no",
                "repl-backlog-size 16kb");
        String id = master.call("CLUSTER", "MYID").get(0);
        onAll("CLUSTER", "MEET", "127.0.0.1", standby.port(), bus);
        standby.awaitReply("OK", "CLUSTER", "REPLICATE", id);
        standby.awaitReply("master_link_status:up", "INFO", "replication");
        // A replica takes over only the slots that gossip has told it of, and only for the nodes that know it.
        standby.awaitReply("cluster_slots_assigned:16384", "CLUSTER", "INFO");
        nodes.forEach(node -> node.awaitReply("slave " + id, "CLUSTER", "NODES"));
        return standby;
    }

    private void forget(RedisServer gone) {
        String id = nodes.get(0)
                .call("CLUSTER", "NODES")
                .get(0)
                .lines()
                .filter(line -> line.contains(gone.address() + "@"))
                .findFirst()
                .orElseThrow()
                .substring(0, 40);
        // A newer Redis spreads the word by itself, and then knows no such node.
        nodes.forEach(node -> soon().ignoreExceptions()
                .until(() -> !node.call("CLUSTER", "NODES").get(0).contains(id)
                        || node.call("CLUSTER", "FORGET", id).contains("OK")));
    }

    @Test
    void anIdleGatewaySendsUnderFiftyCommandsASecondAndStillHearsOfMoves() {
        GatewayPins idle = replica(PATIENT, clock);
        idle.request("alice", "a");
        Follower follower = new Follower(idle, "cart");
        IntStream.range(0, 20).forEach(instance -> follower.drain("i" + instance, Follower.OPEN_ENDED));

        soon().pollInterval(Duration.ofMillis(100)).until(() -> commandsASecond() < 50);

        replica(PATIENT, clock).move("alice", "a", "b");
        soon().until(() -> idle.cached("alice").equals(Optional.of("b")));
    }

    private long commandsASecond() {
        long before = sum(node -> info(node, "stats", "total_commands_processed"));
        Instant start = Instant.now();
        soon().until(() -> Instant.now().isAfter(start.plusSeconds(2)));
        long millis = Duration.between(start, Instant.now()).toMillis();
        return (sum(node -> info(node, "stats", "total_commands_processed")) - before) * 1000 / millis;
    }

    @Test
    void theApplicationsTlsSettingsAndClientNameApply(@TempDir Path directory) throws Exception {
        String openssl = Programs.require("openssl", "apt-get install openssl").toString();
        String request = " req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate"
                + " -subj /CN=redis -addext subjectAltName=IP:127.0.0.1";
        assertThat(new ProcessBuilder((openssl + request).split(" "))
                        .directory(directory.toFile())
                        .start()
                        .waitFor())
                .isZero();
        Path certificate = directory.resolve("certificate");
        int port = Programs.freePort();
        try (RedisServer node = RedisServer.start(
                "cluster-enabled yes",
                "cluster-port " + Programs.freePort(),
                "cluster-announce-ip 127.0.0.1",
                "tls-port " + port,
                "tls-cluster yes",
                "tls-auth-clients no",
                "tls-cert-file " + certificate,
                "tls-ca-cert-file " + certificate,
                "tls-key-file " + directory.resolve("key"))) {
            node.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
            SslOptions trust =
                    SslOptions.builder().trustManager(certificate.toFile()).build();
            var client = LettuceClientConfiguration.builder()
                    .clientName("shop")
                    .clientOptions(
                            ClusterClientOptions.builder().sslOptions(trust).build())
                    .useSsl()
                    .and();
            var cluster = new RedisClusterConfiguration(List.of("127.0.0.1:" + port));

            try (GatewayPins replica = new GatewayPins(cluster, client, PATIENT, clock)) {
                replica.request("alice", "a");
                replica.awaitSaved();

                assertThat(node.call("KEYS", "*:pin:*")).hasSize(1);
                assertThat(node.call("CLIENT", "LIST").get(0)).contains("name=shop");
            }
        }
    }

    @Test
    void aWriteToASlotThatIsMigratingIsTriedAgain() {
        GatewayPins gateway = replica(PATIENT, clock);
        String key = ReplicasFixture.LAYOUT.pin(ReplicasFixture.id("alice"));
        String slot = nodes.get(0).call("CLUSTER", "KEYSLOT", key).get(0);
        RedisServer owner = nodes.stream()
                .filter(node -> !node.call("CLUSTER", "COUNTKEYSINSLOT", slot).contains("0"))
                .findFirst()
                .orElseThrow();
        RedisServer target = nodes.get(owner == nodes.get(0) ? 1 : 0);
        target.call(
                "CLUSTER",
                "SETSLOT",
                slot,
                "IMPORTING",
                owner.call("CLUSTER", "MYID").get(0));
        owner.call(
                "CLUSTER",
                "SETSLOT",
                slot,
                "MIGRATING",
                target.call("CLUSTER", "MYID").get(0));

        var claim = gateway.store.claim(Digest.of("alice"), "a", GatewayPins.PATIENCE);
        soon().until(() -> nodes.stream()
                .anyMatch(node -> node.call("INFO", "errorstats").get(0).contains("TRYAGAIN")));
        onAll("CLUSTER", "SETSLOT", slot, "STABLE");

        claim.join();
        assertThat(gateway.calls(StoreObserver.Operation.CLAIM, StoreObserver.Outcome.OK))
                .isOne();
    }

    @Test
    void aClusterGivenAsHostAndPortStopsStartUp() {
        TestGateway.Builder gateway = TestGateway.of(TestGateway.ROUTES + route("cart", ring("sticky: redis")))
                .properties(nodes.get(0).properties());

        assertThatThrownBy(gateway::start).hasStackTraceContaining("spring.data.redis.cluster.nodes");
    }
}
