package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.peers.GatewayList;
import dev.gatewaylb.ring.internal.store.peers.Neighbours;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.util.function.SingletonSupplier;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * What {@code sticky: auto} comes to: the application's Redis, or else the peers if there is a secret, or else memory. It is
 * chosen once, because a change would end every pin. Memory is right only for a gateway that is alone, so that is checked.
 */
final class AutoChoice implements ApplicationRunner, AutoCloseable {

    private static final Log LOG = LogFactory.getLog(AutoChoice.class);
    private static final Duration INTERVAL = Duration.ofSeconds(5);

    private static final String WAYS_OUT =
            " Set gateway.ring.secrets, the same on every gateway, and they share pins directly ("
                    + CookieSettings.HOW_TO_MAKE_A_SECRET + "). Or configure a Redis with spring.data.redis."
                    + " Or set sticky: memory, if each client always reaches the same gateway.";

    /** A bean, if the application has Lettuce. */
    interface Redis {
        boolean isConfigured();
    }

    private final Supplier<Sticky> choice;
    private final Supplier<RouteRegistry> registry;
    private final GatewayList gateways;
    private final Neighbours neighbours;
    private final AtomicBoolean told = new AtomicBoolean();
    private final Disposable.Swap checks = Disposables.swap();

    AutoChoice(
            RingSettings settings, BooleanSupplier hasRedis, GatewayList gateways, Supplier<RouteRegistry> registry) {
        this.choice = SingletonSupplier.of(
                () -> hasRedis.getAsBoolean() ? Sticky.REDIS : settings.seal() != null ? Sticky.PEERS : Sticky.MEMORY);
        this.registry = registry;
        this.gateways = gateways;
        this.neighbours = new Neighbours(settings.peers(), gateways);
    }

    Sticky get() {
        return choice.get();
    }

    /** Logs the choice, once a route has it. */
    void routesChanged() {
        if (!told.get() && routes().findAny().isPresent() && told.compareAndSet(false, true)) {
            String why = get().equals(Sticky.REDIS)
                    ? "the application has a Redis"
                    : get().equals(Sticky.PEERS)
                            ? "there is a secret and no Redis"
                            : "there is neither a secret nor a Redis";
            LOG.info("sticky: auto is " + get() + ", because " + why);
        }
    }

    private Stream<RouteConfig> routes() {
        return registry.get().routes().values().stream().map(Route::config).filter(RouteConfig::auto);
    }

    @Override
    public void run(ApplicationArguments arguments) {
        if (get().equals(Sticky.MEMORY) && !gateways.service().isEmpty()) {
            Map<String, String> faults = faults();
            if (!faults.isEmpty()) {
                throw new IllegalStateException(faults.values().iterator().next());
            }
            checks.update(Mono.delay(INTERVAL, Schedulers.boundedElastic())
                    .doOnNext(
                            zero -> registry.get().warnings().replace(Warnings.Code.PINS_NOT_SHARED, "auto", faults()))
                    .onErrorComplete()
                    .repeat()
                    .subscribe());
        }
    }

    /** By service. */
    private Map<String, String> faults() {
        List<String> others = routes().findAny().isPresent() ? neighbours.serving() : List.of();
        return others.isEmpty()
                ? Map.of()
                : routes().collect(Collectors.toMap(
                        RouteConfig::service,
                        route -> "The pins of route '" + Printable.of(route.name()) + "' are this gateway's alone, and "
                                + Printable.of(gateways.service()) + " also runs at " + Printable.list(others)
                                + ". Sessions would be split between instances." + WAYS_OUT,
                        (first, second) -> first));
    }

    @Override
    public void close() {
        checks.dispose();
    }
}
