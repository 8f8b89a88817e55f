package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.cloud.client.discovery.event.ParentHeartbeatEvent;
import org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.event.EventListener;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Watches every service that a route names, and gives the balancer its regular upkeep. */
public final class Discovery implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Discovery.class);
    private static final int TICKS_PER_SECOND = 10;
    private static final int QUEUE = 100_000;
    private static final int IDLE_SECONDS = 60;

    private final RouteRegistry rings;
    private final LoadBalancerClientFactory clients;
    private final Warnings warnings;
    private final LingerWatch lingers;
    private final Map<Service, ServiceWatch> watches = new ConcurrentHashMap<>();

    // Threads of its own, so that a registry that hangs starves nothing else. The one updater builds every ring.
    private final Scheduler updater = threads(1, "ring-update");
    private final Scheduler starter = threads(64, "ring-start");
    private final Scheduler readers = threads(16, "ring-registry");

    private @Nullable Disposable ticker;
    private CompletableFuture<Void> lastStart = CompletableFuture.completedFuture(null);
    private long ticks;

    public Discovery(RouteRegistry rings, LoadBalancerClientFactory clients, Warnings warnings, LingerWatch lingers) {
        this.lingers = lingers;
        this.rings = rings;
        this.clients = clients;
        this.warnings = warnings;
    }

    /** Starts and stops watches to match the installed routes. */
    public synchronized void follow() {
        if (updater.isDisposed()) {
            return;
        }
        Set<Service> services = new HashSet<>(rings.services().values());
        for (Service service : List.copyOf(watches.keySet())) {
            if (!services.contains(service)) {
                requireNonNull(watches.remove(service)).stop();
            }
        }
        for (Service service : services) {
            if (!watches.containsKey(service)) {
                ServiceWatch watch = new ServiceWatch(service, warnings, lingers, updater, readers);
                watches.put(service, watch);
                // Contexts start in turn, so that the first is ready soon. A slow one loses its turn after a second.
                lastStart = lastStart.thenCompose(
                        turn -> watch.start(clients, starter).completeOnTimeout(null, 1, TimeUnit.SECONDS));
            }
        }
        if (ticker == null && !services.isEmpty()) {
            long period = 1000 / TICKS_PER_SECOND;
            // With a fixed delay, a long rebuild is not followed by a burst of ticks.
            ticker = Mono.delay(Duration.ofMillis(period), updater)
                    .doOnNext(zero -> tick())
                    .repeat()
                    .subscribe();
        }
    }

    /** Null until the service's load-balancer context has started, and once no route names it. */
    public @Nullable SupplierChain suppliers(Service service) {
        ServiceWatch watch = watches.get(service);
        return watch == null ? null : watch.chain();
    }

    public RegistryStatus status(Service service) {
        ServiceWatch watch = watches.get(service);
        return watch == null ? RegistryStatus.UNREAD : watch.status();
    }

    private void tick() {
        try {
            watches.values().forEach(ServiceWatch::readIfDue);
            rings.tendStreams();
            if (++ticks % TICKS_PER_SECOND == 0) {
                watches.values().forEach(ServiceWatch::everySecond);
                rings.maintain();
            }
        } catch (RuntimeException e) {
            LOG.error("The upkeep of the rings failed, and goes on at the next tick", e);
        }
    }

    /** Not {@code EnvironmentChangeEvent}, which comes before the simple discovery client has its new list. */
    @EventListener({HeartbeatEvent.class, ParentHeartbeatEvent.class, RefreshScopeRefreshedEvent.class})
    void refresh() {
        watches.values().forEach(ServiceWatch::refresh);
    }

    @Override
    public synchronized void close() {
        if (ticker != null) {
            ticker.dispose();
        }
        watches.values().forEach(ServiceWatch::stop);
        watches.clear();
        List.of(starter, readers, updater).forEach(Scheduler::dispose);
    }

    private static Scheduler threads(int most, String name) {
        return Schedulers.newBoundedElastic(most, QUEUE, name, IDLE_SECONDS, true);
    }
}
