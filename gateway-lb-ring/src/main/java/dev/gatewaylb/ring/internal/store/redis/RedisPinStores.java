package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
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
    private volatile @Nullable Client client;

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
        InstantSource time = clock.get();
        PinTable<CachedPin> table = new PinTable<>(shards.getAsInt(), ttl, maxPins, time);
        Client open = client;
        return (open != null ? open : start()).open(Layout.scope(service, group), table, time, this::release);
    }

    private Client start() {
        LettuceConnectionFactory connections = factory.get();
        Client started = new Client(
                () -> Connection.open(connections.getRequiredNativeClient(), layout, settings.timeout()),
                layout,
                settings,
                (operation, outcome, nanos) -> observers.forEach(each -> each.called(operation, outcome, nanos)));
        started.start();
        drains.attach(started.link());
        client = started;
        return started;
    }

    private synchronized void release(RedisPinStore store) {
        Client open = client;
        if (open != null && open.release(store)) {
            close();
        }
    }

    /** Blocks until Redis can be used, has been found unreachable, or the time is up. Returns at once if not in use. */
    public void awaitFirstContact(Duration limit) {
        Client open = client;
        if (open != null) {
            CompletableFuture.allOf(open.settled())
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
        return client != null;
    }

    @Override
    public boolean available() {
        Client open = client;
        return open != null && open.link().isUp();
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
        Client open = client;
        client = null;
        if (open != null) {
            open.close();
            drains.detach();
        }
    }
}
