package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import io.lettuce.core.KeyValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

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
    private static final Script CHANGES = new Script("changes.lua");

    interface Listener {
        void changed(String scope, Digest id, Pin record);

        /** Redis may have lost pins of this partition. */
        void gap(int partition);
    }

    private record Position(Object era, String cursor, long readAt) {}

    private final RedisCalls link;
    private final Layout layout;
    private final Listener listener;
    private final String[] heads;
    private final AtomicReferenceArray<Position> positions = new AtomicReferenceArray<>(Layout.PARTITIONS);
    private final AtomicBoolean polling = new AtomicBoolean();
    private final CompletableFuture<Void> firstPoll = new CompletableFuture<>();
    private volatile long currentAt = System.nanoTime() - MAX_STALENESS;

    ChangeFeed(RedisCalls link, Layout layout, Listener listener) {
        this.link = link;
        this.layout = layout;
        this.listener = listener;
        this.heads = layout.heads();
        for (int partition = 0; partition < Layout.PARTITIONS; partition++) {
            positions.set(partition, new Position(new Object(), "", 0));
        }
    }

    /** Whether a pin confirmed in this era is, to within a second, what Redis holds. */
    boolean vouchesFor(Digest id, @Nullable Object era) {
        return era == positions.get(Layout.partition(id)).era() && System.nanoTime() - currentAt < MAX_STALENESS;
    }

    /** The era of a pin that was read at this head; null if the feed may already be past a later change to it. */
    @Nullable
    Object eraAt(Digest id, String head) {
        Position position = positions.get(Layout.partition(id));
        return head.isEmpty() || position.cursor().isEmpty() || isBefore(head, position.cursor())
                ? null
                : position.era();
    }

    CompletableFuture<Void> firstPoll() {
        return firstPoll;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The link counts failures, and the next poll makes up for them.
    void poll() {
        if (!link.isUp() || !polling.compareAndSet(false, true)) {
            return;
        }
        long start = System.nanoTime();
        link.call(Operation.POLL, redis -> redis.mget(heads))
                .thenCompose(values -> catchUp(values, start))
                .whenComplete((done, error) -> {
                    if (error == null) {
                        currentAt = start;
                        firstPoll.complete(null);
                    }
                    polling.set(false);
                });
    }

    private CompletableFuture<Void> catchUp(List<KeyValue<String, String>> values, long now) {
        List<CompletableFuture<Void>> reads = new ArrayList<>();
        for (int partition = 0; partition < Layout.PARTITIONS; partition++) {
            Position position = positions.get(partition);
            KeyValue<String, String> head = values.get(partition);
            if (!head.hasValue()
                    || !head.getValue().equals(position.cursor())
                    || now - position.readAt() > KEEP_ALIVE) {
                reads.add(read(partition, position, now));
            }
        }
        return CompletableFuture.allOf(reads.toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<Void> read(int partition, Position from, long now) {
        String[] keys = {layout.log(partition), layout.head(partition)};
        String life = Long.toString(Layout.LOG_LIFE.toMillis());
        return link.call(Operation.POLL, redis -> CHANGES.run(redis, keys, from.cursor(), life))
                .thenAccept(reply -> {
                    boolean unbroken = reply.get(1).equals(1L);
                    // First, so that a reply which these changes overtake gets no era.
                    positions.set(
                            partition, new Position(unbroken ? from.era() : new Object(), (String) reply.get(0), now));
                    if (!unbroken) {
                        listener.gap(partition);
                    }
                    for (Object change : reply.subList(2, reply.size())) {
                        String[] parts = ((String) change).split(" ", 3);
                        listener.changed(parts[0], Layout.parseId(parts[1]), Layout.parsePin(parts[2]));
                    }
                });
    }

    /** Compares the ids of stream entries, which are two numbers with a dash between. */
    private static boolean isBefore(String one, String other) {
        int dash = one.indexOf('-');
        int otherDash = other.indexOf('-');
        int order = Long.compare(Long.parseLong(one, 0, dash, 10), Long.parseLong(other, 0, otherDash, 10));
        return order != 0
                ? order < 0
                : Long.parseLong(one.substring(dash + 1)) < Long.parseLong(other.substring(otherDash + 1));
    }
}
