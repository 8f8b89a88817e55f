package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import reactor.core.publisher.Flux;

/** {@code sticky: redis}. It has a connection and threads only while a table is linked. */
public final class RedisSharing implements Sharing {

    private static final Duration TICK = Duration.ofMillis(50);
    private static final Duration FIRST_READS = Duration.ofSeconds(1);

    /** How long start-up waits for a Redis that does not answer, and for one that does and has many pins. */
    private static final Duration LONGEST_CONNECT = Duration.ofSeconds(5);

    private static final Duration LONGEST_LOAD = Duration.ofMinutes(1);

    private final Supplier<LettuceConnectionFactory> factory;
    private final RedisSettings settings;
    private final Supplier<InstantSource> clock;
    private final Supplier<Warnings> warnings;
    private final Layout layout;
    private final RedisDrainBoard drains;
    private final RedisRoster roster;
    private final List<StoreObserver> observers = new CopyOnWriteArrayList<>();
    private final Map<String, RedisLink> links = new ConcurrentHashMap<>();
    private final AtomicBoolean ready = new AtomicBoolean();
    private volatile @Nullable Client client;

    /**
     * What the links share, from the first one's opening to the last one's end.
     *
     * @param started completes when the drains have first been read, or found out of reach
     */
    record Client(
            RedisCalls calls,
            ChangeFeed feed,
            EvictionWatch evictions,
            RedisRoster roster,
            CompletableFuture<Void> started,
            BooleanSupplier ready) {

        /** The first connect is slower than a request may wait, but nothing is promised before the gateway is ready. */
        CompletableFuture<Void> started(Duration wait) {
            return started.isDone() ? started : calls.within(ready.getAsBoolean() ? wait : LONGEST_CONNECT, started);
        }
    }

    /** The suppliers are first asked when a table is linked. */
    public RedisSharing(
            Supplier<LettuceConnectionFactory> factory,
            RedisSettings settings,
            Supplier<InstantSource> clock,
            Supplier<Warnings> warnings) {
        this.factory = factory;
        this.settings = settings;
        this.clock = clock;
        this.warnings = warnings;
        this.layout = new Layout(settings.keyPrefix());
        this.drains = new RedisDrainBoard(layout, clock);
        this.roster = new RedisRoster(layout, drains);
    }

    @Override
    public String mode() {
        return "redis";
    }

    @Override
    public synchronized Link open(String service, String group, Replica replica) {
        Client shared = Objects.requireNonNullElseGet(client, this::start);
        client = shared;
        RemotePins remote =
                new RemotePins(shared.calls(), shared.evictions(), layout, service, group, settings.maxPins(), replica);
        RedisLink link = new RedisLink(replica, remote, shared, this::release);
        if (links.putIfAbsent(remote.scope(), link) != null) {
            throw new IllegalStateException("The pins of " + remote.scope() + " are already open");
        }
        return link;
    }

    private Client start() {
        RingClock time = new RingClock(clock.get());
        StoreObserver all =
                (operation, outcome, nanos) -> observers.forEach(each -> each.called(operation, outcome, nanos));
        Masters masters = new Masters(Topology.of(factory.get(), timeout()), layout, timeout(), time, all);
        RedisCalls calls = new RedisCalls(masters, timeout(), time, all);
        ChangeFeed feed = new ChangeFeed(calls, layout, links, time);
        EvictionWatch evictions = new EvictionWatch(calls, layout, links.values(), warnings.get(), time);
        calls.repeat(Masters.INTERVAL, () -> masters.maintain(partition -> connected(feed, partition)));
        calls.repeat(ChangeFeed.INTERVAL, feed::poll);
        calls.repeat(EvictionWatch.INTERVAL, evictions::poll);
        calls.repeat(TICK, () -> exchange(masters, feed.followed()));
        CompletableFuture<Void> drainsRead = CompletableFuture.allOf(drains.attach(calls), roster.attach(calls, time));
        // A master that fails just now must not keep requests waiting.
        CompletableFuture<Void> started = masters.firstAttempt()
                .thenCompose(ended -> masters.isUp(Layout.DRAINS)
                        ? calls.within(FIRST_READS.plus(timeout()), drainsRead)
                        : CompletableFuture.completedFuture(null));
        return new Client(calls, feed, evictions, roster, started, ready::get);
    }

    /** A new connection may lead to a replica or a snapshot that lacks the latest pins. */
    private void connected(ChangeFeed feed, int partition) {
        if (partition != Layout.DRAINS) {
            feed.wake(partition);
            links.values().forEach(link -> link.loader.reload(partition));
        }
    }

    private void exchange(Masters masters, long followed) {
        for (RedisLink link : links.values()) {
            if (followed != 0) {
                link.loader.run(followed);
            }
            link.replica.offerOwed(link, timeout(), id -> masters.isUp(Layout.partition(id)));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A refresh must not wait for Redis.
    private synchronized void release(RedisLink link) {
        if (links.values().remove(link) && links.isEmpty()) {
            disconnect();
        }
    }

    @Override
    public void awaitTables() {
        Client shared = client;
        if (shared != null) {
            shared.started(LONGEST_CONNECT).join();
            String wrong = shared.calls().masters().misconfiguration();
            if (wrong != null) {
                throw new IllegalStateException(wrong);
            }
            Flux.interval(Duration.ZERO, TICK)
                    .take(LONGEST_LOAD)
                    .takeWhile(
                            tick -> available() && !links.values().stream().allMatch(link -> link.loader.hasLoaded()))
                    .blockLast();
        }
        ready.set(true);
    }

    /** Whether Redis answers, and it and the tables have nothing left to tell each other but what the logs hold. */
    boolean isSettled() {
        return available()
                && links.values().stream().allMatch(link -> link.loader.isIdle() && link.replica.owesNothing());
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
        Client shared = client;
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
        Client shared = client;
        client = null;
        links.clear();
        if (shared == null) {
            return CompletableFuture.completedFuture(null);
        }
        drains.detach();
        return roster.detach().thenRun(shared.calls()::close);
    }
}
