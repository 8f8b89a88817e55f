package dev.gatewaylb.ring.internal.store.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.springframework.core.NestedExceptionUtils.getMostSpecificCause;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * Calls to Redis, under a timeout and a breaker. Failures close the {@link Connection}, calls then fail at once, and a
 * new one is opened in the background. No request is ever the probe.
 *
 * <p>Commands are sent from one thread of our own, because Lettuce takes locks that could park an event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Every outcome reaches the caller's future.
final class RedisCalls implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(RedisCalls.class);

    private static final int MAX_CALLS = 10_000;
    private static final int MAX_ATTEMPTS = 16;
    private static final Duration RECONNECT = Duration.ofMillis(500);
    // An attempt on a frozen master can hang for a minute, while Sentinel has long named another.
    private static final Duration OVERTAKE = Duration.ofSeconds(5);
    private static final long COMPLAINT_INTERVAL = Duration.ofMinutes(1).toNanos();

    // Shared, so that an outage fills in no stack traces.
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final Exception NO_ANSWER = new TimeoutException("no answer within gateway.ring.redis.timeout");

    interface Command<T> extends Function<RedisClusterAsyncCommands<String, String>, CompletionStage<T>> {}

    private final Duration timeout;
    private final RingClock clock;
    private final StoreObserver observer;
    // A thread each to connect, read the log, read the drains and send the backlog.
    private final ThreadPoolTaskScheduler background = scheduler("ring-redis-background-", 4);
    private final ThreadPoolTaskScheduler sender = scheduler("ring-redis-", 1);
    private final Semaphore permits = new Semaphore(MAX_CALLS);
    private final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    private volatile @Nullable Connection connection;
    private long lastComplaint;
    private boolean closed;

    RedisCalls(Duration timeout, RingClock clock, StoreObserver observer) {
        this.timeout = timeout;
        this.clock = clock;
        this.observer = observer;
        this.lastComplaint = clock.nanos() - COMPLAINT_INTERVAL;
    }

    /** Keeps a connection open from now on. {@code connect} may block; {@code onConnect} must not. */
    void start(Callable<Connection> connect, Runnable onConnect) {
        SimpleAsyncTaskExecutor attempts = new SimpleAsyncTaskExecutor("ring-redis-connect-");
        attempts.setDaemon(true);
        attempts.setConcurrencyLimit(MAX_ATTEMPTS);
        background.scheduleWithFixedDelay(
                () -> {
                    if (!isUp()) {
                        CompletableFuture.runAsync(() -> attempt(connect, onConnect), attempts)
                                .completeOnTimeout(null, OVERTAKE.toNanos(), NANOSECONDS)
                                .join();
                    }
                },
                RECONNECT);
    }

    private void attempt(Callable<Connection> connect, Runnable onConnect) {
        long start = clock.nanos();
        try {
            Connection opened = connect.call();
            observer.called(Operation.CONNECT, Outcome.OK, clock.nanos() - start);
            adopt(opened, onConnect);
        } catch (Exception e) {
            observer.called(Operation.CONNECT, Outcome.ERROR, clock.nanos() - start);
            if (!firstAttempt.isDone()) {
                warn(e);
            }
        }
        firstAttempt.complete(null);
    }

    private synchronized void adopt(Connection opened, Runnable onConnect) {
        if (closed || isUp()) {
            opened.close();
        } else {
            onConnect.run();
            connection = opened;
            LOG.info("Connected to Redis: pins are shared");
        }
    }

    boolean isUp() {
        Connection current = connection;
        return current != null && !current.breaker().isOpen();
    }

    /** Completes when the first attempt to connect has ended, either way. */
    CompletableFuture<Void> firstAttempt() {
        return firstAttempt;
    }

    /** Repeats a task, which may block, while Redis is up. */
    void repeat(Duration interval, Runnable task) {
        background.scheduleWithFixedDelay(
                () -> {
                    if (isUp()) {
                        task.run();
                    }
                },
                interval);
    }

    <T> CompletableFuture<T> call(Operation operation, Command<T> command) {
        return call(operation, timeout, command);
    }

    /** Fails after {@code wait}, though only the whole timeout counts against Redis. */
    <T> CompletableFuture<T> call(Operation operation, Duration wait, Command<T> command) {
        boolean down = firstAttempt.isDone() && !isUp();
        if (down || wait.isZero() || wait.isNegative() || !permits.tryAcquire()) {
            observer.called(operation, Outcome.SKIPPED, 0);
            return CompletableFuture.failedFuture(NO_ANSWER);
        }
        long start = clock.nanos();
        Connection used = connection;
        CompletableFuture<T> reply = new CompletableFuture<>();
        CompletableFuture<T> answer = reply.whenComplete((value, error) -> ended(used, operation, start, error))
                .copy();
        failAfter(timeout, reply);
        if (wait.compareTo(timeout) < 0) {
            failAfter(wait, answer);
        }
        firstAttempt
                .thenComposeAsync(ended -> reply.isDone() ? reply : send(command), sender)
                .thenApply(reply::complete)
                .exceptionally(error -> reply.completeExceptionally(getMostSpecificCause(error)));
        return answer;
    }

    private <T> CompletionStage<T> send(Command<T> command) {
        Connection current = connection;
        return current != null && current.channel().isOpen()
                ? command.apply(current.commands())
                : CompletableFuture.failedFuture(new IllegalStateException("the connection is closed"));
    }

    // Not orTimeout: cancelling its timer takes a lock that could park an event loop.
    private void failAfter(Duration delay, CompletableFuture<?> future) {
        try {
            sender.getScheduledExecutor()
                    .schedule(() -> future.completeExceptionally(NO_ANSWER), delay.toNanos(), NANOSECONDS);
        } catch (RejectedExecutionException closing) {
            future.completeExceptionally(closing);
        }
    }

    private void ended(@Nullable Connection used, Operation operation, long start, @Nullable Throwable error) {
        long now = clock.nanos();
        permits.release();
        Outcome failure = error instanceof TimeoutException ? Outcome.TIMEOUT : Outcome.ERROR;
        observer.called(operation, error == null ? Outcome.OK : failure, now - start);
        if (used == null) {
            return;
        }
        boolean refusal = error instanceof RedisCommandExecutionException;
        if (error == null) {
            used.breaker().succeeded();
        } else if (!used.channel().isOpen()
                || (refusal && String.valueOf(error.getMessage()).contains("READONLY"))) {
            if (used.breaker().open()) {
                disconnect(used, error);
            }
        } else if (refusal && operation != Operation.POLL) {
            complain(error, now);
        } else if (used.breaker().failed(start, now)) {
            disconnect(used, error);
        }
    }

    /** Such as of a full Redis, which is quick to refuse and can still be read. */
    private synchronized void complain(Throwable refusal, long now) {
        if (now - lastComplaint >= COMPLAINT_INTERVAL) {
            lastComplaint = now;
            LOG.warn("Redis refuses a write, so some pins are not shared: " + Printable.of(refusal.getMessage()));
        }
    }

    private void disconnect(Connection used, Throwable error) {
        warn(error);
        sender.execute(used::close);
    }

    private static void warn(Throwable error) {
        LOG.warn("Redis is unavailable, so this gateway uses its own pins until it returns: "
                + Printable.of(getMostSpecificCause(error)));
    }

    private static ThreadPoolTaskScheduler scheduler(String name, int threads) {
        ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
        scheduler.setThreadNamePrefix(name);
        scheduler.setPoolSize(threads);
        scheduler.setDaemon(true);
        scheduler.setWaitForTasksToCompleteOnShutdown(true);
        scheduler.initialize();
        return scheduler;
    }

    /** Calls that are under way still end, by their timeout at the latest. */
    @Override
    public synchronized void close() {
        closed = true;
        Connection last = connection;
        if (last != null && last.breaker().open()) {
            last.close();
        }
        firstAttempt.complete(null);
        background.shutdown();
        sender.shutdown();
    }
}
