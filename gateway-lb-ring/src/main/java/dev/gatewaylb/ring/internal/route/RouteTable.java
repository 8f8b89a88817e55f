package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.RingRoute;
import dev.gatewaylb.ring.internal.cluster.Rings;
import dev.gatewaylb.ring.internal.cluster.RouteSpec;
import dev.gatewaylb.ring.internal.cluster.Sticky;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Checks the routes of every HTTP stack, and installs them together. */
public final class RouteTable {

    private final Rings rings;
    private final Discovery discovery;
    private final Supplier<RingSettings> settings;
    private final BooleanSupplier hasRedis;
    private final RouteWarnings warnings = new RouteWarnings();
    private Map<String, List<RoutePlan>> byOwner = Map.of();
    private volatile Map<String, BoundRoute> routes = Map.of();
    private volatile Map<String, BoundRoute> clients = Map.of();

    public RouteTable(Rings rings, Discovery discovery, Supplier<RingSettings> settings, BooleanSupplier hasRedis) {
        this.rings = rings;
        this.discovery = discovery;
        this.settings = settings;
        this.hasRedis = hasRedis;
    }

    public RingSettings settings() {
        return settings.get();
    }

    /** The installed routes, by {@link RouteSpec#name()}. */
    public Map<String, BoundRoute> routes() {
        return routes;
    }

    /** Those of them that place the application's own calls, by service id in any case. */
    public Map<String, BoundRoute> clients() {
        return clients;
    }

    /**
     * Checks one route, and changes nothing.
     *
     * @param stack returns a key source as the stack will read it, or throws {@link IllegalArgumentException}
     */
    public RoutePlan plan(
            String id, String name, String service, Map<String, String> raw, UnaryOperator<KeySource> stack) {
        try {
            RingArguments given = settings().defaults().with(raw, "");
            RingArguments arguments = given.withKey(given.key().map(stack));
            arguments.checkTogether();
            checkStore(arguments.sticky());
            String group = arguments.group();
            RouteSpec spec = new RouteSpec(
                    id,
                    name,
                    service,
                    group == null ? name : group,
                    arguments.sticky(),
                    arguments.ttl(),
                    arguments.maxPins(),
                    arguments.loadFactor(),
                    arguments.failover());
            return new RoutePlan(spec, arguments);
        } catch (IllegalArgumentException e) {
            throw RouteErrors.wrong(name, e.getMessage());
        }
    }

    private void checkStore(Sticky sticky) {
        if (sticky == Sticky.COOKIE && settings().seal() == null) {
            throw new IllegalArgumentException(
                    "sticky: cookie needs a secret in gateway.ring.cookie.secrets, the same on every gateway; "
                            + CookieSettings.HOW_TO_MAKE_A_SECRET);
        }
        if (sticky == Sticky.REDIS && !hasRedis.getAsBoolean()) {
            throw new IllegalArgumentException("sticky: redis needs Redis with Lettuce; add the dependency"
                    + " org.springframework.boot:spring-boot-starter-data-redis-reactive");
        }
    }

    /**
     * Replaces one stack's routes. If they contradict each other, it throws and the old ones stay.
     *
     * @return all installed routes, by name
     */
    public synchronized Map<String, BoundRoute> install(String owner, List<RoutePlan> plans) {
        Map<String, List<RoutePlan>> next = new TreeMap<>(byOwner);
        next.put(owner, List.copyOf(plans));
        return install(next);
    }

    /** Follows a change to the clients' settings alone. */
    public synchronized void installClients() {
        if (!clients.isEmpty() || !settings().clients().isEmpty()) {
            install(byOwner);
        }
    }

    /** Made anew at each install, so that one refresh can change a group that a client shares with a route. */
    private List<RoutePlan> planClients() {
        Map<String, Map<String, String>> keyed =
                settings().enabled() ? settings().clients() : Map.of();
        return keyed.entrySet().stream()
                .map(client -> {
                    String name = "client:" + client.getKey();
                    return plan(name, name, client.getKey(), client.getValue(), UnaryOperator.identity());
                })
                .toList();
    }

    private Map<String, BoundRoute> install(Map<String, List<RoutePlan>> next) {
        List<RoutePlan> own = planClients();
        List<RoutePlan> all = Stream.concat(next.values().stream().flatMap(List::stream), own.stream())
                .toList();
        RouteConflicts agreement = new RouteConflicts();
        all.forEach(plan -> agreement.add(plan.spec()));
        RingSettings current = settings();
        // The clients are installed before a gateway has loaded its routes.
        boolean complete = current.enabled() && !next.isEmpty();
        warnings.review(all, complete ? current.services().keySet() : Set.of());
        rings.install(all.stream().map(RoutePlan::spec).toList(), current::service);
        discovery.follow();
        Map<String, BoundRoute> bound = new LinkedHashMap<>();
        for (RoutePlan plan : all) {
            RingRoute route = requireNonNull(rings.routes().get(plan.spec().name()));
            bound.put(
                    plan.spec().name(),
                    new BoundRoute(
                            route,
                            plan.arguments(),
                            current,
                            discovery.watch(route.group().service()),
                            rings.clock()));
        }
        Map<String, BoundRoute> byService = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        own.forEach(plan ->
                byService.put(plan.spec().service(), bound.get(plan.spec().name())));
        byOwner = next;
        clients = Collections.unmodifiableMap(byService);
        routes = Collections.unmodifiableMap(bound);
        return routes;
    }
}
