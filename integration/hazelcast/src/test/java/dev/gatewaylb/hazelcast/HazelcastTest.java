package dev.gatewaylb.hazelcast;

import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.config.NetworkConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import dev.gatewaylb.contract.PinStoreContract;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Two embedded members on loopback, which look for nobody else. */
class HazelcastTest extends PinStoreContract {

    private static List<HazelcastInstance> members;
    private int opened;

    @BeforeAll
    static void start() {
        String name = UUID.randomUUID().toString();
        int first = Programs.freePort();
        members = List.of(member(name, first, first), member(name, Programs.freePort(), first));
        assertThat(members.get(1).getCluster().getMembers()).hasSize(2);
    }

    private static HazelcastInstance member(String cluster, int port, int seed) {
        Config config = new Config()
                .setClusterName(cluster)
                .setProperty("hazelcast.phone.home.enabled", "false")
                .setProperty("hazelcast.socket.bind.any", "false")
                .setProperty("hazelcast.local.localAddress", "127.0.0.1")
                .setProperty("hazelcast.wait.seconds.before.join", "0")
                .setProperty("hazelcast.logging.type", "slf4j");
        NetworkConfig network = config.getNetworkConfig().setPort(port).setPortAutoIncrement(false);
        network.getInterfaces().setEnabled(true).addInterface("127.0.0.1");
        JoinConfig join = network.getJoin();
        join.getMulticastConfig().setEnabled(false);
        join.getAutoDetectionConfig().setEnabled(false);
        join.getTcpIpConfig().setEnabled(true).addMember("127.0.0.1:" + seed);
        return Hazelcast.newHazelcastInstance(config);
    }

    @AfterAll
    static void stop() {
        members.forEach(member -> member.getLifecycleService().terminate());
    }

    @Override
    protected PinStoreFactory factory() {
        return HazelcastPinStore.factory(members.get(opened++ % 2));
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
        PinStoreFactory hazelcast = factory();
        // A busy machine must not look like an outage.
        PinStoreFactory patient = new PinStoreFactory() {
            @Override
            public PinStore open(String service, String group, Duration ttl) {
                return hazelcast.open(service, group, ttl);
            }

            @Override
            public Duration timeout() {
                return Duration.ofSeconds(20);
            }
        };
        return TestGateway.of(TestGateway.ROUTES + route("cart", ring("sticky: 'bean:hazelcastPins'")))
                .bean("hazelcastPins", PinStoreFactory.class, patient)
                .service("cart", preferred.instance(), draining.instance("ring-draining", "true"))
                .start();
    }
}
