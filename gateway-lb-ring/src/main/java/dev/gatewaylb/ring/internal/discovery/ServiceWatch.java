package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.util.Assert;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.retry.Retry;

/** Keeps one service's members in step with the registry. Its state is confined to the updater thread. */
public final class ServiceWatch {

    private static final Log LOG = LogFactory.getLog(ServiceWatch.class);

    private static final Duration READ_TIMEOUT = Duration.ofSeconds(10);

    /** A read that hangs holds up the next only this long, and only so many may hang at once. */
    private static final long STALLED = Duration.ofMillis(500).toNanos();

    private static final int MOST_READS = 3;

    /** A registry is silent once it has failed for three polls, and for no less than this. */
    private static final Duration SHORTEST_SILENCE = Duration.ofSeconds(10);

    private final Service service;
    private final Warnings warnings;
    private final long watchedSince;
    private final Scheduler updater;
    private final Scheduler readers;
    private final CatchUp catchUp = new CatchUp(this::refresh);
    private final ListIntake intake;
    private final AtomicBoolean wanted = new AtomicBoolean();
    private final Disposable.Composite subscriptions = Disposables.composite();
    private volatile @Nullable SupplierChain chain;

    private @Nullable RegistryReader reader;
    private Set<String> warned = Set.of();
    private @Nullable ServiceSettings readWith;
    private boolean failing;
    private int reading;
    private long lastStarted;
    private long lastApplied;
    private long startedAt;

    ServiceWatch(Service service, Warnings warnings, LingerWatch lingers, Scheduler updater, Scheduler readers) {
        this.service = service;
        this.warnings = warnings;
        this.watchedSince = service.now();
        this.updater = updater;
        this.readers = readers;
        this.intake = new ListIntake(service);
        service.onUnknownInstance(
                (pin, ttl) -> catchUp.lookFor(pin.instance(), () -> lingers.follow(service, pin, ttl)));
    }

    RegistryStatus status() {
        return intake.status();
    }

    /** Null until the service's load-balancer context has started. */
    public @Nullable SupplierChain chain() {
        return chain;
    }

    /**
     * Starts the service's load-balancer context, which takes long enough to keep off event loops.
     *
     * @return completes when the first try has ended
     */
    CompletableFuture<Void> start(LoadBalancerClientFactory clients, Scheduler starter) {
        if (subscriptions.isDisposed()) {
            return CompletableFuture.completedFuture(null);
        }
        CompletableFuture<Void> tried = new CompletableFuture<>();
        subscriptions.add(Mono.fromCallable(() -> open(clients))
                .doFinally(signal -> tried.complete(null))
                .subscribeOn(starter)
                .publishOn(updater)
                .doOnError(this::failed)
                .retryWhen(Retry.fixedDelay(Long.MAX_VALUE, Duration.ofSeconds(5)))
                .doOnNext(this::read)
                .flatMapMany(RegistryReader::pushed)
                .publishOn(updater, 1)
                .subscribe(answer -> apply(++lastStarted, answer), this::failed));
        return tried;
    }

    private RegistryReader open(LoadBalancerClientFactory clients) {
        ServiceInstanceListSupplier supplier = clients.getInstance(service.id(), ServiceInstanceListSupplier.class);
        Assert.state(supplier != null, "It has no ServiceInstanceListSupplier; is discovery disabled?");
        chain = new SupplierChain(service, requireNonNull(supplier), clients);
        RegistryReader registry = new RegistryReader(service, chain.source(), clients, readers);
        subscriptions.add(registry.onChange(this::refresh));
        return registry;
    }

    /** Asks for a read. Any thread may call it, and a burst of calls makes one. */
    void refresh() {
        if (wanted.compareAndSet(false, true) && !subscriptions.isDisposed()) {
            updater.schedule(this::readIfDue);
        }
    }

    void everySecond() {
        catchUp.nextSecond();
        feedCache();
        warnOfSilence();
    }

