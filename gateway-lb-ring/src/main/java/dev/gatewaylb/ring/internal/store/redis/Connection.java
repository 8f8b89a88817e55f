package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.CircuitBreaker;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A connection of our own to one master, which lasts until its breaker opens. The factory's shared one cannot be closed,
 * and closing is what discards queued commands and gets past a dead socket, a demoted master or Lettuce's long reconnect
 * delays.
 *
 * @param socket the part of the channel that leads to the master
 */
record Connection(
        StatefulConnection<String, String> channel,
        StatefulConnection<String, String> socket,
        RedisClusterAsyncCommands<String, String> commands,
        CircuitBreaker breaker) {

    private static final long WARM_UP_SECONDS = 5;

    /** Blocks until the master has accepted a script that writes, and has answered a read within the timeout. */
    void check(String probe, String[] keys, Duration timeout)
            throws InterruptedException, ExecutionException, TimeoutException {
        commands.eval("return redis.call('DEL', KEYS[1])", ScriptOutputType.INTEGER, probe)
                .get(WARM_UP_SECONDS, TimeUnit.SECONDS);
        // The first read loads classes, so only the second is timed.
        commands.mget(keys).get(WARM_UP_SECONDS, TimeUnit.SECONDS);
        commands.mget(keys).get(timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for the socket to close.
    void close() {
        channel.closeAsync();
    }
}
