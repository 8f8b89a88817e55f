package dev.gatewaylb.ring.internal.store;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Calls to a user's store: on threads of their own, bounded in number, under a timeout and a breaker. While the breaker
 * is open, calls fail at once and {@link #probe} alone asks the store.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Every outcome reaches the caller's future.
final class GuardedCalls {

    private static final Log LOG = LogFactory.getLog(GuardedCalls.class);

    private static final int MAX_CALLS = 1_000;
    private static final long WARNING_INTERVAL = Duration.ofMinutes(1).toNanos();
    private static final Digest PROBE = new Digest(0, 0);

    // Shared, so that an outage fills in no stack traces.
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final Exception NO_ANSWER = new TimeoutException("no answer within its factory's timeout()");

    private final String name;
    private final Duration timeout;
    private final RingClock clock;
    private final Semaphore permits = new Semaphore(MAX_CALLS);
    private final CallThreads threads;

    private volatile Supplier<PinStore> opener;
    private volatile CompletableFuture<PinStore> store;
    private volatile CircuitBreaker breaker = new CircuitBreaker();

    private CompletableFuture<?> probe = CompletableFuture.completedFuture(null);
    private long lastWarning;

    GuardedCalls(String name, Supplier<PinStore> opener, Duration timeout, RingClock clock, CallThreads threads) {
        this.name = name;
        this.timeout = timeout;
        this.clock = clock;
        this.lastWarning = clock.nanos() - WARNING_INTERVAL;
        this.threads = threads;
        this.opener = opener;
        this.store = open();
    }

    private CompletableFuture<PinStore> open() {
        Supplier<PinStore> next = opener;
        return CompletableFuture.supplyAsync(
                () -> requireNonNull(next.get(), "its factory returned null"), threads::submit);
    }

    /** Opens another store, and closes this one when the calls to it have had their time. */
    synchronized void replace(Supplier<PinStore> next) {
        CompletableFuture<PinStore> replaced = store;
        opener = next;
        store = open();

        threads.after(timeout, () -> close(replaced));
    }

    boolean isDown() {
        return breaker.isOpen();
    }

    /** Fails after {@code wait}, though only the whole timeout counts against the store. */
    <T> CompletableFuture<T> call(Duration wait, Function<PinStore, CompletableFuture<T>> call) {
        if (isDown() || wait.isZero() || wait.isNegative() || !permits.tryAcquire()) {
            return CompletableFuture.failedFuture(NO_ANSWER);
        }
        CircuitBreaker used = breaker;
        long start = clock.nanos();
        CompletableFuture<T> answer = send(call)
                .whenComplete((value, error) -> ended(used, start, error))
                .copy();
        if (wait.compareTo(timeout) < 0) {
            threads.after(wait, () -> answer.completeExceptionally(NO_ANSWER));
        }
        return answer;
    }

    private <T> CompletableFuture<T> send(Function<PinStore, CompletableFuture<T>> call) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        threads.after(timeout, () -> reply.completeExceptionally(NO_ANSWER));
        CompletableFuture<PinStore> opened = store;
        opened.thenComposeAsync(call, task -> {
                    Future<?> running = threads.submit(task);
                    // Frees the thread of a store that blocks, or the place in the queue behind it.
                    threads.after(timeout, () -> running.cancel(true));
                })
                .thenApply(reply::complete)
                .exceptionally(reply::completeExceptionally);
        return reply;
    }

    private void ended(CircuitBreaker used, long start, @Nullable Throwable error) {
        permits.release();
        if (error == null) {
            used.succeeded();
            return;
        }
        long now = clock.nanos();

        used.failed(start, now);
        warn(error, now);
    }

    private synchronized void warn(Throwable wrapped, long now) {
        if (now - lastWarning >= WARNING_INTERVAL) {
            lastWarning = now;
            Throwable error =
                    wrapped instanceof CompletionException ? requireNonNullElse(wrapped.getCause(), wrapped) : wrapped;
            LOG.warn(name + " fails, so this gateway uses its own pins until it answers: " + Printable.of(error));
        }
    }

    /** Opens the store again if that failed, and closes the breaker if the store answers. Call it once a second. */
    synchronized void probe() {
        if (store.isCompletedExceptionally()) {
            store.whenComplete((none, error) -> warn(error, clock.nanos()));
            store = open();
        }
        if (isDown() && probe.isDone()) {
            probe = store.thenCompose(opened -> send(same -> same.find(PROBE, timeout)))
                    .thenRun(() -> {
                        breaker = new CircuitBreaker();
                        LOG.info(name + " answers again");
                    });
        }
    }

    synchronized void close() {
        close(store);
        // A store that never opens: nothing more reaches the closed one, and no probe opens another.
        store = new CompletableFuture<>();
        probe = store;
        breaker.open();
    }

    private void close(CompletableFuture<PinStore> opened) {
        opened.thenAcceptAsync(
                ended -> {
                    try {
                        if (ended instanceof AutoCloseable closeable) {
                            closeable.close();
                        }
                    } catch (Exception e) {
                        LOG.warn(name + " could not be closed", e);
                    }
                },
                threads::submit);
    }
}
