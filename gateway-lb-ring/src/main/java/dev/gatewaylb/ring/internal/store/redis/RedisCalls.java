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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * Calls to Redis, under a timeout and each master's breaker. Failures close its {@link Connection}, calls to it then fail
 * at once, and {@link Masters} opens a new one in the background. No request is ever the probe.
 *
 * <p>Commands are sent from one thread of our own, because Lettuce takes locks that could park an event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Every outcome reaches the caller's future.
final class RedisCalls implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(RedisCalls.class);

    private static final int MAX_CALLS = 10_000;
    private static final Duration TRY_AGAIN = Duration.ofMillis(10);
    private static final long COMPLAINT_INTERVAL = Duration.ofMinutes(1).toNanos();

    // Shared, so that an outage fills in no stack traces.
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final Exception NO_ANSWER = new TimeoutException("no answer within gateway.ring.redis.timeout");

    interface Command<T> extends Function<RedisClusterAsyncCommands<String, String>, CompletionStage<T>> {}

    private final Masters masters;
    private final Duration timeout;
    private final RingClock clock;
    private final StoreObserver observer;
    // Connecting, reading the drains, reporting and sweeping a backlog take long, and one more thread is for the quick
    // polls.
    private final ThreadPoolTaskScheduler background = scheduler("ring-redis-background-", 5);
    private final ThreadPoolTaskScheduler sender = scheduler("ring-redis-", 1);
    private final Semaphore permits = new Semaphore(MAX_CALLS);
    private long lastComplaint;

    RedisCalls(Masters masters, Duration timeout, RingClock clock, StoreObserver observer) {
        this.masters = masters;
        this.timeout = timeout;
        this.clock = clock;
        this.observer = observer;
        this.lastComplaint = clock.nanos() - COMPLAINT_INTERVAL;
    }

    Masters masters() {
        return masters;
    }

    Duration timeout() {
        return timeout;
    }

    /** Repeats a task, which may block, until this is closed. */
    void repeat(Duration interval, Runnable task) {
        background.scheduleWithFixedDelay(task, interval);
    }

    <T> CompletableFuture<T> call(Operation operation, int partition, Command<T> command) {
        return call(operation, partition, timeout, command);
    }

    /** Fails after {@code wait}, though only the whole timeout counts against the partition's master. */
    <T> CompletableFuture<T> call(Operation operation, int partition, Duration wait, Command<T> command) {
        Connection used = masters.of(partition);
        boolean hasTime = wait.compareTo(Duration.ZERO) > 0;
        long start = clock.nanos();
        if (used == null && hasTime && !masters.firstAttempt().isDone()) {
            return within(wait, masters.firstAttempt())
                    .thenCompose(ended -> call(operation, partition, wait.minusNanos(clock.nanos() - start), command));
        }
        if (used == null || !hasTime || !permits.tryAcquire()) {
            observer.called(operation, Outcome.SKIPPED, 0);
            return CompletableFuture.failedFuture(NO_ANSWER);
        }
        CompletableFuture<T> reply = new CompletableFuture<>();
        CompletableFuture<T> answer = reply.whenComplete((value, error) -> ended(used, operation, start, error))
                .copy();
        failAfter(timeout, reply);
        if (wait.compareTo(timeout) < 0) {
            failAfter(wait, answer);
        }
        CompletableFuture.completedFuture(used)
                .thenComposeAsync(connection -> reply.isDone() ? reply : send(connection, command, reply), sender)
                .thenApply(reply::complete)
                .exceptionally(error -> reply.completeExceptionally(getMostSpecificCause(error)));
        return answer;
    }

    /** A slot that is migrating refuses a script whose keys are on both masters, until the last of them has moved. */
    private <T> CompletionStage<T> send(Connection connection, Command<T> command, Future<?> call) {
        if (!connection.socket().isOpen()) {
            return CompletableFuture.failedFuture(new IllegalStateException("the connection is closed"));
        }
        Executor later = CompletableFuture.delayedExecutor(TRY_AGAIN.toNanos(), NANOSECONDS, sender);
        return command.apply(connection.commands())
                .toCompletableFuture()
                .exceptionallyCompose(error -> !call.isDone()
                                && String.valueOf(getMostSpecificCause(error).getMessage())
                                        .startsWith("TRYAGAIN")
                        ? CompletableFuture.completedFuture(connection)
                                .thenComposeAsync(same -> send(same, command, call), later)
                        : CompletableFuture.failedFuture(error));
    }

    /** Completes with the event, or after {@code wait}. */
    CompletableFuture<Void> within(Duration wait, CompletableFuture<Void> event) {
        CompletableFuture<Void> either = event.copy();
        failAfter(wait, either);
        return either.exceptionally(late -> null);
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

    private void ended(Connection used, Operation operation, long start, @Nullable Throwable error) {
        long now = clock.nanos();
        permits.release();
        Outcome failure = error instanceof TimeoutException ? Outcome.TIMEOUT : Outcome.ERROR;
        observer.called(operation, error == null ? Outcome.OK : failure, now - start);
        boolean refusal = error instanceof RedisCommandExecutionException;
        if (error == null) {
            used.breaker().succeeded();
        } else if (!used.socket().isOpen()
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

    /**
     * Logs an error that Redis answered with. It does not open the breaker: a full Redis refuses writes quickly, and
     * can still be read.
     */
    private synchronized void complain(Throwable refusal, long now) {
        if (now - lastComplaint >= COMPLAINT_INTERVAL) {
            lastComplaint = now;
            LOG.warn("Redis refuses a write, so some pins are not shared: " + Printable.of(refusal.getMessage()));
        }
    }

    private void disconnect(Connection used, Throwable error) {
        masters.lost(used, error);
        sender.execute(used::close);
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
    public void close() {
        masters.close();
        background.shutdown();
        sender.shutdown();
    }
}
