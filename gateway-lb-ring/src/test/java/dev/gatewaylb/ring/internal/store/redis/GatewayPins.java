package dev.gatewaylb.ring.internal.store.redis;

import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import io.lettuce.core.resource.ClientResources;
import java.time.Clock;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.awaitility.core.ConditionFactory;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration.LettuceClientConfigurationBuilder;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** One gateway's store, without the gateway. */
final class GatewayPins implements AutoCloseable {

    static final Duration TTL = Duration.ofMinutes(80);
    static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final ClientResources RESOURCES = ClientResources.create();

    final RedisSharing stores;
    final PinTable store;
    final Warnings warnings;
    private final LettuceConnectionFactory factory;
    private final Clock clock;
    private final Map<String, Integer> calls = new ConcurrentHashMap<>();

    GatewayPins(int port, RedisSettings settings, Clock clock) {
        this(new RedisStandaloneConfiguration("127.0.0.1", port), settings, clock);
    }

    GatewayPins(RedisConfiguration server, RedisSettings settings, Clock clock) {
        this(server, LettuceClientConfiguration.builder(), settings, clock);
    }

    GatewayPins(
            RedisConfiguration server, LettuceClientConfigurationBuilder client, RedisSettings settings, Clock clock) {
        warnings = new Warnings(clock);
        factory = new LettuceConnectionFactory(
                server, client.clientResources(RESOURCES).build());
        factory.afterPropertiesSet();
        stores = new RedisSharing(() -> factory, settings, () -> clock, () -> warnings);
        stores.observe((operation, outcome, nanos) -> calls.merge(operation + " " + outcome, 1, Integer::sum));
        this.clock = clock;
        store = open("cart", "users", TTL, 100_000);
    }

    PinTable open(String service, String group, Duration ttl, long maxPins) {
        Replica replica = new Replica(4, ttl, maxPins, clock);
        PinTable table = new PinTable(replica, stores.open(service, group, replica));
        stores.awaitTables();
        return table;
    }

    static ConditionFactory soon() {
        return await().atMost(Duration.ofSeconds(20)).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(10));
    }

    /** Does what the balancer does for a request that the ring would send to {@code owner}. */
    String request(String key, String owner) {
        Digest digest = Digest.of(key);
        Pin pin = store.cached(digest);
        if (pin == null) {
            var result = store.claim(digest, owner, PATIENCE).join();
            if (result.written()) {
                return result.pin().instance();
            }
            pin = result.pin();
        }
        store.renew(digest, pin);
        return pin.instance();
    }

    void answerWith(Supplier<String> report) {
        stores.roster().answerWith(new Roster.Reporter() {
            @Override
            public String report() {
                return report.get();
            }

            @Override
            public Duration sessionLife() {
                return TTL;
            }
        });
    }

    Optional<String> cached(String key) {
        return Optional.ofNullable(store.cached(Digest.of(key))).map(Pin::instance);
    }

    Optional<String> find(String key) {
        return store.find(Digest.of(key), PATIENCE).join().map(Pin::instance);
    }

    String move(String key, String from, String to) {
        return store.move(Digest.of(key), from, to, PATIENCE).join().pin().instance();
    }

    void put(String key, String instance) {
        store.put(Digest.of(key), instance, PATIENCE).join();
    }

    void remove(String key) {
        store.remove(Digest.of(key), PATIENCE).join();
    }

    int calls(Operation operation, Outcome outcome) {
        return calls.getOrDefault(operation + " " + outcome, 0);
    }

    void awaitDown() {
        soon().until(() -> !stores.available());
    }

    /** Waits until Redis has all that this replica owes it. */
    void awaitSaved() {
        soon().until(stores::isSettled);
    }

    @Override
    public void close() {
        stores.close();
        factory.destroy();
    }
}
