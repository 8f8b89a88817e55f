package dev.gatewaylb.ring.internal.store;

import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The drains that all gateways share. It never connects by itself: it works while {@link Sharing#inUse()}. */
public interface DrainBoard {
    /** Of an operator's drain, in epoch milliseconds. Every time that a follower gives or gets is by its own clock. */
    record Times(long began, long deadline) {
        public static final long NO_DEADLINE = 0;
    }

    /**
     * Sends what the followers have {@link Follower#unshared()}, without waiting for the next poll. Other gateways see it
     * within about a second.
     *
     * @return completes normally and soon: true once the server has it and the followers have read the result, false if
     *     the server is not in use or did not answer
     */
    CompletableFuture<Boolean> share();

    /** Ends an operator's drain for all gateways. The result is as for {@link #share}. */
    CompletableFuture<Boolean> undrain(String service, String instance);

    /** Whether a drain that the board has taken reaches every gateway. */
    default boolean reachesAll() {
        return true;
    }

    /** Follows a service's drains. While the server is down, the last ones stand. */
    Watch watch(String service, Follower follower);

    /** One service on this gateway. Its methods name instances, and must neither block nor call the board. */
    interface Follower {
        /** Whether the service still has the instance. A drain lapses once no gateway has said so for a while. */
        boolean has(String instance);

        /** Operators' drains that the board has yet to take. One without a deadline leaves an existing drain as it is. */
        Map<String, Times> unshared();

        /** When each drain by the registry or a split began, as far as this gateway knows. */
        Map<String, Long> seen();

        /** Gets the whole board after each poll: operators' drains, and the earliest that any gateway has {@link #seen}. */
        void read(Map<String, Times> drained, Map<String, Long> seen);
    }

    /** Ends when closed. */
    interface Watch extends AutoCloseable {
        @Override
        void close();
    }
}
