package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.PinBudget;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Schedulers;

/** Every route of this process, from all HTTP stacks, with the groups and services that they name. */
public final class RouteRegistry implements AutoCloseable {

    private record GroupId(String service, String name, Sticky sticky) {}

    private final Supplier<RingSettings> settings;
    private final Affinity.Stores stores;
    private final Warnings warnings;
    private final RouteWarnings advice = new RouteWarnings();
    private final PinBudget budget = PinBudget.ofHeap();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private Map<String, List<RouteConfig>> byStack = Map.of();
    private @Nullable RingSettings installedWith;
    private final CookieBudget cookies;

    /** Groups that no route names any more, until their last stream ends. A deadline or a recall closes those too. */
    private final Set<Group> closing = ConcurrentHashMap.newKeySet();

    private volatile Map<String, Service> services = Map.of();
    private volatile Map<GroupId, Group> groups = Map.of();
    private volatile Map<String, Route> routes = Map.of();
    private volatile Map<String, Route> clients = Map.of();

    public RouteRegistry(Supplier<RingSettings> settings, Affinity.Stores stores) {
        this.settings = settings;
        this.stores = stores;
        this.warnings = new Warnings(stores.clock());
        this.cookies = new CookieBudget(warnings);
    }

    public RingSettings settings() {
        return settings.get();
    }

    public RingClock clock() {
        return stores.clock();
    }

    public Warnings warnings() {
        return warnings;
    }

    public int shards() {
        return stores.shards();
    }

    /** By service id. */
    public Map<String, Service> services() {
        return services;
    }

    public Collection<Group> groups() {
        return groups.values();
    }

    /** By {@link RouteConfig#name()}. */
    public Map<String, Route> routes() {
        return routes;
    }

    /** The routes of the application's own calls, by service id in any case. */
    public Map<String, Route> clients() {
        return clients;
    }

    /** Calls the listener, which must not block, after the routes or a service's members have changed. */
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    /** The same for a slow listener. It runs on a worker thread, at once and after each burst of changes. */
    public void follow(Runnable listener) {
        AtomicBoolean due = new AtomicBoolean();
        Runnable soon = () -> {
            if (due.compareAndSet(false, true)) {
                Schedulers.boundedElastic().schedule(() -> {
                    synchronized (due) {
                        due.set(false);
                        listener.run();
                    }
                });
            }
        };
        onChange(soon);
        soon.run();
    }

    /**
     * Parses and checks one route's arguments, and changes nothing.
     *
     * @param stack returns a key source as the stack will read it, or throws {@link IllegalArgumentException}
     */
    public RouteConfig parse(
            String id, String name, String service, Map<String, String> raw, UnaryOperator<KeySource> stack) {
        try {
            RouteConfig config = settings().defaults().with(raw, "").of(id, name, service, stack);
            config.affinity(settings(), stores, warnings);
            return config;
        } catch (IllegalArgumentException e) {
            throw RouteErrors.wrong(name, e.getMessage());
        }
    }

    /** Replaces one stack's routes. If routes contradict each other, it throws and the old ones stay. */
    public synchronized void install(String stack, List<RouteConfig> configs) {
        Map<String, List<RouteConfig>> next = new TreeMap<>(byStack);
        next.put(stack, List.copyOf(configs));
        install(next);
    }

    /** Follows a change to the clients' settings alone. */
    public synchronized void installClients() {
        if (!clients.isEmpty() || !settings().clients().isEmpty()) {
            install(byStack);
        }
    }

    private void install(Map<String, List<RouteConfig>> next) {
        RingSettings current = settings();
        // Parsed anew each time, so that one refresh can change a group that a client shares with a route.
        List<RouteConfig> own = current.clients().entrySet().stream()
                .filter(client -> current.enabled())
                .map(client -> {
                    String name = "client:" + client.getKey();
                    return parse(name, name, client.getKey(), client.getValue(), UnaryOperator.identity());
                })
                .toList();
        List<RouteConfig> all = Stream.concat(next.values().stream().flatMap(List::stream), own.stream())
                .toList();
        all.forEach(new RouteConflicts()::add);
        // The clients are installed before a gateway has loaded its routes.
        advice.review(
                all, current.enabled() && !next.isEmpty() ? current.services().keySet() : Set.of());

        Map<String, Route> before = routes;
        replaceAll(all, current);
        before.forEach((name, old) -> {
            if (!old.equals(routes.get(name))) {
                old.traffic().close();
            }
        });
        cookies.review(all, current);
        Map<String, Route> byService = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        own.forEach(config -> byService.put(config.service(), routes.get(config.name())));
        clients = Collections.unmodifiableMap(byService);
        byStack = next;
        if (!routes.equals(before)) {
            changed();
        }
    }

    /** A service or group that is still named keeps its state; the others are freed. */
    private void replaceAll(List<RouteConfig> configs, RingSettings current) {
        Map<String, Service> nextServices = new TreeMap<>();
        Map<GroupId, Group> nextGroups = new LinkedHashMap<>();
        Map<String, Route> nextRoutes = new LinkedHashMap<>();
        boolean sealsAlike = installedWith != null
                && installedWith.cookie().equals(current.cookie())
                && Objects.equals(installedWith.seal(), current.seal());
        for (RouteConfig config : configs) {
            Route previous = routes.get(config.name());
            boolean same = previous != null && previous.config().equals(config) && sealsAlike;
            Affinity affinity = config.affinity(current, stores, warnings);
            Service service = nextServices.computeIfAbsent(config.service(), id -> service(id, current.service(id)));
            Group group = nextGroups.computeIfAbsent(
                    new GroupId(config.service(), config.group(), config.sticky()),
                    id -> groups.containsKey(id)
                            ? groups.get(id)
                            : new Group(
                                    service, id.name(), id.sticky(), affinity, config.ttl(), config.maxPins(), budget));
            group.limit(config.ttl(), config.maxPins());
            nextRoutes.put(
                    config.name(),
                    same ? requireNonNull(previous) : new Route(config, affinity, group, warnings, previous));
        }
        Map<GroupId, Group> unused = new HashMap<>(groups);
        unused.keySet().removeAll(nextGroups.keySet());
        installedWith = current;
        services = Collections.unmodifiableMap(nextServices);
        groups = Collections.unmodifiableMap(nextGroups);
        routes = Collections.unmodifiableMap(nextRoutes);
        unused.values().forEach(Group::close);
        closing.addAll(unused.values());
    }

    private Service service(String id, ServiceSettings latest) {
        Service service = services.get(id);
        if (service == null) {
            return new Service(id, latest, clock(), this::changed);
        }
        service.configure(latest);
        return service;
    }

    private void changed() {
        listeners.forEach(Runnable::run);
    }

    /** Renews the pins of open streams, and closes those that must move. Call it several times a second. */
    public void tendStreams() {
        groups.values().forEach(group -> group.streams().tend());
        closing.removeIf(group -> !group.streams().windDown());
    }

    /** Frees what has expired and logs what time has changed. Call it about once a second, off event loops. */
    public void maintain() {
        services.values().forEach(Service::maintain);
        services.values().forEach(service -> SplitWarnings.review(service, warnings));
        groups.values().forEach(group -> group.maintain(warnings));
        routes.values().forEach(route -> route.traffic().renew());
    }

    @Override
    public void close() {
        groups.values().forEach(Group::close);
    }
}
