package dev.gatewaylb.ring.internal.store.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/**
 * Calls to Redis, under a timeout and a breaker. The breaker is the connection itself: failures close it, calls then fail
 * at once, and {@link Connector} opens a new one in the background. No request is ever the probe.
 *
 * <p>Commands are sent from one thread of our own, because Lettuce takes locks that could park an event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Every outcome reaches the caller's future.
final class RedisCalls implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(RedisCalls.class);

    private static final int MAX_CALLS = 10_000;
    private static final int FAILURES_TO_OPEN = 3;
    private static final long COMPLAINT_INTERVAL = Duration.ofMinutes(1).toNanos();

    // Shared, so that an outage fills in no stack traces.
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final Exception NO_ANSWER = new TimeoutException("no answer within gateway.ring.redis.timeout");

    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final Exception NOT_CONNECTED = new IllegalStateException("the connection is closed");

    private final Duration timeout;
    private final StoreObserver observer;
    private final Runnable onConnect;
    private final Connector connector;
    private final ScheduledThreadPoolExecutor sender = Threads.scheduler("ring-redis");
    private final AtomicInteger calls = new AtomicInteger();
    private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    private volatile @Nullable Connection connection;
    private volatile int failures;
    private long lastFailure;
    private long lastComplaint = System.nanoTime() - COMPLAINT_INTERVAL;
    private boolean closed;

    /** {@code connect} may block; {@code onConnect} must not. */
    RedisCalls(Callable<Connection> connect, Duration timeout, StoreObserver observer, Runnable onConnect) {
        this.timeout = timeout;
        this.observer = observer;
        this.onConnect = onConnect;
        this.connector = new Connector(connect, observer, this::adopt, this::unreachable);
    }

    void start() {
        connector.start();
        every(Duration.ofMillis(100), connector::tick);
    }

    boolean isUp() {
        return connection != null;
    }

    /** Completes when the first attempt to connect has ended, either way. */
    CompletableFuture<Void> firstAttempt() {
        return firstAttempt;
    }

    /** Repeats a task that does not block. */
    void every(Duration interval, Runnable task) {
        Threads.repeat(sender, interval, task);
    }

    <T> CompletableFuture<T> call(Operation operation, Command<T> command) {
        return call(operation, timeout, command);
    }

    /** Fails once the patience has run out, though only the whole timeout counts against Redis. */
    <T> CompletableFuture<T> call(Operation operation, Duration patience, Command<T> command) {
        boolean down = connection == null && firstAttempt.isDone();
        if (down || patience.isZero() || patience.isNegative() || calls.get() >= MAX_CALLS) {
            observer.called(operation, Outcome.SKIPPED, 0);
            return CompletableFuture.failedFuture(NOT_CONNECTED);
        }
        CompletableFuture<T> answer = new CompletableFuture<>();
        long start = System.nanoTime();
        try {
            calls.incrementAndGet();
            sender.execute(() -> send(operation, command, start, patience, answer));
        } catch (RejectedExecutionException closing) {
            answer.completeExceptionally(closing);
        }
        return answer;
    }

    private <T> void send(
            Operation operation, Command<T> command, long start, Duration patience, CompletableFuture<T> answer) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        Connection used = connection;
        reply.whenComplete((value, error) -> {
            calls.decrementAndGet();
            judge(used, operation, start, error);
            observer.called(operation, outcome(error), System.nanoTime() - start);
        });
        relay(reply, answer);
        failAt(start + timeout.toNanos(), reply);
        if (patience.compareTo(timeout) < 0) {
            failAt(start + patience.toNanos(), answer);
        }
        if (firstAttempt.isDone()) {
            dispatch(command, reply);
        } else {
            awaitConnection(command, reply);
        }
    }

    // Looks again rather than chaining on firstAttempt, where the callbacks of timed-out calls would pile up.
    private <T> void awaitConnection(Command<T> command, CompletableFuture<T> reply) {
        if (firstAttempt.isDone()) {
            dispatch(command, reply);
        } else if (!reply.isDone() && !sender.isShutdown()) {
            sender.schedule(() -> awaitConnection(command, reply), 10_000_000, NANOSECONDS);
        }
    }

    private <T> void dispatch(Command<T> command, CompletableFuture<T> reply) {
        Connection used = connection;
        try {
            if (used == null || !used.channel().isOpen()) {
                reply.completeExceptionally(NOT_CONNECTED);
            } else if (!reply.isDone()) {
                relay(command.apply(used.commands()), reply);
            }
        } catch (RuntimeException e) {
            reply.completeExceptionally(e);
        }
    }

    private void failAt(long deadline, CompletableFuture<?> future) {
        try {
            Future<?> timer = sender.schedule(
                    () -> future.completeExceptionally(NO_ANSWER), deadline - System.nanoTime(), NANOSECONDS);
            future.whenComplete((value, error) -> timer.cancel(false));
        } catch (RejectedExecutionException closing) {
            future.completeExceptionally(closing);
        }
    }

    private static <T> void relay(CompletionStage<T> from, CompletableFuture<T> to) {
        from.whenComplete((value, error) -> {
            if (error == null) {
                to.complete(value);
            } else {
                to.completeExceptionally(cause(error));
            }
        });
    }

    private void judge(@Nullable Connection used, Operation operation, long start, @Nullable Throwable error) {
        if (error == null) {
            failures = 0;
        } else if (used != null) {
            failed(used, operation, start, error);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private synchronized void failed(Connection used, Operation operation, long start, Throwable error) {
        if (used != connection) {
            return;
        }
        long now = System.nanoTime();
        boolean refusal = error instanceof RedisCommandExecutionException;
        if (!used.channel().isOpen()
                || (refusal && String.valueOf(error.getMessage()).contains("READONLY"))) {
            disconnect(used, error);
        } else if (refusal && operation != Operation.POLL) {
            // Such as a full Redis, which is quick to refuse and can still be read.
            if (now - lastComplaint >= COMPLAINT_INTERVAL) {
                lastComplaint = now;
                LOG.warn("Redis refuses a write, so some pins are not shared: " + Printable.of(error.getMessage()));
            }
        } else if (failures == 0 || start - lastFailure > 0) {
            // Calls that were under way together count once: one pause of this process times them all out.
            int count = failures + 1;
            failures = count;
            lastFailure = now;
            if (count >= FAILURES_TO_OPEN) {
                disconnect(used, error);
            }
        }
    }

    private void disconnect(Connection used, Throwable error) {
        connection = null;
        warn(error);
        sender.execute(used::close);
        connector.start();
    }

    private void adopt(Connection opened) {
        synchronized (this) {
            if (closed || connection != null) {
                opened.close();
                return;
            }
            failures = 0;
            connection = opened;
            connector.stop();
        }
        LOG.info("Connected to Redis: pins are shared");
        onConnect.run();
        firstAttempt.complete(null);
    }

    private void unreachable(Throwable error) {
        if (firstAttempt.complete(null)) {
            warn(error);
        }
    }

    private static void warn(Throwable error) {
        LOG.warn("Redis is unavailable, so this gateway uses its own pins until it returns: "
                + Printable.of(cause(error)));
    }

    private static Outcome outcome(@Nullable Throwable error) {
        if (error == null) {
            return Outcome.OK;
        }
        return error instanceof TimeoutException ? Outcome.TIMEOUT : Outcome.ERROR;
    }

    static Throwable cause(Throwable error) {
        return NestedExceptionUtils.getMostSpecificCause(error);
    }

    /** Calls that are under way still end, by their timeout at the latest. */
    @Override
    public void close() {
        Connection last;
        synchronized (this) {
            closed = true;
            last = connection;
            connection = null;
        }
        firstAttempt.complete(null);
        connector.stop();
        sender.shutdown();
        if (last != null) {
            last.close();
        }
    }

    interface Command<T> extends Function<RedisClusterAsyncCommands<String, String>, CompletionStage<T>> {}
}
