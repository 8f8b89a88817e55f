package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.OutlierDetector;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.discovery.LingerWatch;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Gives each service's {@link OutlierDetector} and the {@link LingerWatch} their ticks, from the first route on. */
public final class HealthTicker implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(HealthTicker.class);

    private final RouteRegistry registry;
    private final Prober prober;
    private final LingerWatch lingers;
    private final AtomicBoolean started = new AtomicBoolean();
    private final Disposable.Swap ticks = Disposables.swap();

    /** Its own thread, so that neither a rebuild nor the application's work holds up an ejection. */
    private final Scheduler thread = Schedulers.newBoundedElastic(1, 16, "ring-probe", 60, true);

    public HealthTicker(RouteRegistry registry, Prober prober, LingerWatch lingers) {
        this.lingers = lingers;
        this.registry = registry;
        this.prober = prober;
    }

    public void follow() {
        if (!registry.services().isEmpty() && started.compareAndSet(false, true)) {
            // With a fixed delay, a pause of the gateway is not followed by a burst of ticks.
            ticks.update(Mono.delay(Duration.ofMillis(OutlierDetector.TICK_MILLIS), thread)
                    .doOnNext(zero -> tick())
                    .repeat()
                    .subscribe());
        }
    }

    /** Its thread calls it, until it is closed. */
    public void tick() {
        try {
            registry.services().values().forEach(service -> service.outliers().tick(prober));
            lingers.tick();
        } catch (RuntimeException e) {
            LOG.error("Watching the instances failed, and goes on at the next tick", e);
        }
    }

    @Override
    public void close() {
        started.set(true);
        ticks.dispose();
        thread.dispose();
    }
}
