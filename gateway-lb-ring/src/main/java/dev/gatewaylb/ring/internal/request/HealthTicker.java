package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.OutlierDetector;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.discovery.LingerWatch;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Gives each service's {@link OutlierDetector} and the {@link LingerWatch} their ticks, from the first route on. */
public final class HealthTicker implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(HealthTicker.class);
    private static final long TICK_MILLIS = 100;

    private final RouteRegistry registry;
    private final Prober prober;
    private final LingerWatch lingers;
    private final AtomicBoolean started = new AtomicBoolean();

    /** Its own thread, so that neither a rebuild nor the application's work holds up an ejection. */
    private final Scheduler thread = Schedulers.newBoundedElastic(1, 16, "ring-probe", 60, true);

    public HealthTicker(RouteRegistry registry, Prober prober, LingerWatch lingers) {
        this.lingers = lingers;
        this.registry = registry;
        this.prober = prober;
    }

    public void follow() {
        if (!registry.services().isEmpty() && started.compareAndSet(false, true)) {
            thread.schedulePeriodically(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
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
        thread.dispose();
    }
}
