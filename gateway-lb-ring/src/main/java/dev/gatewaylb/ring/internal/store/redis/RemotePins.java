package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.redis.RedisCalls.Command;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One group's pins as Redis holds them. Each call is one atomic script, and fails if Redis does not answer. */
final class RemotePins {

    private static final Script PIN = Script.named("pin.lua");
    private static final Script COUNT = Script.named("count.lua");
    private static final Duration COUNT_INTERVAL = Duration.ofSeconds(5);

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
            return record == null || record.instance().equals(CachedPin.REMOVED) ? null : record;
        }
    }

    enum Verb {
        /** Renews the pin if Redis agrees with it, and else stores it if Redis has nothing that it does not outrank. */
        OFFER,
        /** Stores the pin if Redis has none, one that it outranks, or one to {@code from}. */
        WRITE
    }

    private final RedisCalls calls;
    private final Layout layout;
    private final String scope;
    private final long ceiling;
    private final LongAdder evicted = new LongAdder();
    private final AtomicBoolean counting = new AtomicBoolean();
    private volatile OptionalLong count = OptionalLong.empty();

    RemotePins(RedisCalls calls, Layout layout, String scope, long ceiling) {
        this.calls = calls;
        this.layout = layout;
        this.scope = scope;
        this.ceiling = ceiling;
    }

    String scope() {
        return scope;
    }

    long ceiling() {
        return ceiling;
    }

    CompletableFuture<Reply> find(Digest id, Duration timeout) {
        return calls.call(Operation.FIND, timeout, redis -> PIN.run(redis, keys(id), "FIND"))
                .thenApply(this::reply);
    }

    /** {@code life} is in milliseconds. */
    CompletableFuture<Reply> send(
            Operation operation,
            Verb verb,
            Digest id,
            CachedPin held,
            @Nullable String from,
            long life,
            Duration timeout) {
        Command<List<Object>> script = redis -> PIN.run(
                redis,
                keys(id),
                verb,
                Layout.format(held.pin()),
                held.outranks,
                Objects.toString(from, ""),
                life,
                held.returned() ? 1 : 0,
                ceiling / Layout.PARTITIONS,
                Layout.format(id),
                scope,
                Layout.LOG_LIFE.toMillis());
        return calls.call(operation, timeout, script).thenApply(this::reply);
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
    OptionalLong count() {
        if (calls.isUp() && counting.compareAndSet(false, true)) {
            // One partition after another, so that a scrape of many groups leaves room for requests.
            Flux.range(0, Layout.PARTITIONS)
                    .concatMap(partition -> Mono.fromFuture(count(partition)))
                    .reduce(0L, (sum, reply) -> sum + (Long) reply.get(0))
                    .doOnNext(total -> count = OptionalLong.of(total))
                    .onErrorComplete()
                    .then(Mono.delay(COUNT_INTERVAL))
                    .subscribe(due -> counting.set(false));
        }
        return count;
    }

    private CompletableFuture<List<Object>> count(int partition) {
        String[] keys = {layout.once(partition, scope), layout.again(partition, scope)};
        return calls.call(Operation.POLL, redis -> COUNT.run(redis, keys));
    }
}
