package dev.gatewaylb.ring.internal.store.redis;

import java.time.Duration;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** The threads that talk to Redis. None exists until a route uses it. */
final class Threads {

    private static final Log LOG = LogFactory.getLog(Threads.class);

    private Threads() {}

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }

    /** Cancelled timers stay queued until they are due: removing one takes a lock that could park an event loop. */
    static ScheduledThreadPoolExecutor scheduler(String name) {
        return new ScheduledThreadPoolExecutor(1, task -> daemon(name, task));
    }

    /** Repeats the task until the scheduler is shut down, also after it has thrown. */
    @SuppressWarnings("FutureReturnValueIgnored")
    static void repeat(ScheduledThreadPoolExecutor scheduler, Duration interval, Runnable task) {
        scheduler.scheduleWithFixedDelay(
                () -> {
                    try {
                        task.run();
                    } catch (RuntimeException e) {
                        LOG.error("A background task for Redis failed, and will run again", e);
                    }
                },
                0,
                interval.toNanos(),
                TimeUnit.NANOSECONDS);
    }
}
