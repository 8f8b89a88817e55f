package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the partitions' logs, which tell the tables of every pin that another gateway writes or renews.
 *
 * <p>It polls rather than subscribes, because a subscriber cannot tell what it missed. After a gap in a log, from a flush, a
 * failover or falling far behind, the tables read that partition anew.
 *
 * <p>On a cluster each partition costs a command. So a poll reads those that requests have lately used, and one more of
 * each master's in turn, which shows that the master lives.
 */
@SuppressWarnings("FutureReturnValueIgnored") // RedisCalls counts failures, and the next poll makes up for them.
final class ChangeFeed {

    static final Duration INTERVAL = Duration.ofMillis(200);

    private static final long KEEP_ALIVE = Layout.LOG_LIFE.dividedBy(6).toNanos();
    private static final int POLLS_AFTER_A_USE = 10;
    private static final Script CHANGES = Script.named("changes.lua");

    private record Position(String cursor, long readAt) {}

    private static final class Partition {
        final int number;

        volatile Position position = new Position("", 0);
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
    private final Map<String, RedisLink> links;
    private final RingClock clock;
    private final List<Partition> partitions;

    /** {@code links}, by scope, hear of the changes. */
    ChangeFeed(RedisCalls calls, Layout layout, Map<String, RedisLink> links, RingClock clock) {
        this.calls = calls;
        this.layout = layout;
        this.links = links;
        this.clock = clock;
        this.partitions = IntStream.range(0, Layout.PARTITIONS)
                .mapToObj(number -> new Partition(number, clock.nanos()))
                .toList();
    }

    /** Has the next polls read this partition. */
    void wake(int number) {
        Partition partition = partitions.get(number);
        if (!partition.used) {
            partition.used = true;
        }
    }

    /** The partitions that can be reached and whose logs are being followed, as bits. */
    long followed() {
        return partitions.stream()
                .filter(partition -> calls.masters().isUp(partition.number)
                        && !partition.position.cursor().isEmpty())
                .mapToLong(partition -> 1L << partition.number)
                .sum();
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
        List<CompletableFuture<Void>> readings = read(due);
        for (int i = 0; i < due.size(); i++) {
            due.get(i).reading = readings.get(i);
        }
    }

    /** Reads every log that can be reached to its end. Any thread may call it, since an entry that comes twice changes nothing. */
    CompletableFuture<Void> readAll() {
        return CompletableFuture.allOf(calls.masters().reachable().values().stream()
                .filter(numbers -> !numbers.isEmpty())
                .flatMap(numbers -> read(numbers.stream().map(partitions::get).toList()).stream())
                .toArray(CompletableFuture<?>[]::new));
    }

    private List<CompletableFuture<Void>> read(List<Partition> due) {
        long start = clock.nanos();
        String[] keys =
                due.stream().map(partition -> layout.head(partition.number)).toArray(String[]::new);
        var heads = calls.call(Operation.POLL, due.get(0).number, redis -> redis.mget(keys));
        return IntStream.range(0, due.size())
                .mapToObj(i -> heads.thenCompose(
                                values -> catchUp(due.get(i), values.get(i).getValueOrElse(null), start))
                        .thenRun(() -> due.get(i).currentAt = start))
                .toList();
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
                    partition.position = new Position((String) reply.get(0), now);
                    if (!reply.get(1).equals(1L) && !from.cursor().isEmpty()) {
                        links.values().forEach(link -> link.loader.reload(partition.number));
                        // Whatever emptied this log has probably emptied the others too.
                        IntStream.range(0, Layout.PARTITIONS).forEach(this::wake);
                    }
                    reply.subList(2, reply.size()).forEach(entry -> deliver((String) entry));
                });
    }

    /** An entry is its kind, a scope, an id and the rest. A kind that this release does not know is skipped. */
    private void deliver(String entry) {
        String[] parts = entry.split(" ", 4);
        RedisLink link = links.get(parts[1]);
        if (link != null && (parts[0].equals("pin") || parts[0].equals("set"))) {
            link.changed(Layout.parseId(parts[2]), Layout.parse(parts[3]));
        } else if (link != null && parts[0].equals("miss")) {
            link.missed(Layout.parseId(parts[2]), parts[3]);
        }
    }
}
