package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.CircuitBreaker;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.StringCodec;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Which master holds a key, and how to connect to it. Its methods block. */
sealed interface Topology {

    static Topology of(LettuceConnectionFactory application, Duration timeout) {
        return application.isClusterAware() ? new Cluster(application, timeout) : new Single(application);
    }

    /** Each key's master as it is now, by its address; empty where there is no address. */
    List<String> mastersOf(List<String> keys);

    Connection connect(String master);

    default void close() {}

    /** One master, which the application's client finds, perhaps through Sentinel. It needs no address. */
    record Single(LettuceConnectionFactory application) implements Topology {

        @Override
        public List<String> mastersOf(List<String> keys) {
            return Collections.nCopies(keys.size(), "");
        }

        @Override
        public Connection connect(String master) {
            var channel = ((RedisClient) application.getRequiredNativeClient()).connect(StringCodec.UTF8);
            return new Connection(channel, channel, channel.async(), new CircuitBreaker());
        }
    }

    /**
     * It has a client of its own, with the application's settings but a short timeout. Lettuce reads the topology from
     * every node, and waits for a frozen one as long as for a command: by default, a minute.
     */
    final class Cluster implements Topology {

        private static final Duration SHORTEST_TIMEOUT = Duration.ofSeconds(2);

        private final LettuceConnectionFactory own;

        Cluster(LettuceConnectionFactory application, Duration timeout) {
            LettuceClientConfiguration given = application.getClientConfiguration();
            ClientOptions options = given.getClientOptions().orElseGet(ClientOptions::create);
            var copy = LettuceClientConfiguration.builder()
                    .commandTimeout(Collections.max(List.of(timeout, SHORTEST_TIMEOUT)))
                    .clientOptions(options.mutate().autoReconnect(false).build());
            given.getClientResources().ifPresent(copy::clientResources);
            given.getClientName().ifPresent(copy::clientName);
            given.getRedisCredentialsProviderFactory().ifPresent(copy::redisCredentialsProviderFactory);
            if (given.isUseSsl()) {
                var ssl = copy.useSsl().verifyPeer(given.getVerifyMode());
                if (given.isStartTls()) {
                    ssl.startTls();
                }
            }
            own = new LettuceConnectionFactory(
                    Objects.requireNonNull(application.getClusterConfiguration()), copy.build());
            own.start();
        }

        private RedisClusterClient client() {
            return (RedisClusterClient) own.getRequiredNativeClient();
        }

        @Override
        public List<String> mastersOf(List<String> keys) {
            client().refreshPartitions();
            return keys.stream().map(this::masterOf).toList();
        }

        private String masterOf(String key) {
            RedisClusterNode master = client().getPartitions().getMasterBySlot(SlotHash.getSlot(key));
            return master == null
                    ? ""
                    : master.getUri().getHost() + ':' + master.getUri().getPort();
        }

        /** A whole connection to the cluster for each master, so that Lettuce follows redirections. */
        @Override
        public Connection connect(String master) {
            if (master.isEmpty()) {
                throw new IllegalStateException("some slots of the cluster have no master");
            }
            int colon = master.lastIndexOf(':');
            var channel = client().connect(StringCodec.UTF8);
            try {
                var socket = channel.getConnection(
                        master.substring(0, colon), Integer.parseInt(master.substring(colon + 1)));
                return new Connection(channel, socket, channel.async(), new CircuitBreaker());
            } catch (RuntimeException e) {
                channel.close();
                throw e;
            }
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for the sockets to close.
        public void close() {
            client().shutdownAsync();
        }
    }
}
