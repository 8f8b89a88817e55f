package dev.gatewaylb.ring.internal.discovery;

import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * Discovery's own threads, so that a registry that hangs starves nothing else. Idle ones end.
 *
 * @param updater one thread that applies answers and builds rings
 * @param starter one thread that starts load-balancer contexts
 * @param readers threads that may block on the registry
 */
record DiscoveryThreads(Scheduler updater, Scheduler starter, Scheduler readers) {

    private static final int QUEUE = 100_000;
    private static final int IDLE_SECONDS = 60;

    static DiscoveryThreads create() {
        return new DiscoveryThreads(pool(1, "ring-update"), pool(1, "ring-start"), pool(16, "ring-registry"));
    }

    private static Scheduler pool(int threads, String name) {
        return Schedulers.newBoundedElastic(threads, QUEUE, name, IDLE_SECONDS, true);
    }

    void update(Runnable task) {
        if (!updater.isDisposed()) {
            updater.schedule(task);
        }
    }

    void dispose() {
        starter.dispose();
        readers.dispose();
        updater.dispose();
    }
}
