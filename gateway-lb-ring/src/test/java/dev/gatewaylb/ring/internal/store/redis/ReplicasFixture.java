package dev.gatewaylb.ring.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gatewaylb.ring.internal.store.PinIds;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestClock;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;

/** A Redis of its own for each test, and replicas that can be cut off from it one by one. */
abstract class ReplicasFixture {

    /** Long enough that a busy machine never looks like an outage. */
    static final RedisSettings PATIENT = new RedisSettings(GatewayPins.PATIENCE, "ring:", 1_000_000);

    static final Layout LAYOUT = new Layout("ring:");

    final TestClock clock = new TestClock();
    RedisServer redis;
    private final List<GatewayPins> replicas = new ArrayList<>();

    @BeforeEach
    void startRedis() {
        redis = RedisServer.start();
    }

    @AfterEach
    void stopAll() {
        replicas.forEach(GatewayPins::close);
        if (redis != null) {
            redis.close();
        }
    }

    GatewayPins replica() {
        return replica(PATIENT, clock);
    }

    GatewayPins replica(Duration clockOffset) {
        return replica(PATIENT, Clock.offset(clock, clockOffset));
    }

    GatewayPins replica(RedisSettings settings, Clock time) {
        replicas.add(new GatewayPins(redis.port(), settings, time));
        return replicas.get(replicas.size() - 1);
    }

    /** A replica that logs in as the user {@code remote}, with the fewest rights that a gateway needs. */
    GatewayPins remoteReplica() {
        String rights = "~ring:* +@connection +@read +@write +@scripting +time -@dangerous";
        redis.call((Object[]) ("ACL SETUSER remote on >secret " + rights).split(" "));
        RedisStandaloneConfiguration server = new RedisStandaloneConfiguration("127.0.0.1", redis.port());
        server.setUsername("remote");
        server.setPassword("secret");
        replicas.add(new GatewayPins(server, PATIENT, clock));
        return replicas.get(replicas.size() - 1);
    }

    void cutOff(GatewayPins remote) {
        redis.call("ACL", "SETUSER", "remote", "off");
        redis.call("CLIENT", "KILL", "USER", "remote");
        remote.awaitDown();
    }

    void reconnect(GatewayPins remote) {
        redis.call("ACL", "SETUSER", "remote", "on");
        remote.awaitSaved();
    }

    static Digest id(String key) {
        return PinIds.of("cart/users".getBytes(UTF_8), Digest.of(key));
    }

    /** The instance that Redis itself has for the key. */
    Optional<String> stored(String key) {
        return redis.call("GET", LAYOUT.pin(id(key))).stream()
                .map(record -> Layout.parse(record).pin().instance())
                .findFirst();
    }

    int storedPins() {
        return redis.call("KEYS", "*:pin:*").size();
    }
}
