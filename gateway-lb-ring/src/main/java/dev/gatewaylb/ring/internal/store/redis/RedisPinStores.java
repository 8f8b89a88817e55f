package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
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
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** The stores of {@code sticky: redis}. It has a connection and threads only while a store is open. */
public final class RedisPinStores implements SharedPinStores, AutoCloseable {

    private final Supplier<LettuceConnectionFactory> factory;
    private final RedisSettings settings;
    private final Supplier<InstantSource> clock;
    private final IntSupplier shards;
    private final Layout layout;
    private final RedisDrainBoard drains;
    private final List<StoreObserver> observers = new CopyOnWriteArrayList<>();
    private final Map<String, RedisPinStore> stores = new ConcurrentHashMap<>();
    private volatile @Nullable Running running;

    /** What the stores share, from the first one's opening to the last one's end. */
    private record Running(RedisCalls calls, ChangeFeed feed) {}

    /** The suppliers are first asked when a store is opened. */
    public RedisPinStores(
            Supplier<LettuceConnectionFactory> factory,
            RedisSettings settings,
            Supplier<InstantSource> clock,
            IntSupplier shards) {
        this.factory = factory;
        this.settings = settings;
        this.clock = clock;
        this.shards = shards;
        this.layout = new Layout(settings.keyPrefix());
        this.drains = new RedisDrainBoard(layout);
    }

    @Override
    public synchronized ManagedPinStore open(String service, String group, Duration ttl, long maxPins) {
        String scope = Layout.scope(service, group);
        Running shared = Objects.requireNonNullElseGet(running, this::start);
        running = shared;
        RemotePins remote = new RemotePins(shared.calls(), layout, scope, settings.maxPins());
        RedisPinStore store =
                new RedisPinStore(shards.getAsInt(), ttl, maxPins, clock.get(), remote, shared.feed(), this::release);
        if (stores.putIfAbsent(scope, store) != null) {
            throw new IllegalStateException("The pins of " + scope + " are already open");
        }
        return store;
    }

    private Running start() {
        LettuceConnectionFactory connections = factory.get();
        RingClock time = new RingClock(clock.get());
        RedisCalls calls = new RedisCalls(
                settings.timeout(),
                time,
                (operation, outcome, nanos) -> observers.forEach(each -> each.called(operation, outcome, nanos)));
        calls.start(
                () -> Connection.open(connections.getRequiredNativeClient(), layout, settings.timeout()),
                // A new connection may lead to a replica or a snapshot that lacks the latest pins.
                () -> stores.values().forEach(store -> store.backlog().restore(Backlog.ALL_PARTITIONS)));
        calls.repeat(Backlog.INTERVAL, this::sendBacklogs);
        drains.attach(calls);
        ChangeFeed feed = new ChangeFeed(calls, layout, stores, time);
        calls.repeat(ChangeFeed.INTERVAL, feed::poll);
        return new Running(calls, feed);
    }

    private void sendBacklogs() {
        stores.values().forEach(store -> store.backlog().send(timeout()));
    }

    private synchronized void release(RedisPinStore store) {
        if (stores.values().remove(store) && stores.isEmpty()) {
            close();
        }
    }

    /** Blocks until Redis can be used, has been found unreachable, or the time is up. Returns at once if not in use. */
    public void awaitFirstContact(Duration limit) {
        Running shared = running;
        if (shared != null) {
            shared.calls()
                    .firstAttempt()
                    .thenCompose(
                            ended -> available() ? shared.feed().firstPoll() : CompletableFuture.completedFuture(null))
                    .completeOnTimeout(null, limit.toNanos(), TimeUnit.NANOSECONDS)
                    .join();
        }
    }

    @Override
    public Duration timeout() {
        return settings.timeout();
    }

    @Override
    public boolean inUse() {
        return running != null;
    }

    @Override
    public boolean available() {
        Running shared = running;
        return shared != null && shared.calls().isUp();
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
    public synchronized void close() {
        Running shared = running;
        running = null;
        stores.clear();
        if (shared != null) {
            shared.calls().close();
            drains.detach();
        }
    }
}
