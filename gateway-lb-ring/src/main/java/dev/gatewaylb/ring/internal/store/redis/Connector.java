package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Tries to connect until told to stop. Each attempt blocks, on a thread of its own. */
final class Connector {

    private static final long RETRY = Duration.ofMillis(500).toNanos();
    // An attempt on a frozen master can hang for a minute, while Sentinel has long named another.
    private static final long OVERTAKE = Duration.ofSeconds(5).toNanos();
    private static final int MAX_ATTEMPTS = 16;

    private final Callable<Connection> connect;
    private final StoreObserver observer;
    private final Consumer<Connection> onSuccess;
    private final Consumer<Throwable> onFailure;
    private final AtomicInteger attempts = new AtomicInteger();
    private volatile boolean wanted;
    private volatile long nextAttempt = System.nanoTime();

    Connector(
            Callable<Connection> connect,
            StoreObserver observer,
            Consumer<Connection> onSuccess,
            Consumer<Throwable> onFailure) {
        this.connect = connect;
        this.observer = observer;
        this.onSuccess = onSuccess;
        this.onFailure = onFailure;
    }

    void start() {
        wanted = true;
    }

    void stop() {
        wanted = false;
    }

    /** Begins an attempt if one is due. */
    void tick() {
        long now = System.nanoTime();
        if (wanted && now - nextAttempt >= 0 && attempts.get() < MAX_ATTEMPTS) {
            nextAttempt = now + OVERTAKE;
            attempts.incrementAndGet();
            Threads.daemon("ring-redis-connect", () -> attempt(now)).start();
        }
    }

    private void attempt(long start) {
        try {
            Connection connection = connect.call();
            observer.called(Operation.CONNECT, Outcome.OK, System.nanoTime() - start);
            onSuccess.accept(connection);
        } catch (Exception e) {
            observer.called(Operation.CONNECT, Outcome.ERROR, System.nanoTime() - start);
            onFailure.accept(e);
        } finally {
            nextAttempt = System.nanoTime() + RETRY;
            attempts.decrementAndGet();
        }
    }
}
