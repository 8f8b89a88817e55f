package dev.gatewaylb.ring.internal.store.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.groupingBy;
import static org.springframework.core.NestedExceptionUtils.getMostSpecificCause;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.SimpleAsyncTaskExecutor;

/**
 * Keeps a {@link Connection} to each master, and knows which partitions it holds. A master whose breaker is open takes
 * only its own partitions with it. While any is down, the topology is read again, which finds a promoted replica.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a socket to close.
final class Masters {

    static final Duration INTERVAL = Duration.ofMillis(500);

    private static final Log LOG = LogFactory.getLog(Masters.class);

    // An attempt on a frozen master can hang for a minute, while Sentinel has long named another.
    private static final Duration OVERTAKE = Duration.ofSeconds(5);
    private static final int MAX_ATTEMPTS = Layout.SHARES;
    // Slots that move between healthy masters are followed by redirection until then.
    private static final long REFRESH = Duration.ofMinutes(1).toNanos();

    private final Topology topology;
    private final Layout layout;
    private final Duration timeout;
    private final RingClock clock;
    private final StoreObserver observer;
    private final SimpleAsyncTaskExecutor attempts = new SimpleAsyncTaskExecutor("ring-redis-connect-");
    private final Map<String, Connection> connections = new ConcurrentHashMap<>();
    private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    /** Each partition's master; empty until the topology is known. */
    private volatile List<String> owners = List.of();

    private volatile List<String> masters = List.of();
    private volatile @Nullable String misconfiguration;
    private long refreshedAt;
    private boolean closed;

    Masters(Topology topology, Layout layout, Duration timeout, RingClock clock, StoreObserver observer) {
        this.topology = topology;
        this.layout = layout;
        this.timeout = timeout;
        this.clock = clock;
        this.observer = observer;
        attempts.setDaemon(true);
        attempts.setConcurrencyLimit(MAX_ATTEMPTS);
    }

    /** The connection to the partition's master, unless that is down. */
    @Nullable
    Connection of(int partition) {
        List<String> known = owners;
        return known.isEmpty() ? null : up(known.get(partition));
    }

    private @Nullable Connection up(String master) {
        Connection connection = connections.get(master);
        return connection == null || connection.breaker().isOpen() ? null : connection;
    }

    boolean isUp(int partition) {
        return of(partition) != null;
    }

    boolean allUp() {
        List<String> known = masters;
        return !known.isEmpty() && known.stream().allMatch(master -> up(master) != null);
    }

    boolean isCluster() {
        return topology instanceof Topology.Cluster;
    }

    /** The partitions of pins that can be reached, by their master. */
    Map<String, List<Integer>> reachable() {
        List<String> known = owners;
        return IntStream.range(0, known.isEmpty() ? 0 : Layout.PARTITIONS)
                .filter(this::isUp)
                .boxed()
                .collect(groupingBy(known::get));
    }

    /** Completes when the first attempt to connect has ended for every master, either way. */
    CompletableFuture<Void> firstAttempt() {
        return firstAttempt;
    }

    /** What is wrong with the application's settings, if a server has shown that. */
    @Nullable
    String misconfiguration() {
        return misconfiguration;
    }

    /**
     * Connects to the masters that are down. It blocks, and is for one thread only.
     *
     * @param onConnect hears of each partition that gets a new connection, just before that is used
     */
    void maintain(IntConsumer onConnect) {
        if (allUp() && clock.nanos() - refreshedAt < REFRESH) {
            return;
        }
        refreshedAt = clock.nanos();
        try {
            assign(
                    topology.mastersOf(IntStream.range(0, Layout.SHARES)
                            .mapToObj(layout::keyIn)
                            .toList()),
                    onConnect);
        } catch (RuntimeException e) {
            failed("", refreshedAt, e);
        }
        CompletableFuture.allOf(masters.stream()
                        .filter(master -> up(master) == null)
                        .map(master -> CompletableFuture.runAsync(() -> attempt(master, onConnect), attempts))
                        .toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> firstAttempt.complete(null))
                .copy()
                .completeOnTimeout(null, OVERTAKE.toNanos(), NANOSECONDS)
                .join();
    }

    private synchronized void assign(List<String> next, IntConsumer onConnect) {
        for (int partition = 0; partition < owners.size(); partition++) {
            if (!owners.get(partition).equals(next.get(partition))) {
                onConnect.accept(partition);
            }
        }
        owners = next;
        masters = next.stream().distinct().toList();
        connections.keySet().stream().filter(master -> !next.contains(master)).forEach(this::drop);
    }

    private void attempt(String master, IntConsumer onConnect) {
        long start = clock.nanos();
        Connection opened = null;
        try {
            int partition = owners.indexOf(master);
            // Keys of two slots show a cluster that the application takes for a single server.
            String[] keys = {layout.keyIn(partition), layout.keyIn(isCluster() ? partition : Layout.PARTITIONS - 1)};
            opened = topology.connect(master);
            opened.check(layout.probe(partition), keys, timeout);
            observer.called(Operation.CONNECT, Outcome.OK, clock.nanos() - start);
            adopt(master, opened, onConnect);
        } catch (Exception e) {
            if (opened != null) {
                opened.close();
            }
            failed(master, start, e);
        }
    }

    private synchronized void adopt(String master, Connection opened, IntConsumer onConnect) {
        if (closed || up(master) != null || !owners.contains(master)) {
            opened.close();
            return;
        }
        IntStream.range(0, Layout.SHARES)
                .filter(partition -> owners.get(partition).equals(master))
                .forEach(onConnect);
        connections.put(master, opened);
        LOG.info("Connected to " + name(master) + ": pins are shared");
        if (allUp()) {
            firstAttempt.complete(null);
        }
    }

    private void failed(String master, long start, Exception error) {
        observer.called(Operation.CONNECT, Outcome.ERROR, clock.nanos() - start);
        String reply = String.valueOf(getMostSpecificCause(error).getMessage());
        if (!isCluster() && misconfiguration == null && (reply.startsWith("CROSSSLOT") || reply.startsWith("MOVED"))) {
            misconfiguration = "sticky: redis found a Redis in cluster mode. Give its address in"
                    + " spring.data.redis.cluster.nodes, in place of spring.data.redis.host and port";
            LOG.error(misconfiguration);
        } else if (!firstAttempt.isDone()) {
            warn(master, error);
        }
    }

    /** Logs that this connection's breaker has opened. */
    void lost(Connection connection, Throwable error) {
        connections.forEach((master, each) -> {
            if (each.equals(connection)) {
                warn(master, error);
            }
        });
    }

    private static void warn(String master, Throwable error) {
        LOG.warn(name(master) + " is unavailable, so this gateway uses its own pins until it returns: "
                + Printable.of(getMostSpecificCause(error)));
    }

    private static String name(String master) {
        return master.isEmpty() ? "Redis" : "Redis at " + Printable.of(master);
    }

    private CompletableFuture<Void> drop(String master) {
        Connection connection = connections.remove(master);
        return connection != null && connection.breaker().open()
                ? connection.channel().closeAsync()
                : CompletableFuture.completedFuture(null);
    }

    synchronized void close() {
        closed = true;
        firstAttempt.complete(null);
        CompletableFuture.allOf(connections.keySet().stream().map(this::drop).toArray(CompletableFuture<?>[]::new))
                .whenComplete((done, error) -> topology.close());
    }
}
