package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.stream.RecordId;

/**
 * Follows the partitions' logs, which is what lets a gateway trust the pins that it holds.
 *
 * <p>It polls rather than subscribes, because a subscriber cannot tell what it missed. An <i>era</i> is a stretch of a
 * log that was read without a gap. A pin confirmed in the present era is up to date, as any change to it would have been
 * read. A gap, from a flush, a failover or falling far behind, begins a new era.
 *
 * <p>On a cluster each partition costs a command. So a poll reads those that requests have lately used, and one more of
 * each master's in turn, which shows that the master lives.
 */
@SuppressWarnings("FutureReturnValueIgnored") // RedisCalls counts failures, and the next poll makes up for them.
final class ChangeFeed {

    static final Duration INTERVAL = Duration.ofMillis(200);

    private static final long MAX_STALENESS = Duration.ofSeconds(1).toNanos();
    private static final long KEEP_ALIVE = Layout.LOG_LIFE.dividedBy(6).toNanos();
    private static final int POLLS_AFTER_A_USE = 10;
    private static final Script CHANGES = Script.named("changes.lua");
    private static final Comparator<RecordId> ORDER =
            Comparator.comparing(RecordId::getTimestamp).thenComparing(RecordId::getSequence);

    private record Position(Object era, String cursor, long readAt) {}

    private static final class Partition {
        final int number;
        final CompletableFuture<Void> firstRead = new CompletableFuture<>();
        volatile Position position = new Position(new Object(), "", 0);
        volatile long currentAt;
        volatile boolean used;
        // These two belong to the polling thread.
        int pollsLeft;
        CompletableFuture<?> reading = CompletableFuture.completedFuture(null);

        Partition(int number, long currentAt) {
            this.number = number;
            this.currentAt = currentAt;
        }
    }

    private final RedisCalls calls;
    private final Layout layout;
    private final Map<String, RedisPinStore> stores;
    private final RingClock clock;
    private final List<Partition> partitions;

    /** {@code stores}, by scope, hear of the changes. */
    ChangeFeed(RedisCalls calls, Layout layout, Map<String, RedisPinStore> stores, RingClock clock) {
        this.calls = calls;
        this.layout = layout;
        this.stores = stores;
        this.clock = clock;
        this.partitions = IntStream.range(0, Layout.PARTITIONS)
                .mapToObj(number -> new Partition(number, clock.nanos() - MAX_STALENESS))
                .toList();
    }

    /** Whether a pin confirmed in this era is, to within a second, what Redis holds, or there is no Redis to ask. */
    boolean isUsable(Digest id, @Nullable Object era) {
        Partition partition = use(Layout.partition(id));
        boolean current = era == partition.position.era() && clock.nanos() - partition.currentAt < MAX_STALENESS;
        return current || !calls.masters().isUp(partition.number);
    }

    /** The era of a pin that was read at this head; null if the feed may already be past a later change to it. */
    @Nullable
    Object eraAt(Digest id, String head) {
        Position position = use(Layout.partition(id)).position;
        return head.isEmpty()
                        || position.cursor().isEmpty()
                        || ORDER.compare(RecordId.of(head), RecordId.of(position.cursor())) < 0
                ? null
                : position.era();
    }

    /** Has the next polls read this partition. */
    void wake(int number) {
        use(number);
    }

    private Partition use(int number) {
        Partition partition = partitions.get(number);
        if (!partition.used) {
            partition.used = true;
        }
        return partition;
    }

    /** Completes when each partition that can be reached now has been read. */
    CompletableFuture<Void> firstRead() {
        return CompletableFuture.allOf(partitions.stream()
                .filter(partition -> calls.masters().isUp(partition.number))
                .map(partition -> partition.firstRead)
                .toArray(CompletableFuture<?>[]::new));
    }

    /** For one thread only. It waits for no master, so that a frozen one holds up no other. */
    void poll() {
        for (List<Integer> numbers : calls.masters().reachable().values()) {
            List<Partition> idle = numbers.stream()
                    .map(partitions::get)
                    .filter(partition -> partition.reading.isDone())
                    .toList();
            if (!idle.isEmpty()) {
                Partition inTurn = Collections.min(idle, Comparator.comparingLong(partition -> partition.currentAt));
                poll(idle.stream()
                        .filter(partition -> isInUse(partition)
                                || partition == inTurn
                                || !calls.masters().isCluster())
                        .toList());
            }
        }
    }

    private static boolean isInUse(Partition partition) {
        partition.pollsLeft = partition.used ? POLLS_AFTER_A_USE : Math.max(0, partition.pollsLeft - 1);
        partition.used = false;
        return partition.pollsLeft > 0;
    }

    private void poll(List<Partition> due) {
        long start = clock.nanos();
        String[] keys =
                due.stream().map(partition -> layout.head(partition.number)).toArray(String[]::new);
        var heads = calls.call(Operation.POLL, due.get(0).number, redis -> redis.mget(keys));
        for (int i = 0; i < due.size(); i++) {
            int index = i;
            Partition partition = due.get(i);
            partition.reading = heads.thenCompose(
                            values -> catchUp(partition, values.get(index).getValueOrElse(null), start))
                    .thenRun(() -> {
                        partition.currentAt = start;
                        partition.firstRead.complete(null);
                    });
        }
    }

    private CompletableFuture<Void> catchUp(Partition partition, @Nullable String head, long now) {
        Position from = partition.position;
        if (from.cursor().equals(head) && now - from.readAt() <= KEEP_ALIVE) {
            return CompletableFuture.completedFuture(null);
        }
        String[] keys = {layout.log(partition.number), layout.head(partition.number)};
        return calls.call(
                        Operation.POLL,
                        partition.number,
                        redis -> CHANGES.run(redis, keys, from.cursor(), Layout.LOG_LIFE.toMillis()))
                .thenAccept(reply -> {
                    boolean unbroken = reply.get(1).equals(1L);
                    // First, so that a reply which these changes overtake gets no era.
                    partition.position = new Position(unbroken ? from.era() : new Object(), (String) reply.get(0), now);
                    if (!unbroken) {
                        stores.values().forEach(store -> store.backlog().restore(partition.number));
                        // What took this log has likely taken others.
                        IntStream.range(0, Layout.PARTITIONS).forEach(this::wake);
                    }
                    reply.subList(2, reply.size()).forEach(entry -> deliver((String) entry));
                });
    }

    /** An entry is its kind, a scope, an id and the rest. A kind that this release does not know is skipped. */
    private void deliver(String entry) {
        String[] parts = entry.split(" ", 4);
        RedisPinStore store = stores.get(parts[1]);
        if (store != null && parts[0].equals("pin")) {
            store.changed(Layout.parseId(parts[2]), Layout.parsePin(parts[3]), Layout.parseOrigin(parts[3]));
        } else if (store != null && parts[0].equals("miss")) {
            store.missed(Layout.parseId(parts[2]), parts[3]);
        }
    }
}
