package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** The stores of {@code sticky: redis}. It has a connection and threads only while a store is open. */
public final class RedisPinStores implements SharedPinStores, AutoCloseable {

    private static final Duration FIRST_READS = Duration.ofSeconds(1);

    private final Supplier<LettuceConnectionFactory> factory;
    private final RedisSettings settings;
    private final Supplier<InstantSource> clock;
    private final IntSupplier shards;
    private final Supplier<Warnings> warnings;
    private final Layout layout;
    private final RedisDrainBoard drains;
    private final RedisRoster roster;
    private final List<StoreObserver> observers = new CopyOnWriteArrayList<>();
    private final Map<String, RedisPinStore> stores = new ConcurrentHashMap<>();
    private volatile @Nullable SharedClient client;

    /** The suppliers are first asked when a store is opened. */
    public RedisPinStores(
            Supplier<LettuceConnectionFactory> factory,
            RedisSettings settings,
            Supplier<InstantSource> clock,
            IntSupplier shards,
            Supplier<Warnings> warnings) {
        this.factory = factory;
        this.settings = settings;
        this.clock = clock;
        this.shards = shards;
        this.warnings = warnings;
        this.layout = new Layout(settings.keyPrefix());
        this.drains = new RedisDrainBoard(layout, clock);
        this.roster = new RedisRoster(layout, drains);
    }

    @Override
    public synchronized ManagedPinStore open(String service, String group, Duration ttl, long maxPins) {
        SharedClient shared = Objects.requireNonNullElseGet(client, this::start);
        client = shared;
        RemotePins remote =
                new RemotePins(shared.calls(), shared.evictions(), layout, service, group, settings.maxPins());
        RedisPinStore store =
                new RedisPinStore(shards.getAsInt(), ttl, maxPins, clock.get(), remote, shared, this::release);
        if (stores.putIfAbsent(remote.scope(), store) != null) {
            throw new IllegalStateException("The pins of " + remote.scope() + " are already open");
        }
        return store;
    }

    private SharedClient start() {
        RingClock time = new RingClock(clock.get());
        StoreObserver all =
                (operation, outcome, nanos) -> observers.forEach(each -> each.called(operation, outcome, nanos));
        Masters masters = new Masters(Topology.of(factory.get(), timeout()), layout, timeout(), time, all);
        RedisCalls calls = new RedisCalls(masters, timeout(), time, all);
        ChangeFeed feed = new ChangeFeed(calls, layout, stores, time);
        EvictionWatch evictions = new EvictionWatch(calls, layout, stores.values(), warnings.get(), time);
        calls.repeat(Masters.INTERVAL, () -> masters.maintain(partition -> connected(feed, partition)));
        calls.repeat(ChangeFeed.INTERVAL, feed::poll);
        calls.repeat(EvictionWatch.INTERVAL, evictions::poll);
        calls.repeat(Backlog.INTERVAL, () -> sendBacklogs(masters, evictions));
        CompletableFuture<Void> drainsRead = CompletableFuture.allOf(drains.attach(calls), roster.attach(calls, time));
        CompletableFuture<Void> started = masters.firstAttempt().thenCompose(ended -> {
            CompletableFuture<Void> logsRead = feed.firstRead();
            // A master that fails just now must not keep requests waiting.
            return calls.within(
                    FIRST_READS.plus(timeout()),
                    masters.isUp(Layout.DRAINS) ? CompletableFuture.allOf(logsRead, drainsRead) : logsRead);
        });
        return new SharedClient(calls, feed, evictions, started);
    }

    /** A new connection may lead to a replica or a snapshot that lacks the latest pins. */
    private void connected(ChangeFeed feed, int partition) {
        if (partition != Layout.DRAINS) {
            feed.wake(partition);
            stores.values().forEach(store -> store.backlog().restore(partition));
        }
    }

    private void sendBacklogs(Masters masters, EvictionWatch evictions) {
        long up = IntStream.range(0, Layout.PARTITIONS)
                .filter(masters::isUp)
                .mapToLong(partition -> 1L << partition)
                .sum();
        if (up != 0) {
            stores.values().forEach(store -> store.backlog().send(up, timeout(), evictions::isEvicting));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A refresh must not wait for Redis.
    private synchronized void release(RedisPinStore store) {
        if (stores.values().remove(store) && stores.isEmpty()) {
            disconnect();
        }
    }

    /**
     * Blocks until Redis can be used, has been found unreachable, or the time is up. Returns at once if not in use.
     *
     * @throws IllegalStateException if the server shows that the application's settings can never work
     */
    public void awaitFirstContact(Duration limit) {
        SharedClient shared = client;
        if (shared != null) {
            shared.calls().within(limit, shared.started()).join();
            String wrong = shared.calls().masters().misconfiguration();
            if (wrong != null) {
                throw new IllegalStateException(wrong);
            }
        }
    }

    @Override
    public Duration timeout() {
        return settings.timeout();
    }

    @Override
    public boolean inUse() {
        return client != null;
    }

    @Override
    public boolean available() {
        SharedClient shared = client;
        return shared != null && shared.calls().masters().allUp();
    }

    @Override
    public void observe(StoreObserver observer) {
        observers.add(observer);
    }

    @Override
    public DrainBoard drains() {
        return drains;
    }

    @Override
    public Roster roster() {
        return roster;
    }

    /** Waits, up to the timeout, until the other gateways can see that this one has stopped rather than died. */
    @Override
    public void close() {
        disconnect().join();
    }

    private synchronized CompletableFuture<?> disconnect() {
        SharedClient shared = client;
        client = null;
        stores.clear();
        if (shared == null) {
            return CompletableFuture.completedFuture(null);
        }
        drains.detach();
        return roster.detach().thenRun(shared.calls()::close);
    }
}
