package dev.gatewaylb.ring.internal.store.redis;

import static java.util.stream.Collectors.groupingBy;

import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Makes a table equal to Redis, one partition at a time: at the start, after a reconnect, and after a gap in the log. It
 * reads in bulk, and writes only the pins that Redis lacks. A set of partitions is the bits of a {@code long}.
 */
final class TableLoader {

    private static final int PARTITIONS_AT_ONCE = 4;
    private static final int WRITES_AT_ONCE = 16;
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** While Redis evicts, each pin that is restored evicts another. This makes it 100 a second. */
    private static final Duration PAUSE = Duration.ofMillis(10L * WRITES_AT_ONCE);

    private final RedisLink link;
    private final Replica replica;
    private final RedisSharing.Client client;
    private final AtomicLong due = new AtomicLong(-1L);
    private final AtomicLong loaded = new AtomicLong();
    private final AtomicLong rewritten = new AtomicLong();
    private final Set<Digest> lost = ConcurrentHashMap.newKeySet();
    private volatile boolean loading;
    private volatile boolean restoring;

    // These two belong to the thread that calls run.
    private Duration life;
    private boolean whole;

    TableLoader(RedisLink link, RedisSharing.Client client) {
        this.link = link;
        this.replica = link.replica;
        this.client = client;
        this.life = replica.lifetime().afterRenewal();
    }

    /** The table and Redis may differ in this partition. */
    void reload(int partition) {
        mark(due, 1L << partition);
    }

    boolean hasLoaded() {
        return loaded.get() == -1L;
    }

    boolean isIdle() {
        return due.get() == 0 && !loading && !restoring && lost.isEmpty();
    }

    /** Begins the work of the partitions whose logs are being followed. For one thread only. */
    void run(long followed) {
        if (!life.equals(replica.lifetime().afterRenewal())) {
            // Every pin needs its new expiry.
            life = replica.lifetime().afterRenewal();
            rewritten.set(-1L);
            due.set(-1L);
        }
        if (replica.wantsAll() && !whole) {
            loaded.set(0);
            due.set(-1L);
        }
        whole = replica.wantsAll();
        if (!loading && (due.get() & followed) != 0) {
            loading = true;
            load(due.getAndUpdate(all -> all & ~followed) & followed);
        }
        if (!restoring && !lost.isEmpty()) {
            restoring = true;
            restore();
        }
    }

    private void load(long partitions) {
        Map<Integer, List<Replica.Row>> held =
                replica.rows().stream().collect(groupingBy(row -> Layout.partition(row.id())));
        Flux.range(0, Layout.PARTITIONS)
                .filter(partition -> (partitions & (1L << partition)) != 0)
                .flatMap(
                        partition -> load(partition, held.getOrDefault(partition, List.of()))
                                .onErrorResume(error -> {
                                    reload(partition);
                                    return Mono.empty();
                                }),
                        PARTITIONS_AT_ONCE)
                .then(Mono.defer(() -> (due.get() & partitions) == 0 ? Mono.empty() : Mono.delay(RETRY)))
                .subscribe(null, null, () -> loading = false);
    }

    private Mono<?> load(int partition, List<Replica.Row> held) {
        long bit = 1L << partition;
        Replica.Transfer transfer = replica.compareWith(held);
        // A partition may have more than its share of the table.
        long most = replica.wantsAll() ? replica.ceiling() / (Layout.PARTITIONS / 2) + 16 : 0;
        Flux<Digest> ids = Flux.fromIterable(held)
                .map(Replica.Row::id)
                .concatWith(link.remote.listed(partition).take(most));
        return link.remote
                .read(ids)
                .doOnNext(found -> transfer.receive(found.getKey(), found.getValue()))
                .then(Mono.fromRunnable(() -> {
                    boolean all = (rewritten.getAndUpdate(bits -> bits & ~bit) & bit) != 0;
                    held.stream()
                            .map(Replica.Row::id)
                            .filter(id -> (all || transfer.lacking().contains(id)) && lost.size() < replica.ceiling())
                            .forEach(lost::add);
                    mark(loaded, bit);
                }));
    }

    private void restore() {
        Mono<?> turn = Mono.defer(() -> client.evictions().isEvicting() ? Mono.delay(PAUSE) : Mono.empty());
        Flux.fromIterable(List.copyOf(lost))
                .flatMap(id -> turn.then(Mono.defer(() -> offer(id))), WRITES_AT_ONCE)
                .subscribe(null, null, () -> restoring = false);
    }

    /** After a failure the pin is owed, as any other that Redis has not had. */
    private Mono<?> offer(Digest id) {
        lost.remove(id);
        PinEntry entry = replica.get(id);
        return entry == null
                ? Mono.empty()
                : Mono.fromFuture(
                                replica.offer(
                                        link,
                                        new Replica.Row(id, entry),
                                        client.calls().timeout()),
                                true)
                        .doOnError(error -> replica.owe(id))
                        .onErrorComplete();
    }

    private static void mark(AtomicLong partitions, long more) {
        partitions.accumulateAndGet(more, (one, other) -> one | other);
    }
}