    private void warnOfSilence() {
        Duration silence = Duration.ofMillis(service.now() - Math.max(status().lastAnswer(), watchedSince));
        Duration polls = service.settings().refreshInterval().multipliedBy(3);
        if (failing && silence.compareTo(polls) > 0 && silence.compareTo(SHORTEST_SILENCE) > 0) {
            warnings.raise(
                    Warnings.Code.REGISTRY_SILENT,
                    service.id(),
                    "",
                    "The registry has not answered for " + name() + " in " + silence.toSeconds() + " s. The last ring"
                            + " serves, and misses instances that join or leave. Restore the registry or the way to"
                            + " it. Do not restart gateways until then: they would start with no ring.");
        }
    }

    void readIfDue() {
        if (reader == null || subscriptions.isDisposed()) {
            return;
        }
        long since = service.clock().nanos() - startedAt;
        long interval = service.settings().refreshInterval().toNanos();
        boolean due = wanted.get()
                || !service.settings().equals(readWith)
                || since >= (status().doubtsEmpty() ? Math.min(interval, STALLED) : interval);
        if (due && (reading == 0 || (reading < MOST_READS && since >= STALLED))) {
            read(reader);
        }
    }

    private void read(RegistryReader registry) {
        reader = registry;
        wanted.set(false);
        readWith = service.settings();
        long number = ++lastStarted;
        startedAt = service.clock().nanos();
        reading++;
        Runnable answerWaiters = catchUp.readBegins();
        registry.read()
                .timeout(READ_TIMEOUT)
                .publishOn(updater)
                .doOnNext(answer -> apply(number, answer))
                .doFinally(signal -> {
                    reading--;
                    answerWaiters.run();
                    readIfDue();
                })
                .subscribe(answer -> {}, error -> {
                    if (number >= lastApplied) {
                        failed(error);
                    }
                });
    }

    private void apply(long number, Answer answer) {
        if (number < lastApplied || subscriptions.isDisposed()) {
            return;
        }
        Set<String> faults = new HashSet<>();
        List<RegisteredInstance> instances = RegisteredInstance.all(answer.instances(), faults::add);
        boolean first = lastApplied == 0;
        lastApplied = number;
        faults.stream().filter(each -> !warned.contains(each)).forEach(each -> LOG.warn("In " + name() + ", " + each));
        warned = faults;
        SupplierChain suppliers = requireNonNull(chain);
        intake.answered(instances, RegisteredInstance.down(answer.instances()), answer.answeredAt());
        suppliers.listed();
        if (answer.stale()) {
            failed(new IllegalStateException("Its client answers from a cache that the registry no longer renews"));
        } else if (failing) {
            LOG.info("The registry answers for " + name() + " again");
            failing = false;
            warnings.clear(Warnings.Code.REGISTRY_SILENT, service.id(), "");
        }
        feedCache();
        if (first) {
            subscriptions.add(suppliers.followHealthChecks(this::markKnown, this::refresh));
        }
    }

    private void feedCache() {
        if (lastApplied > 0) {
            requireNonNull(chain).feedCache(failing, readers);
        }
    }

    private void failed(Throwable error) {
        if (!failing && !subscriptions.isDisposed()) {
            Throwable told = error instanceof UndeclaredThrowableException ? error.getCause() : error;
            LOG.warn("The registry fails for " + name() + ", so its last ring serves: " + Printable.of(told));
            LOG.debug("The registry's failure", error);
        }
        failing = true;
        intake.failed();
        markKnown();
    }

    /** Lets the requests go that wait for the first list. */
    private void markKnown() {
        service.known().complete(null);
    }

    private String name() {
        return "service " + Printable.of(service.id());
    }

    void stop() {
        subscriptions.dispose();
        warnings.clear(Warnings.Code.REGISTRY_SILENT, service.id(), "");
        markKnown();
    }
}
