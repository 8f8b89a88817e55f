package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** One group's pins as Redis holds them. Each call is one atomic script, and fails if Redis does not answer. */
final class RemotePins {

    private static final Script PIN = new Script("pin.lua");
    private static final Script COUNT = new Script("count.lua");
    private static final long COUNT_INTERVAL = Duration.ofSeconds(5).toNanos();

    /**
     * What a call left.
     *
     * @param record null if there is none
     * @param head the partition's latest change at that moment
     */
    record Reply(@Nullable Pin record, boolean written, String head) {

        /** The record, unless it marks a removal. */
        @Nullable
        Pin pin() {
            return record == null || record.instance().equals(Layout.REMOVED) ? null : record;
        }
    }

    private final RedisCalls link;
    private final Layout layout;
    private final String scope;
    private final long ceiling;
    private final String partitionCeiling;
    private final LongAdder evicted = new LongAdder();
    private final AtomicLong countedAt = new AtomicLong(System.nanoTime() - COUNT_INTERVAL);
    private volatile OptionalLong count = OptionalLong.empty();

    RemotePins(RedisCalls link, Layout layout, String scope, long ceiling) {
        this.link = link;
        this.layout = layout;
        this.scope = scope;
        this.ceiling = ceiling;
        this.partitionCeiling = Long.toString(ceiling / Layout.PARTITIONS);
    }

    long ceiling() {
        return ceiling;
    }

    CompletableFuture<Reply> find(Digest id, Duration timeout) {
        return link.call(Operation.FIND, timeout, redis -> PIN.run(redis, keys(id), "find"))
                .thenApply(this::reply);
    }

    /** Renews the pin if Redis agrees with it, and else stores it if Redis has nothing that it does not outrank. */
    CompletableFuture<Reply> offer(Operation operation, Digest id, CachedPin held, long life, Duration timeout) {
        return run(operation, "offer", id, held, null, life, timeout);
    }

    /** Stores the pin if Redis has none, one that it outranks, or one to {@code from}. */
    CompletableFuture<Reply> write(
            Operation operation, Digest id, CachedPin held, @Nullable String from, long life, Duration timeout) {
        return run(operation, "write", id, held, from, life, timeout);
    }

    private CompletableFuture<Reply> run(
            Operation operation,
            String verb,
            Digest id,
            CachedPin held,
            @Nullable String from,
            long life,
            Duration timeout) {
        return link.call(
                        operation,
                        timeout,
                        redis -> PIN.run(
                                redis,
                                keys(id),
                                verb,
                                Layout.format(held.pin()),
                                Long.toString(held.outranks),
                                from == null ? "" : from,
                                Long.toString(life),
                                held.returned() ? "1" : "0",
                                partitionCeiling,
                                Layout.format(id),
                                scope,
                                Integer.toString(Layout.LOG_LENGTH),
                                Long.toString(Layout.LOG_LIFE.toMillis())))
                .thenApply(this::reply);
    }

    private String[] keys(Digest id) {
        int partition = Layout.partition(id);
        return new String[] {
            layout.pin(id),
            layout.once(partition, scope),
            layout.again(partition, scope),
            layout.log(partition),
            layout.head(partition)
        };
    }

    private Reply reply(List<Object> values) {
        String record = (String) values.get(0);
        evicted.add((Long) values.get(3));
        return new Reply(
                record.isEmpty() ? null : Layout.parsePin(record), values.get(1).equals(1L), (String) values.get(2));
    }

    long evicted() {
        return evicted.sum();
    }

    /** The last count. Counting only when asked keeps an unwatched group from costing Redis anything. */
    @SuppressWarnings("FutureReturnValueIgnored") // A failed count leaves the last one.
    OptionalLong count() {
        long last = countedAt.get();
        long now = System.nanoTime();
        if (link.isUp() && now - last >= COUNT_INTERVAL && countedAt.compareAndSet(last, now)) {
            // One partition after another, so that a scrape of many groups leaves room for requests.
            CompletableFuture<Long> sum = CompletableFuture.completedFuture(0L);
            for (int partition = 0; partition < Layout.PARTITIONS; partition++) {
                String[] keys = {layout.once(partition, scope), layout.again(partition, scope)};
                sum = sum.thenCompose(before -> link.call(Operation.POLL, redis -> COUNT.run(redis, keys))
                        .thenApply(reply -> before + (Long) reply.get(0)));
            }
            sum.thenAccept(total -> count = OptionalLong.of(total));
        }
        return count;
    }
}
