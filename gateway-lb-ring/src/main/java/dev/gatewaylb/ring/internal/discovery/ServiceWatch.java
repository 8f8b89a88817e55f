package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Keeps one service's members in step with the registry. Its state is confined to the updater thread. */
public final class ServiceWatch {

    private static final Log LOG = LogFactory.getLog(ServiceWatch.class);

    private static final Duration READ_TIMEOUT = Duration.ofSeconds(10);
    private static final long SECOND = Duration.ofSeconds(1).toNanos();

    /** A read that hangs holds up the next only this long, and only so many may hang at once. */
    private static final long STALLED = SECOND / 2;

    private static final int MOST_READS = 3;

    private final Service service;
    private final DiscoveryThreads threads;
    private final CatchUp catchUp = new CatchUp(this::refresh);
    private final AtomicBoolean wanted = new AtomicBoolean();
    private final Disposable.Composite subscriptions = Disposables.composite();
    private volatile @Nullable SupplierChain chain;

    private @Nullable RegistryReader reader;
    private Set<String> warned = Set.of();
    private @Nullable ServiceSettings readWith;
    private boolean answered;
    private boolean failing;
    private int reading;
    private long lastStarted;
    private long lastApplied;
    private long startedAt;
    private long fedAt;

    ServiceWatch(Service service, DiscoveryThreads threads) {
        this.service = service;
        this.threads = threads;
        service.onUnknownInstance(catchUp::lookFor);
    }

    /** Null until the service's load-balancer context has started. */
    public @Nullable SupplierChain chain() {
        return chain;
    }

    /** Starts the service's load-balancer context, which takes long enough to keep off event loops. */
    void start(LoadBalancerClientFactory clients) {
        subscriptions.add(Mono.fromCallable(() -> {
                    ServiceInstanceListSupplier supplier =
                            clients.getInstance(service.id(), ServiceInstanceListSupplier.class);
                    if (supplier == null) {
                        throw new IllegalStateException(
                                "It has no ServiceInstanceListSupplier; is discovery disabled?");
                    }
                    SupplierChain suppliers = new SupplierChain(service, supplier, clients);
                    chain = suppliers;
                    return new RegistryReader(service.id(), suppliers.source(), clients, threads.readers());
                })
                .subscribeOn(threads.starter())
                .publishOn(threads.updater())
                .doOnError(this::failed)
                .retryWhen(Retry.fixedDelay(Long.MAX_VALUE, Duration.ofSeconds(5)))
                .subscribe(this::follow));
    }

    private void follow(RegistryReader registry) {
        reader = registry;
        subscriptions.add(registry.pushed()
                .subscribeOn(threads.readers(), false)
                .onBackpressureLatest()
                .publishOn(threads.updater(), 1)
                .subscribe(instances -> apply(++lastStarted, instances), this::failed));
        read(registry);
    }

    /** Asks for a read. Any thread may call it, and a burst of calls makes one. */
    void refresh() {
        if (wanted.compareAndSet(false, true)) {
            threads.update(this::readIfDue);
        }
    }

    void tick() {
        readIfDue();
        if (System.nanoTime() - fedAt >= SECOND) {
            feedCache();
        }
    }

    private void readIfDue() {
        if (reader == null || subscriptions.isDisposed()) {
            return;
        }
        long since = System.nanoTime() - startedAt;
        long interval = service.settings().refreshInterval().toNanos();
        boolean due = wanted.get()
                || !service.settings().equals(readWith)
                || since >= (service.doubtsEmpty() ? Math.min(interval, STALLED) : interval);
        if (due && (reading == 0 || (reading < MOST_READS && since >= STALLED))) {
            read(reader);
        }
    }

    private void read(RegistryReader registry) {
        wanted.set(false);
        readWith = service.settings();
        long number = ++lastStarted;
        startedAt = System.nanoTime();
        reading++;
        Runnable answerWaiters = catchUp.readBegins();
        registry.read()
                .defaultIfEmpty(List.of())
                .timeout(READ_TIMEOUT)
                .publishOn(threads.updater())
                .doOnNext(instances -> apply(number, instances))
                .doFinally(signal -> {
                    reading--;
                    answerWaiters.run();
                    readIfDue();
                })
                .subscribe(instances -> {}, error -> {
                    if (number >= lastApplied) {
                        failed(error);
                    }
                });
    }

    private void apply(long number, List<ServiceInstance> listed) {
        if (number < lastApplied || subscriptions.isDisposed()) {
            return;
        }
        lastApplied = number;
        Set<String> warnings = new HashSet<>();
        List<RegisteredInstance> instances = listed.stream()
                .map(each -> RegisteredInstance.of(each, warnings::add))
                .toList();
        warnOfSharedIdentities(instances, warnings);
        warnings.stream()
                .filter(each -> !warned.contains(each))
                .forEach(each -> LOG.warn("In " + name() + ", " + each));
        warned = warnings;
        if (failing) {
            LOG.info("The registry answers for " + name() + " again");
            failing = false;
        }
        service.update(instances);
        feedCache();
        if (!answered) {
            answered = true;
            subscriptions.add(requireNonNull(chain).followHealthChecks());
            subscriptions.add(Mono.fromFuture(chain.firstVerdicts()).subscribe(null, null, service::markKnown));
        }
    }

    private static void warnOfSharedIdentities(List<RegisteredInstance> instances, Set<String> warnings) {
        Map<String, String> addresses = new HashMap<>();
        for (RegisteredInstance instance : instances) {
            String other = addresses.putIfAbsent(instance.id(), instance.address());
            if (other != null && !other.equals(instance.address())) {
                warnings.add(
                        "several instances have the ring-id " + Printable.of(instance.id()) + "; only one is used");
            }
        }
    }

    private void feedCache() {
        SupplierChain suppliers = chain;
        if (suppliers != null && lastApplied > 0) {
            fedAt = System.nanoTime();
            suppliers.feedCache(service.members(), failing, threads.readers());
        }
    }

    private void failed(Throwable error) {
        if (!failing && !subscriptions.isDisposed()) {
            Throwable told = error instanceof UndeclaredThrowableException ? error.getCause() : error;
            LOG.warn("The registry fails for " + name() + ", so its last ring serves: " + Printable.of(told));
            LOG.debug("The registry's failure", error);
        }
        failing = true;
        service.registryFailed();
        service.markKnown();
    }

    private String name() {
        return "service " + Printable.of(service.id());
    }

    void stop() {
        subscriptions.dispose();
        service.markKnown();
    }
}
