package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Notices that Redis evicts at {@code maxmemory}, and raises {@code pins-evicted} for that and for a group's ceiling. It
 * reads each master's count of evicted keys. Where {@code INFO} is not allowed, it goes by the pins that are found missing.
 */
final class EvictionWatch {

    static final Duration INTERVAL = Duration.ofMillis(200);

    private static final long SAMPLE_INTERVAL = Duration.ofSeconds(2).toNanos();
    private static final long QUIET = Duration.ofMinutes(1).toNanos();
    private static final Script MEMORY = Script.named("memory.lua");

    /** {@code evicted} is negative if the master does not tell. */
    private record Sample(long evicted, String policy) {}

    private final RedisCalls calls;
    private final Layout layout;
    private final Collection<RedisLink> links;
    private final Warnings warnings;
    private final RingClock clock;
    private final Map<String, Long> sampledAt = new HashMap<>();
    private final Map<String, Sample> samples = new ConcurrentHashMap<>();
    private final AtomicBoolean vanished = new AtomicBoolean();
    private volatile long evictedAt;

    EvictionWatch(RedisCalls calls, Layout layout, Collection<RedisLink> links, Warnings warnings, RingClock clock) {
        this.calls = calls;
        this.layout = layout;
        this.links = links;
        this.warnings = warnings;
        this.clock = clock;
        this.evictedAt = clock.nanos() - QUIET;
    }

    /** Whether Redis has evicted at {@code maxmemory} within the last minute. */
    boolean isEvicting() {
        return clock.nanos() - evictedAt < QUIET;
    }

    /** A script found a pin missing before its time. */
    void pinVanished() {
        vanished.set(true);
    }

    /** For one thread only. */
    void poll() {
        Map<String, List<Integer>> masters = calls.masters().reachable();
        sampledAt.keySet().retainAll(masters.keySet());
        samples.keySet().retainAll(masters.keySet());
        masters.forEach((master, partitions) -> sample(master, partitions.get(0)));
        if (vanished.getAndSet(false)) {
            samples.values().stream()
                    .filter(sample -> sample.evicted() != 0)
                    .findAny()
                    .ifPresent(this::evicts);
        }
        for (RedisLink link : links) {
            RemotePins pins = link.remote;
            if (pins.hasEvictedSinceAsked()) {
                raise(
                        pins.service(),
                        "redis/" + pins.group(),
                        "Group " + Printable.of(pins.group()) + " of " + Printable.of(pins.service())
                                + " is at gateway.ring.redis.max-pins, " + pins.ceiling() + ", so Redis drops pins that"
                                + " may be in use. Raise it or shorten ttl, unless this is a flood of one-off keys.");
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The next sample makes up for one that fails.
    private void sample(String master, int partition) {
        long now = clock.nanos();
        if (now - sampledAt.getOrDefault(master, now - SAMPLE_INTERVAL) >= SAMPLE_INTERVAL) {
            sampledAt.put(master, now);
            String[] key = {layout.keyIn(partition)};
            calls.call(Operation.POLL, partition, redis -> MEMORY.run(redis, key))
                    .thenAccept(reply -> {
                        Sample sample = new Sample((Long) reply.get(0), (String) reply.get(1));
                        Sample before = samples.put(master, sample);
                        if (before != null && before.evicted() >= 0 && sample.evicted() > before.evicted()) {
                            evicts(sample);
                        }
                    });
        }
    }

    private void evicts(Sample sample) {
        evictedAt = clock.nanos();
        String cause = sample.evicted() < 0
                ? "Redis has lost pins before their time, most likely at maxmemory. Allow this user INFO to see the policy."
                : "Redis is at maxmemory and evicts keys under maxmemory-policy " + Printable.of(sample.policy())
                        + ", which can take pins that are in use.";
        links.stream()
                .map(link -> link.remote.service())
                .distinct()
                .forEach(service -> raise(
                        service,
                        "maxmemory",
                        cause + " To keep the sessions of " + Printable.of(service) + ", raise maxmemory, lower"
                                + " gateway.ring.redis.max-pins, or set maxmemory-policy to noeviction."));
    }

    private void raise(String service, String cause, String message) {
        warnings.raise(Warnings.Code.PINS_EVICTED, service, cause, message);
    }
}
