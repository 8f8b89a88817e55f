package dev.gatewaylb.ring.internal.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Where the calls to a user's store run, and their timers. */
public interface CallThreads {

    Future<?> submit(Runnable call);

    void after(Duration delay, Runnable task);

    static CallThreads pool(int threads) {
        // A scheduler, because it can drop a cancelled call from its queue.
        ScheduledThreadPoolExecutor workers = new ScheduledThreadPoolExecutor(threads, task -> {
            Thread thread = new Thread(task, "ring-store");
            thread.setDaemon(true);
            return thread;
        });
        // The threads end by themselves, so a call that races with closing the store is never rejected.
        workers.setKeepAliveTime(10, TimeUnit.SECONDS);
        workers.allowCoreThreadTimeOut(true);
        workers.setRemoveOnCancelPolicy(true);
        return new CallThreads() {
            @Override
            public Future<?> submit(Runnable call) {
                return workers.submit(call);
            }

            // Not orTimeout: cancelling its timer takes a lock that could park an event loop.
            @Override
            public void after(Duration delay, Runnable task) {
                CompletableFuture.delayedExecutor(delay.toNanos(), NANOSECONDS, Runnable::run)
                        .execute(task);
            }
        };
    }
}
