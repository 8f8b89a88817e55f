package dev.gatewaylb.ring.internal.discovery;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Schedulers;

/** Reads the registry ahead of time when a pin from another gateway names an instance that is not known here. */
final class CatchUp {

    /** The longest that a request waits; a registry that is slower has its answer ready for a later one. */
    private static final long TIMEOUT_MILLIS = 250;

    private static final long WINDOW = Duration.ofSeconds(1).toNanos();
    private static final int MOST_PER_WINDOW = 4;
    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    private final Runnable refresh;
    private final Map<String, CompletableFuture<Void>> asked = new HashMap<>();
    private long windowStart = System.nanoTime();
    private @Nullable CompletableFuture<Void> nextRead;
    private CompletableFuture<Void> latest = DONE;

    CatchUp(Runnable refresh) {
        this.refresh = refresh;
    }

    /** Completes after a read that began later than the first request for this instance in this second. */
    synchronized CompletableFuture<Void> lookFor(String instance) {
        if (System.nanoTime() - windowStart >= WINDOW) {
            windowStart = System.nanoTime();
            asked.clear();
        }
        CompletableFuture<Void> read = asked.get(instance);
        if (read != null || asked.size() == MOST_PER_WINDOW) {
            return read != null ? read : latest;
        }
        if (nextRead == null || nextRead.isDone()) {
            nextRead = new CompletableFuture<Void>().completeOnTimeout(null, TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
        }
        // Requests go on from here, which they must not do on the thread that rebuilds rings.
        latest = nextRead.thenRunAsync(() -> {}, Schedulers.parallel()::schedule);
        asked.put(instance, latest);
        refresh.run();
        return latest;
    }

    /** Returns what to run when that read has ended. */
    synchronized Runnable readBegins() {
        CompletableFuture<Void> waiting = nextRead;
        nextRead = null;
        return waiting == null ? () -> {} : () -> waiting.complete(null);
    }
}
