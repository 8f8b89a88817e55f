package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.PinServer;
import dev.gatewaylb.ring.internal.store.PinTally;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.redis.RedisCalls.Command;
import dev.gatewaylb.ring.pin.Digest;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ScoredValue;
import io.lettuce.core.ScoredValueScanCursor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** One group's pins as Redis holds them. Each call is one atomic script, and fails if Redis does not answer. */
final class RemotePins implements PinServer {

    private static final Script PIN = Script.named("pin.lua");
    private static final Script EVICT = Script.named("evict.lua");
    private static final Script COUNT = Script.named("count.lua");
    private static final int SCAN_AT_ONCE = 512;
    private static final int READ_AT_ONCE = 256;
    private static final Duration COUNT_INTERVAL = Duration.ofSeconds(5);

    enum Verb {
        /** Merges the record with Redis's. */
        OFFER,
        /** Stores the record unless Redis has a pin to another instance than {@code from}. */
        WRITE
    }

    private final RedisCalls calls;
    private final EvictionWatch watch;
    private final Layout layout;
    private final String service;
    private final String group;
    private final String scope;
    private final long ceiling;
    private final Replica replica;
    private final SharedTally tally;
    private final LongAdder evicted = new LongAdder();
    private final AtomicBoolean evictedSinceAsked = new AtomicBoolean();
    private final AtomicBoolean counting = new AtomicBoolean();
    private volatile OptionalLong count = OptionalLong.empty();

    RemotePins(
            RedisCalls calls,
            EvictionWatch watch,
            Layout layout,
            String service,
            String group,
            long ceiling,
            Replica replica) {
        this.replica = replica;
        this.tally = new SharedTally(this, replica.clock());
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

    @Override
    public long ceiling() {
        return ceiling;
    }

    CompletableFuture<Optional<PinRecord>> find(Digest id, Duration timeout) {
        return run(Operation.FIND, "FIND", id, timeout)
                .thenApply(values -> Optional.of((String) values.get(0))
                        .filter(text -> !text.isEmpty())
                        .map(Layout::parse));
    }

    CompletableFuture<Link.Reply> send(
            Operation operation, Verb verb, Digest id, PinRecord record, @Nullable String from, Duration timeout) {
        long life = Math.max(
                1, replica.lifetime().expiry(record.pin()) - replica.clock().millis());
        return run(
                        operation,
                        verb.name(),
                        id,
                        timeout,
                        Layout.format(record),
                        Objects.toString(from, ""),
                        life,
                        record.returned() ? 1 : 0)
                .thenApply(values -> new Link.Reply(
                        Layout.parse((String) values.get(0)), values.get(1).equals(1L)));
    }

    private CompletableFuture<List<Object>> run(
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
                        values.subList(3, values.size()).forEach(victim -> evict(partition, (String) victim));
                        if (values.get(2).equals(1L)) {
                            watch.pinVanished();
                        }
                        return values;
                    });
        };
        return calls.call(operation, partition, timeout, script);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A pin that is left behind still expires.
    private void evict(int partition, String id) {
        evicted.increment();
        evictedSinceAsked.set(true);
        String[] keys = {layout.once(partition, scope), layout.again(partition, scope), layout.pin(Layout.parseId(id))};
        calls.call(Operation.REMOVE, partition, redis -> EVICT.run(redis, keys, id));
    }

    /** The records that Redis has for these keys of one partition, each once. They come off Lettuce's thread. */
    Flux<Map.Entry<Digest, PinRecord>> read(Flux<Digest> ids) {
        return ids.distinct().buffer(READ_AT_ONCE).concatMap(some -> {
            String[] keys = some.stream().map(layout::pin).toArray(String[]::new);
            return Mono.fromFuture(
                            calls.call(Operation.POLL, Layout.partition(some.get(0)), redis -> redis.mget(keys)), true)
                    .publishOn(Schedulers.boundedElastic())
                    .flatMapIterable(values -> IntStream.range(0, keys.length)
                            .filter(i -> values.get(i).hasValue())
                            .mapToObj(i -> Map.entry(
                                    some.get(i), Layout.parse(values.get(i).getValue())))
                            .toList());
        });
    }

    /**
     * The ids on a partition's lists, with the sessions that came back first. A pin goes only from
     * {@code once} to {@code again}, so that is read once more at the end.
     */
    Flux<Digest> listed(int partition) {
        return scan(partition).map(entry -> Layout.parseId(entry.getValue())).distinct();
    }

    /** The milliseconds for which Redis will keep each listed pin. */
    Mono<Map<Digest, Long>> lives(int partition) {
        return Mono.fromFuture(() -> calls.call(Operation.POLL, partition, redis -> redis.time()), true)
                .map(time -> Long.parseLong(time.get(0)) * 1000 + Long.parseLong(time.get(1)) / 1000)
                .flatMap(now -> scan(partition)
                        .collectMap(entry -> Layout.parseId(entry.getValue()), entry -> (long) entry.getScore() - now));
    }

    private Flux<ScoredValue<String>> scan(int partition) {
        return Flux.just(layout.again(partition, scope), layout.once(partition, scope), layout.again(partition, scope))
                .concatMap(list -> scan(partition, list, ScanCursor.INITIAL)
                        .expand(page -> page.isFinished() ? Mono.empty() : scan(partition, list, page)))
                .concatMapIterable(ScoredValueScanCursor::getValues);
    }

    private Mono<ScoredValueScanCursor<String>> scan(int partition, String list, ScanCursor from) {
        return Mono.fromFuture(
                () -> calls.call(
                        Operation.POLL,
                        partition,
                        redis -> redis.zscan(list, from, ScanArgs.Builder.limit(SCAN_AT_ONCE))),
                true);
    }

    @Override
    public CompletableFuture<PinTally> tally() {
        return tally.get(replica.lifetime());
    }

    boolean hasEvictedSinceAsked() {
        return evictedSinceAsked.getAndSet(false);
    }

    @Override
    public long dropped() {
        return evicted.sum();
    }

    /** The last count. Counting only when asked keeps an unwatched group from costing Redis anything. */
    @Override
    public OptionalLong size() {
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
