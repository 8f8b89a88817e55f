package dev.gatewaylb.ring.internal.discovery;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** Looks for an instance that a pin from another gateway names and that is not known here: in the registry, then elsewhere. */
final class CatchUp {

    /** The longest that a request waits; a registry that is slower has its answer ready for a later one. */
    private static final Duration TIMEOUT = Duration.ofMillis(250);

    private static final int MOST_PER_SECOND = 4;

    private final Runnable refresh;
    private final Map<String, CompletableFuture<Void>> asked = new HashMap<>();
    private Sinks.Empty<Void> nextRead = Sinks.empty();
    private CompletableFuture<Void> latest = CompletableFuture.completedFuture(null);

    CatchUp(Runnable refresh) {
        this.refresh = refresh;
    }

    /** Completes after a read that began later than the first request for this instance in this second. */
    synchronized CompletableFuture<Void> lookFor(String instance, Runnable follow) {
        if (asked.size() < MOST_PER_SECOND && !asked.containsKey(instance)) {
            // Requests go on from here, which they must not do on the thread that rebuilds rings.
            latest = nextRead.asMono()
                    .timeout(TIMEOUT, Mono.empty())
                    .publishOn(Schedulers.boundedElastic())
                    .then(Mono.<Void>fromRunnable(follow))
                    .publishOn(Schedulers.parallel())
                    .toFuture();
            asked.put(instance, latest);
            refresh.run();
        }
        return asked.getOrDefault(instance, latest);
    }

    synchronized void nextSecond() {
        asked.clear();
    }

    /** Returns what to run when that read has ended. */
    synchronized Runnable readBegins() {
        Sinks.Empty<Void> waiting = nextRead;
        nextRead = Sinks.empty();
        return waiting::tryEmitEmpty;
    }
}
