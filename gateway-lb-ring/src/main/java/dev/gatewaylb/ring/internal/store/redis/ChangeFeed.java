package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import io.lettuce.core.KeyValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.stream.RecordId;

/**
 * Follows the partitions' logs, which is what lets a gateway trust the pins that it holds.
 *
 * <p>It polls rather than subscribes, because a subscriber cannot tell what it missed. An <i>era</i> is a stretch of a
 * log that was read without a gap. A pin confirmed in the present era is up to date, as any change to it would have been
 * read. A gap, from a flush, a failover or falling far behind, begins a new era.
 */
final class ChangeFeed {

    static final Duration INTERVAL = Duration.ofMillis(200);

    private static final long MAX_STALENESS = Duration.ofSeconds(1).toNanos();
    private static final long KEEP_ALIVE = Layout.LOG_LIFE.dividedBy(6).toNanos();
    private static final Script CHANGES = Script.named("changes.lua");
    private static final Comparator<RecordId> ORDER =
            Comparator.comparing(RecordId::getTimestamp).thenComparing(RecordId::getSequence);

    private record Position(Object era, String cursor, long readAt) {}

    private final RedisCalls calls;
    private final Layout layout;
    private final Map<String, RedisPinStore> stores;
    private final RingClock clock;
    private final AtomicReferenceArray<Position> positions = new AtomicReferenceArray<>(Layout.PARTITIONS);
    private final CompletableFuture<Void> firstPoll = new CompletableFuture<>();
    private volatile long currentAt;

    /** {@code stores}, by scope, hear of the changes. */
    ChangeFeed(RedisCalls calls, Layout layout, Map<String, RedisPinStore> stores, RingClock clock) {
        this.calls = calls;
        this.layout = layout;
        this.stores = stores;
        this.clock = clock;
        this.currentAt = clock.nanos() - MAX_STALENESS;
        for (int partition = 0; partition < Layout.PARTITIONS; partition++) {
            positions.set(partition, new Position(new Object(), "", 0));
        }
    }

    /** Whether a pin confirmed in this era is, to within a second, what Redis holds, or there is no Redis to ask. */
    boolean isUsable(Digest id, @Nullable Object era) {
        boolean current = era == positions.get(Layout.partition(id)).era() && clock.nanos() - currentAt < MAX_STALENESS;
        return current || !calls.isUp();
    }

    /** The era of a pin that was read at this head; null if the feed may already be past a later change to it. */
    @Nullable
    Object eraAt(Digest id, String head) {
        Position position = positions.get(Layout.partition(id));
        return head.isEmpty()
                        || position.cursor().isEmpty()
                        || ORDER.compare(RecordId.of(head), RecordId.of(position.cursor())) < 0
                ? null
                : position.era();
    }

    CompletableFuture<Void> firstPoll() {
        return firstPoll;
    }

    /** Blocks until the logs are read. The next poll makes up for one that fails. */
    void poll() {
        long start = clock.nanos();
        calls.call(Operation.POLL, redis -> redis.mget(layout.heads()))
                .thenCompose(values -> catchUp(values, start))
                .thenRun(() -> currentAt = start)
                .handle((done, error) -> error == null && firstPoll.complete(null))
                .join();
    }

    private CompletableFuture<Void> catchUp(List<KeyValue<String, String>> values, long now) {
        List<CompletableFuture<Void>> reads = new ArrayList<>();
        for (int partition = 0; partition < Layout.PARTITIONS; partition++) {
            Position position = positions.get(partition);
            String head = values.get(partition).getValueOrElse(null);
            if (!position.cursor().equals(head) || now - position.readAt() > KEEP_ALIVE) {
                reads.add(read(partition, position, now));
            }
        }
        return CompletableFuture.allOf(reads.toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<Void> read(int partition, Position from, long now) {
        String[] keys = {layout.log(partition), layout.head(partition)};
        return calls.call(Operation.POLL, redis -> CHANGES.run(redis, keys, from.cursor(), Layout.LOG_LIFE.toMillis()))
                .thenAccept(reply -> {
                    boolean unbroken = reply.get(1).equals(1L);
                    // First, so that a reply which these changes overtake gets no era.
                    positions.set(
                            partition, new Position(unbroken ? from.era() : new Object(), (String) reply.get(0), now));
                    if (!unbroken) {
                        stores.values().forEach(store -> store.backlog().restore(1L << partition));
                    }
                    reply.subList(2, reply.size()).forEach(change -> deliver((String) change));
                });
    }

    private void deliver(String change) {
        String[] parts = change.split(" ", 3);
        RedisPinStore store = stores.get(parts[0]);
        if (store != null) {
            store.changed(Layout.parseId(parts[1]), Layout.parsePin(parts[2]));
        }
    }
}
