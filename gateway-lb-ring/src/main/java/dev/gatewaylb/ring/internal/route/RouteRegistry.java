package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.PinBudget;
import dev.gatewaylb.ring.internal.store.Sharing;
import java.util.ArrayList;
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
import java.util.stream.Collectors;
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
    private final BodyBudget bodies = new BodyBudget(() -> settings().maxBody());

    /** Groups that no route names any more, until their last stream ends. A deadline or a recall closes those too. */
    private final Set<Group> closing = ConcurrentHashMap.newKeySet();

    private volatile Map<String, Service> services = Map.of();
    private Map<Service, Seats> seats = Map.of();
    private volatile Map<GroupId, Group> groups = Map.of();
    private volatile List<Group> inUse = List.of();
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

    /** Redis if the application has it, and the peers. */
    public List<Sharing> sharings() {
        return stores.sharings().get();
    }

    /** What carries the drains and the reports: Redis while a route keeps its pins there, and else the peers. */
    public @Nullable Sharing sharing() {
        Sharing redis = stores.sharing(Sticky.REDIS);
        return redis != null && redis.inUse() ? redis : stores.sharing(Sticky.PEERS);
    }

    /** Whether the group's pins are shared by Redis or the peers, and not all of that answers. */
    public boolean isCutOff(Group group) {
        Sharing sharing = stores.sharing(group.sticky());
        return sharing != null && !sharing.available();
    }

    /** By service id. */
    public Map<String, Service> services() {
        return services;
    }

    public Collection<Group> groups() {
        return groups.values();
    }

    /** The groups that an operator need know of: each route's own, and former ones while they have pins. */
    public List<Group> groupsInUse() {
        return inUse;
    }

    private List<Group> findInUse() {
        Set<Group> own = routes.values().stream().map(Route::group).collect(Collectors.toSet());
        return groups.values().stream()
                .filter(group ->
                        own.contains(group) || requireNonNull(group.store()).size() > 0)
                .toList();
    }

    /** Null unless it matters how many sessions the service's instances have. */
    public @Nullable Seats seats(Service service) {
        return routes.values().stream()
                .filter(route -> route.service().equals(service) && route.hasSeats())
                .map(Route::seats)
                .findFirst()
                .orElse(null);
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

    /** Parses and checks one route's arguments, and changes nothing. */
    public RouteConfig parse(String id, String name, String service, Map<String, String> raw, KeySourceCheck route) {
        try {
            RouteConfig written = settings().defaults().with(raw, "").of(id, name, service, route);
            RouteConfig config = written.choosing(stores.auto().get(), written.groups());
            Seats.check(
                    config,
                    config.affinity(settings(), stores, warnings),
                    settings().service(service));
            matchesOf(settings().service(service)).rules().stream()
                    .map(Matches.Rule::source)
                    // A route that lacks a path's variable simply does not match.
                    .filter(source -> source.kind() != KeySource.Kind.PATH)
                    .forEach(source -> route.check("split.match", source));
            return config;
        } catch (IllegalArgumentException e) {
            throw RouteErrors.wrong(name, e.getMessage());
        }
    }

    private static Matches matchesOf(ServiceSettings service) {
        return Matches.parse("split.match", service.split().match());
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
                    return parse(name, name, client.getKey(), client.getValue(), KeySourceCheck.NO_ROUTE);
                })
                .toList();
        List<RouteConfig> written = next.values().stream().flatMap(List::stream).toList();
        Stream.concat(written.stream(), own.stream()).forEach(new RouteConflicts()::add);
        List<RouteConfig> installed =
                routes.values().stream().map(Route::config).toList();
        List<RouteConfig> all = Stream.concat(ImplicitGroups.resolve(written, own, installed).stream(), own.stream())
                .toList();
        all.forEach(new RouteConflicts()::add);
        // The clients are installed before a gateway has loaded its routes.
        advice.review(
                all, current.enabled() && !next.isEmpty() ? current.services().keySet() : Set.of());

        Map<String, Route> before = routes;
        RingSettings settingsBefore = installedWith;
        replaceAll(all, own, current);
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
        if (!routes.equals(before) || !current.equals(settingsBefore)) {
            changed();
        }
    }

    /** A service or group that is still named keeps its state; the others are freed. After an error nothing has changed. */
    private void replaceAll(List<RouteConfig> configs, List<RouteConfig> ofClients, RingSettings current) {
        Map<String, Service> nextServices = new TreeMap<>();
        Map<GroupId, Group> nextGroups = new LinkedHashMap<>();
        Map<String, Route> nextRoutes = new LinkedHashMap<>();
        Map<Service, Seats> nextSeats = new HashMap<>(seats);
        try {
            configs.forEach(config ->
                    nextRoutes.put(config.name(), route(config, current, nextServices, nextGroups, nextSeats)));
        } catch (RuntimeException e) {
            nextGroups.values().stream()
                    .filter(group -> !groups.containsValue(group))
                    .forEach(Group::close);
            throw e;
        }
        nextServices.forEach((id, service) -> service.configure(current.service(id)));
        Set<Group> ofGateway = nextRoutes.values().stream()
                .filter(route -> !ofClients.contains(route.config())
                        || route.service().settings().needsCounts())
                .flatMap(route -> route.groups().stream())
                .collect(Collectors.toSet());
        // A former group takes the limits of a route that honours it, unless it is another route's own.
        Map<Group, RouteConfig> limits = new HashMap<>();
        nextRoutes.values().forEach(route -> route.groups().forEach(group -> limits.put(group, route.config())));
        nextRoutes.values().forEach(route -> limits.put(route.group(), route.config()));
        limits.forEach((group, config) -> group.limit(config.ttl(), config.maxPins(), ofGateway.contains(group)));
        Map<GroupId, Group> unused = new HashMap<>(groups);
        unused.keySet().removeAll(nextGroups.keySet());
        nextSeats.keySet().retainAll(nextServices.values());
        nextSeats.values().forEach(each -> each.countIn(List.copyOf(nextGroups.values())));
        seats = nextSeats;
        installedWith = current;
        services = Collections.unmodifiableMap(nextServices);
        groups = Collections.unmodifiableMap(nextGroups);
        routes = Collections.unmodifiableMap(nextRoutes);
        inUse = findInUse();
        unused.values().forEach(Group::close);
        closing.addAll(unused.values());
    }

    /** Adds the route's service and group to those given, unless they are there. */
    private Route route(
            RouteConfig config,
            RingSettings current,
            Map<String, Service> nextServices,
            Map<GroupId, Group> nextGroups,
            Map<Service, Seats> nextSeats) {
        Affinity affinity = config.affinity(current, stores, warnings);
        Service service = nextServices.computeIfAbsent(
                config.service(),
                id -> services.containsKey(id)
                        ? services.get(id)
                        : new Service(id, current.service(id), clock(), this::changed));
        List<Group> own = new ArrayList<>();
        for (String name : config.groupNames()) {
            GroupId id = new GroupId(config.service(), name, config.sticky());
            Group present = groups.get(id);
            // A former group needs a table only where one can have pins already.
            if (own.isEmpty()
                    || (affinity.holder().stored()
                            && (present != null || affinity.holder().shared()))) {
                own.add(nextGroups.computeIfAbsent(
                        id,
                        absent -> present != null
                                ? present
                                : new Group(
                                        service, name, id.sticky(), affinity, config.ttl(), config.maxPins(), budget)));
            }
        }
        Route previous = routes.get(config.name());
        Matches matches = matchesOf(current.service(config.service()));
        boolean sealsAlike = installedWith != null
                && installedWith.cookie().equals(current.cookie())
                && Objects.equals(installedWith.seal(), current.seal());
        return previous != null
                        && previous.config().equals(config)
                        && previous.groups().equals(own)
                        && previous.matches().equals(matches)
                        && sealsAlike
                ? previous
                : new Route(
                        config,
                        affinity,
                        List.copyOf(own),
                        bodies,
                        nextSeats.computeIfAbsent(service, Seats::new),
                        matches,
                        warnings,
                        previous);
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
        inUse.forEach(group -> group.warnOfTrouble(warnings));
        reviewInUse();
        routes.values().forEach(route -> route.traffic().renew());
        routes.values().forEach(Route::warnOfUncountedLimit);
    }

    private synchronized void reviewInUse() {
        List<Group> before = inUse;
        inUse = findInUse();
        if (!inUse.equals(before)) {
            changed();
        }
    }

    @Override
    public void close() {
        groups.values().forEach(Group::close);
    }
}
