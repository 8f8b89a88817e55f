package dev.gatewaylb.contract;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.UserStoreLink;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import dev.gatewaylb.ring.internal.store.redis.RedisSharing;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import dev.gatewaylb.testing.RedisServer;
import java.time.Clock;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** The library's stores keep the contract that it asks of others. */
class OwnStoresTest {

    private static final Clock CLOCK = Clock.systemUTC();
    private static final Duration TIMEOUT = Duration.ofSeconds(20);

    private static RedisServer server;
    private static LettuceConnectionFactory connections;

    @BeforeAll
    static void start() {
        server = RedisServer.start();
        connections = new LettuceConnectionFactory("127.0.0.1", server.port());
        connections.afterPropertiesSet();
    }

    @AfterAll
    static void stop() {
        if (server != null) {
            connections.destroy();
            server.close();
        }
    }

    private static PinStore redis(String service, String group, Duration ttl) {
        RedisSettings settings = new RedisSettings(TIMEOUT, "ring:", 1_000_000);
        RedisSharing gateway = new RedisSharing(() -> connections, settings, () -> CLOCK, () -> new Warnings(CLOCK));
        Replica replica = new Replica(4, ttl, 10_000, CLOCK);
        PinStore store = new PinTable(replica, gateway.open(service, group, replica));
        gateway.awaitTables();
        return store;
    }

    @Nested
    class Memory extends PinStoreContract {
        @Override
        protected PinStoreFactory factory() {
            return (service, group, ttl) -> PinTable.inMemory(4, ttl, 10_000, CLOCK);
        }

        @Override
        protected boolean shared() {
            return false;
        }
    }

    @Nested
    class Redis extends PinStoreContract {
        @Override
        protected PinStoreFactory factory() {
            return OwnStoresTest::redis;
        }
    }

    @Nested
    class Guarded extends PinStoreContract {
        @Override
        protected PinStoreFactory factory() {
            PinStoreFactory users = new PinStoreFactory() {
                @Override
                public PinStore open(String service, String group, Duration ttl) {
                    return redis(service, group, ttl);
                }

                @Override
                public Duration timeout() {
                    return TIMEOUT;
                }
            };
            return (service, group, ttl) -> {
                Replica replica = new Replica(4, ttl, 10_000, CLOCK);
                return new PinTable(replica, new UserStoreLink(users, service, group, replica));
            };
        }
    }
}
