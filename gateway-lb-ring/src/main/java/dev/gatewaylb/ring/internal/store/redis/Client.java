package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.function.Consumer;

/** The connection, threads and polls that a gateway's stores share, from the first one's opening to the last one's end. */
final class Client implements ChangeFeed.Listener, AutoCloseable {

    private static final Duration BACKLOG_INTERVAL = Duration.ofMillis(50);

    private final Layout layout;
    private final RedisSettings settings;
    private final RedisCalls link;
    private final ChangeFeed feed;
    private final Map<String, RedisPinStore> stores = new ConcurrentHashMap<>();
    private final ScheduledThreadPoolExecutor writer = Threads.scheduler("ring-redis-backlog");

    Client(Callable<Connection> connect, Layout layout, RedisSettings settings, StoreObserver observer) {
        this.layout = layout;
        this.settings = settings;
        // A new connection may lead to a replica or a snapshot that lacks the latest pins.
        this.link = new RedisCalls(connect, settings.timeout(), observer, () -> restore(Backlog.ALL_PARTITIONS));
        this.feed = new ChangeFeed(link, layout, this);
    }

    void start() {
        link.start();
        link.every(ChangeFeed.INTERVAL, feed::poll);
        Threads.repeat(writer, BACKLOG_INTERVAL, () -> {
            if (link.isUp()) {
                stores.values().forEach(store -> store.backlog().send(settings.timeout()));
            }
        });
    }

    RedisCalls link() {
        return link;
    }

    /** Completes when Redis can be used, or has been found unreachable. */
    CompletableFuture<Void> settled() {
        return link.firstAttempt()
                .thenCompose(ended -> link.isUp() ? feed.firstPoll() : CompletableFuture.completedFuture(null));
    }

    RedisPinStore open(String scope, PinTable<CachedPin> table, InstantSource clock, Consumer<RedisPinStore> onClose) {
        RemotePins remote = new RemotePins(link, layout, scope, settings.maxPins());
        RedisPinStore store = new RedisPinStore(scope, link, feed, remote, table, clock, onClose);
        if (stores.putIfAbsent(scope, store) != null) {
            throw new IllegalStateException("The pins of " + scope + " are already open");
        }
        return store;
    }

    /** Forgets a store, and returns whether it was the last. */
    boolean release(RedisPinStore store) {
        return stores.values().remove(store) && stores.isEmpty();
    }

    @Override
    public void changed(String scope, Digest id, Pin record) {
        RedisPinStore store = stores.get(scope);
        if (store != null) {
            store.changed(id, record);
        }
    }

    @Override
    public void gap(int partition) {
        restore(1L << partition);
    }

    private void restore(long partitions) {
        stores.values().forEach(store -> store.backlog().restore(partitions));
    }

    @Override
    public void close() {
        writer.shutdown();
        link.close();
    }
}
