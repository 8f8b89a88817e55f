package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.redis.RedisCalls.Command;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ScoredValueScanCursor;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One group's pins as Redis holds them. Each call is one atomic script, and fails if Redis does not answer. */
final class RemotePins {

    private static final Script PIN = Script.named("pin.lua");
    private static final Script EVICT = Script.named("evict.lua");
    private static final Script COUNT = Script.named("count.lua");
    private static final int SCAN_AT_ONCE = 512;
    private static final Duration COUNT_INTERVAL = Duration.ofSeconds(5);

    /**
     * What a call left.
     *
     * @param record null if there is none
     * @param head the partition's latest change at that moment
     */
    record Reply(@Nullable Pin record, CachedPin.Origin origin, boolean written, String head) {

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
    private final EvictionWatch watch;
    private final Layout layout;
    private final String service;
    private final String group;
    private final String scope;
    private final long ceiling;
    private final LongAdder evicted = new LongAdder();
    private final AtomicBoolean evictedSinceAsked = new AtomicBoolean();
    private final AtomicBoolean counting = new AtomicBoolean();
    private volatile OptionalLong count = OptionalLong.empty();

    RemotePins(RedisCalls calls, EvictionWatch watch, Layout layout, String service, String group, long ceiling) {
        this.calls = calls;
        this.watch = watch;
        this.layout = layout;
        this.service = service;
        this.group = group;
        this.scope = Layout.scope(service, group);
        this.ceiling = ceiling;
    }

    String service() {
        return service;
    }

    String group() {
        return group;
    }

    String scope() {
        return scope;
    }

    long ceiling() {
        return ceiling;
    }

    CompletableFuture<Reply> find(Digest id, Duration timeout) {
        return run(Operation.FIND, "FIND", id, timeout);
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
        String record = Layout.format(held.pin(), held.origin);
        return run(
                operation,
                verb.name(),
                id,
                timeout,
                record,
                held.outranks,
                Objects.toString(from, ""),
                life,
                held.returned() ? 1 : 0);
    }

    private CompletableFuture<Reply> run(
            Operation operation, String verb, Digest id, Duration timeout, Object... write) {
        int partition = Layout.partition(id);
        Command<List<Object>> script = redis -> {
            String[] keys = {
                layout.pin(id),
                layout.once(partition, scope),
                layout.again(partition, scope),
                layout.log(partition),
                layout.head(partition)
            };
            Stream<Object> common = Stream.of(
                    verb,
                    Layout.format(id),
                    scope,
                    ceiling / Layout.PARTITIONS,
                    Layout.LOG_LIFE.toMillis(),
                    watch.isEvicting() ? 1 : 0);
            // Here rather than after the call, so that a reply which comes too late for it still has its victims
            // deleted.
            return PIN.run(redis, keys, Stream.concat(common, Stream.of(write)).toArray())
                    .thenApply(values -> {
                        evict(partition, values.subList(4, values.size()));
                        return values;
                    });
        };
        return calls.call(operation, partition, timeout, script).thenApply(this::reply);
    }

    private Reply reply(List<Object> values) {
        String record = (String) values.get(0);
        if (values.get(3).equals(1L)) {
            watch.pinVanished();
        }
        Pin pin = record.isEmpty() ? null : Layout.parsePin(record);
        return new Reply(pin, Layout.parseOrigin(record), values.get(1).equals(1L), (String) values.get(2));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A pin that is left behind still expires.
    private void evict(int partition, List<Object> ids) {
        if (!ids.isEmpty()) {
            evicted.add(ids.size());
            evictedSinceAsked.set(true);
            String[] keys = Stream.concat(
                            Stream.of(layout.once(partition, scope), layout.again(partition, scope)),
                            ids.stream().map(id -> layout.pin(Layout.parseId((String) id))))
                    .toArray(String[]::new);
            calls.call(Operation.REMOVE, partition, redis -> EVICT.run(redis, keys, ids.toArray()));
        }
    }

    /** The records of some pins of one partition, in one command. */
    CompletableFuture<List<Optional<Pin>>> read(List<Digest> ids) {
        String[] keys = ids.stream().map(layout::pin).toArray(String[]::new);
        return calls.call(Operation.POLL, Layout.partition(ids.get(0)), redis -> redis.mget(keys))
                .thenApply(values -> values.stream()
                        .map(value -> value.optional().map(Layout::parsePin))
                        .toList());
    }

    /** The ids on a partition's lists, some perhaps twice. A pin goes only from the first list to the second. */
    Flux<Digest> listed(int partition) {
        return Flux.just(layout.once(partition, scope), layout.again(partition, scope))
                .concatMap(list -> scan(partition, list, ScanCursor.INITIAL)
                        .expand(page -> page.isFinished() ? Mono.empty() : scan(partition, list, page)))
                .concatMapIterable(ScoredValueScanCursor::getValues)
                .map(entry -> Layout.parseId(entry.getValue()));
    }

    private Mono<ScoredValueScanCursor<String>> scan(int partition, String list, ScanCursor from) {
        return Mono.fromFuture(
                () -> calls.call(
                        Operation.POLL,
                        partition,
                        redis -> redis.zscan(list, from, ScanArgs.Builder.limit(SCAN_AT_ONCE))),
                true);
    }

    boolean hasEvictedSinceAsked() {
        return evictedSinceAsked.getAndSet(false);
    }

    long evicted() {
        return evicted.sum();
    }

    /** The last count. Counting only when asked keeps an unwatched group from costing Redis anything. */
    OptionalLong count() {
        if (calls.masters().allUp() && counting.compareAndSet(false, true)) {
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
        return calls.call(Operation.POLL, partition, redis -> COUNT.run(redis, keys));
    }
}
