package dev.gatewaylb.ring.internal.actuate;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;

/** Counts and times the calls to Redis or to the peers. */
final class StoreMetrics implements StoreObserver {

    private final Map<Outcome, LongAdder> outcomes = new EnumMap<>(Outcome.class);
    private final AtomicBoolean observing = new AtomicBoolean();
    private volatile Map<Operation, Timer> timers = Map.of();

    StoreMetrics() {
        for (Outcome outcome : Outcome.values()) {
            outcomes.put(outcome, new LongAdder());
        }
    }

    void describe(Meters meters, RouteRegistry rings) {
        if (observing.compareAndSet(false, true)) {
            rings.sharings().forEach(sharing -> sharing.observe(this));
        }
        meters.gauge(
                "store.available",
                "1 while Redis or every peer answers, else 0",
                Tags.empty(),
                () -> rings.groups().stream().anyMatch(rings::isCutOff) ? 0 : 1);
        outcomes.forEach((outcome, count) -> {
            if (outcome != Outcome.OK) {
                Tags tags = Tags.of("cause", Formats.label(outcome));
                meters.counter("store.errors", "Calls to Redis or a peer that had no answer", tags, count::sum);
            }
        });
        Map<Operation, Timer> made = new EnumMap<>(Operation.class);
        for (Operation operation : Operation.values()) {
            Tags tags = Tags.of("operation", Formats.label(operation));
            made.put(operation, meters.timer("store.latency", "Calls that were sent to Redis or a peer", tags));
        }
        timers = made;
    }

    @Override
    public void called(Operation operation, Outcome outcome, long nanos) {
        requireNonNull(outcomes.get(outcome)).increment();
        Timer timer = timers.get(operation);
        if (timer != null && outcome != Outcome.SKIPPED) {
            timer.record(nanos, TimeUnit.NANOSECONDS);
        }
    }
}
