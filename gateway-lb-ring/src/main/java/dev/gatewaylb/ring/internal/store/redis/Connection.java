package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.CircuitBreaker;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.codec.StringCodec;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A connection of our own, which lasts until its breaker opens. The factory's shared one cannot be closed, and closing is
 * what discards queued commands and gets past a dead socket, a demoted master or Lettuce's long reconnect delays.
 */
record Connection(
        StatefulConnection<String, String> channel,
        RedisClusterAsyncCommands<String, String> commands,
        CircuitBreaker breaker) {

    private static final long WARM_UP_SECONDS = 5;

    /** Blocks until every node has answered within the timeout, and one has accepted a script that writes. */
    static Connection open(AbstractRedisClient client, Layout layout, Duration timeout)
            throws InterruptedException, ExecutionException, TimeoutException {
        Connection connection = connect(client);
        try {
            RedisClusterAsyncCommands<String, String> redis = connection.commands();
            redis.eval("return redis.call('DEL', KEYS[1])", ScriptOutputType.INTEGER, layout.probe())
                    .get(WARM_UP_SECONDS, TimeUnit.SECONDS);
            // The first read opens a cluster's connections, so only the second is timed.
            redis.mget(layout.heads()).get(WARM_UP_SECONDS, TimeUnit.SECONDS);
            redis.mget(layout.heads()).get(timeout.toNanos(), TimeUnit.NANOSECONDS);
            return connection;
        } catch (InterruptedException | ExecutionException | TimeoutException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    private static Connection connect(AbstractRedisClient client) {
        if (client instanceof RedisClusterClient cluster) {
            // The last connection may have ended with a failover.
            cluster.refreshPartitions();
            var channel = cluster.connect(StringCodec.UTF8);
            return new Connection(channel, channel.async(), new CircuitBreaker());
        }
        var channel = ((RedisClient) client).connect(StringCodec.UTF8);
        return new Connection(channel, channel.async(), new CircuitBreaker());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for the socket to close.
    void close() {
        channel.closeAsync();
    }
}
