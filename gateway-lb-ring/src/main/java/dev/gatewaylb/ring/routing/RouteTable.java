package dev.gatewaylb.ring.routing;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.Printable;
import dev.gatewaylb.ring.balancer.RingRoute;
import dev.gatewaylb.ring.balancer.Rings;
import dev.gatewaylb.ring.balancer.RouteSpec;
import dev.gatewaylb.ring.balancer.Sticky;
import dev.gatewaylb.ring.discovery.Discovery;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Checks the routes of every HTTP stack, and installs them together. */
@Internal
public final class RouteTable {

    private static final Log LOG = LogFactory.getLog(RouteTable.class);

    private final Rings rings;
    private final Discovery discovery;
    private final Supplier<RingSettings> settings;
    private final BooleanSupplier hasRedis;
    private Map<String, List<RoutePlan>> byOwner = Map.of();
    private Set<String> warned = Set.of();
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

    /** The error for a route whose {@code Ring} is wrong. */
    public static IllegalArgumentException wrong(String route, @Nullable String why) {
        return new IllegalArgumentException("Ring on route '" + Printable.of(route) + "' is wrong: " + why);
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
            throw wrong(name, e.getMessage());
        }
    }

    private void checkStore(Sticky sticky) {
        if (sticky == Sticky.COOKIE && settings().cookie().seal() == null) {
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
        checkTogether(all);
        warnOfSplitSessions(all);
        RingSettings current = settings();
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
                            current.cookie(),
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

    private static void checkTogether(List<RoutePlan> plans) {
        Set<String> names = new HashSet<>();
        Map<List<String>, RouteSpec> groups = new HashMap<>();
        for (RoutePlan plan : plans) {
            RouteSpec spec = plan.spec();
            if (!names.add(spec.name())) {
                throw wrong(spec.name(), "another route with Ring has the same id; give each its own");
            }
            RouteSpec first = groups.putIfAbsent(List.of(spec.service(), spec.group()), spec);
            if (first != null && !pins(first).equals(pins(spec))) {
                throw wrong(
                        spec.name(),
                        "it has " + pins(spec) + ", but route '" + Printable.of(first.name()) + "' of the same group '"
                                + spec.group() + "' has " + pins(first) + "; make them equal, or use two groups");
            }
        }
    }

    private static String pins(RouteSpec spec) {
        return "sticky " + spec.sticky().name().toLowerCase(Locale.ROOT) + ", ttl " + spec.ttl() + " and max-pins "
                + spec.maxPins();
    }

    private void warnOfSplitSessions(List<RoutePlan> plans) {
        Set<String> warnings = new HashSet<>();
        Map<List<String>, RouteSpec> byKey = new HashMap<>();
        for (RoutePlan plan : plans) {
            RouteSpec spec = plan.spec();
            KeySource learn = plan.arguments().learn();
            List<String> keys = Stream.concat(
                            Stream.ofNullable(learn).map(List::of), plan.arguments().key().alternatives().stream())
                    .map(sources -> new KeyExpression(List.of(sources)).toString())
                    .toList();
            for (String key : keys.isEmpty() ? List.of("its cookie") : keys) {
                RouteSpec first = byKey.putIfAbsent(List.of(spec.service(), key.toLowerCase(Locale.ROOT)), spec);
                boolean pinned = first != null && (first.sticky() != Sticky.NONE || spec.sticky() != Sticky.NONE);
                if (first != null && pinned && !first.group().equals(spec.group())) {
                    warnings.add("Routes '" + Printable.of(first.name()) + "' and '" + Printable.of(spec.name())
                            + "' share the service "
                            + spec.service() + " and the key " + key
                            + ", but not their pins, so one session can end up on two"
                            + " instances. Give both the same group.");
                    break;
                }
            }
        }
        warnings.stream().filter(warning -> !warned.contains(warning)).forEach(LOG::warn);
        warned = warnings;
    }
}
