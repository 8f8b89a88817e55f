package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import io.lettuce.core.RedisFuture;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The instances that any gateway lists, each under a key of its own, for a gateway whose own list lacks one. */
final class RedisListings {

    private static final Duration LIFE = Duration.ofSeconds(90);
    private static final long RENEWAL = LIFE.dividedBy(3).toNanos();

    private final RedisCalls calls;
    private final Layout layout;
    private final RingClock clock;
    private Map<Roster.Name, Roster.Listing> published = Map.of();
    private long renewedAt;
    private volatile boolean failed;

    RedisListings(RedisCalls calls, Layout layout, RingClock clock) {
        this.calls = calls;
        this.layout = layout;
        this.clock = clock;
        this.renewedAt = clock.nanos();
    }

    /** Writes what has changed since the last call, and now and then all. */
    @SuppressWarnings("FutureReturnValueIgnored") // The next call makes up for one that fails.
    synchronized void publish(Map<Roster.Name, Roster.Listing> latest) {
        if (!calls.masters().isUp(Layout.DRAINS)) {
            failed = true;
            return;
        }
        Map<Roster.Name, Roster.Listing> before = published;
        boolean all = failed || clock.nanos() - renewedAt >= RENEWAL;
        if (!all && latest.equals(before)) {
            return;
        }
        failed = false;
        published = latest;
        renewedAt = all ? clock.nanos() : renewedAt;
        calls.call(Operation.REPORT, Layout.DRAINS, redis -> {
                    Stream<RedisFuture<?>> written = latest.entrySet().stream()
                            .filter(each -> all || !each.getValue().equals(before.get(each.getKey())))
                            .map(each -> redis.psetex(
                                    layout.listing(each.getKey()), LIFE.toMillis(), Layout.format(each.getValue())));
                    Stream<RedisFuture<?>> deleted = before.keySet().stream()
                            .filter(name -> !latest.containsKey(name))
                            .map(name -> redis.del(layout.listing(name)));
                    return CompletableFuture.allOf(Stream.concat(written, deleted)
                            .map(RedisFuture::toCompletableFuture)
                            .toArray(CompletableFuture<?>[]::new));
                })
                .whenComplete((done, error) -> {
                    if (error != null) {
                        failed = true;
                    }
                });
    }

    CompletableFuture<Optional<Roster.Listing>> find(Roster.Name name) {
        return calls.call(Operation.FIND, Layout.DRAINS, redis -> redis.get(layout.listing(name)))
                .thenApply(text -> Optional.ofNullable(text).map(Layout::parseListing))
                .exceptionally(error -> Optional.empty());
    }
}
