package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.route.FilterSyntax;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.OldPrefix;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteConflicts;
import dev.gatewaylb.ring.internal.route.RouteErrors;
import dev.gatewaylb.ring.internal.route.RouteMatch;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.route.RouteTableCheck;
import dev.gatewaylb.ring.internal.store.PinTable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.discovery.DiscoveryLocatorProperties;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Checks and installs the {@code Ring} of each route that the gateway loads. It sits just below the gateway's route
 * cache, so an error here stops start-up, and at a refresh keeps the old routes. Other routes pass untouched.
 */
public final class RingRouteLocator implements RouteLocator {

    private static final Log LOG = LogFactory.getLog(RingRouteLocator.class);

    private static final Pattern PLAIN_SCHEMES = Pattern.compile("(?i)https?|wss?|forward|no|fn|stream");

    private static final String WHAT = "The routes";
    private static final String WHAT_IN_SCOPE = "The routes of a scoped refresh";

    private record Planned(Route route, RouteConfig config, GatewayFilter declared) {}

    private final RouteLocator routes;
    private final RouteRegistry registry;
    private final GatewayProperties gateway;
    private final BeanFactory context;
    private final Environment environment;
    private final KeyBeans beans;
    private final TrustedProxies proxies;
    private final ConnectProbe probe;
    private final ObjectProvider<DiscoveryLocatorProperties> locator;
    private List<Planned> installed = List.of();
    private List<Route> served = List.of();
    private boolean started;

    public RingRouteLocator(RouteLocator routes, RouteRegistry registry, GatewayProperties gateway, BeanFactory beans) {
        this.routes = routes;
        this.registry = registry;
        this.gateway = gateway;
        this.environment = beans.getBean(Environment.class);
        this.context = beans;
        OldPrefix.warnOf("spring.cloud.gateway.", FilterSyntax.WEBFLUX, environment);
        this.beans = new KeyBeans(beans);
        this.proxies = new TrustedProxies(environment.getProperty(GatewayProperties.PREFIX + ".trusted-proxies"));
        this.probe = new ConnectProbe(beans);
        this.locator = beans.getBeanProvider(DiscoveryLocatorProperties.class);
    }

    @Override
    public Flux<Route> getRoutes() {
        return Mono.fromRunnable(() -> FilterSyntax.check(environment, FilterSyntax.WEBFLUX))
                .thenMany(routes.getRoutes())
                .collectList()
                .flatMapIterable(loaded -> install(loaded, route -> true))
                .doOnComplete(() -> List.of(WHAT, WHAT_IN_SCOPE).forEach(registry.warnings()::refreshed))
                .doOnError(this::refused);
    }

    /** At start-up the error stops the application instead. */
    private synchronized void refused(Throwable error) {
        if (started) {
            registry.warnings().refreshRefused(WHAT, error);
        }
    }

    @Override
    public Flux<Route> getRoutesByMetadata(Map<String, Object> metadata) {
        return routes.getRoutesByMetadata(metadata)
                .collectList()
                .flatMapIterable(loaded ->
                        installScope(loaded, route -> RouteLocator.matchMetadata(route.getMetadata(), metadata)));
    }

    /** The gateway takes an error in a scoped refresh for an empty scope, and would drop its routes without a word. */
    private synchronized List<Route> installScope(List<Route> loaded, Predicate<Route> scope) {
        try {
            List<Route> fresh = install(loaded, scope);
            registry.warnings().refreshed(WHAT_IN_SCOPE);
            return fresh;
        } catch (IllegalArgumentException e) {
            registry.warnings().refreshRefused(WHAT_IN_SCOPE, e);
            return served.stream().filter(scope).toList();
        }
    }

    private synchronized List<Route> install(List<Route> loaded, Predicate<Route> replaced) {
        Set<String> ids = loaded.stream().map(Route::getId).collect(Collectors.toSet());
        Map<String, Planned> next = new LinkedHashMap<>();
        Map<String, String> earlierNames = new HashMap<>();
        for (Planned old : installed) {
            RouteConfig config = old.config();
            earlierNames.put(config.id(), config.name());
            if (!ids.contains(config.id()) && (!replaced.test(old.route()) || awaitsRegistry(config))) {
                next.put(config.name(), old);
            }
        }
        RouteConflicts conflicts = new RouteConflicts();
        next.values().forEach(kept -> conflicts.add(kept.config()));
        List<Supplier<Route>> results = new ArrayList<>();
        for (Route route : loaded) {
            try {
                Planned planned = plan(route, name(route, earlierNames, next.keySet()));
                if (planned == null) {
                    results.add(() -> withoutRing(route));
                } else {
                    conflicts.add(planned.config());
                    next.put(planned.config().name(), planned);
                    results.add(() -> withRing(planned));
                }
            } catch (IllegalArgumentException e) {
                if (gateway.isFailOnRouteDefinitionError()) {
                    throw e;
                }
                LOG.warn(e.getMessage() + ". The route is left out.");
            }
        }
        registry.install("gateway", next.values().stream().map(Planned::config).toList());
        installed = List.copyOf(next.values());
        started = true;
        List<Route> fresh = results.stream().map(Supplier::get).toList();
        served = Stream.concat(fresh.stream(), served.stream().filter(replaced.negate()))
                .toList();
        reviewTable();
        return fresh;
    }

    private void reviewTable() {
        // A route's copy keeps its predicate, which tells apart two routes with one id.
        Map<List<Object>, RouteConfig> rings = new HashMap<>();
        installed.forEach(each -> rings.put(
                List.of(each.route().getId(), each.route().getPredicate()),
                requireNonNull(registry.routes().get(each.config().name())).config()));
        DiscoveryLocatorProperties discovery = locator.getIfUnique();
        List<RouteMatch> table = rings.isEmpty()
                ? List.of()
                : served.stream()
                        .sorted(Comparator.comparingInt(Route::getOrder))
                        .map(route -> ReactiveMatches.of(
                                route,
                                rings.get(List.of(route.getId(), route.getPredicate())),
                                RouteFacts.comesFromRegistry(route.getId(), discovery)))
                        .toList();
        RouteTableCheck.review("gateway", table, true, registry.warnings());
    }

    /** Pins must outlast a registry outage, also where that takes the route away. */
    private boolean awaitsRegistry(RouteConfig config) {
        var route = registry.routes().get(config.name());
        PinTable pins = route == null ? null : route.group().store();
        return RouteFacts.comesFromRegistry(config.id(), locator.getIfUnique()) && pins != null && pins.size() > 0;
    }

    /** The gateway allows two routes one id. The second is numbered, so that each has its own settings and counts. */
    private static String name(Route route, Map<String, String> earlierNames, Set<String> taken) {
        String name = route.getId();
        if (RouteFacts.hasMadeUpId(route)) {
            String earlier = earlierNames.get(name);
            String derived = RouteFacts.nameFromPredicates(route);
            name = earlier != null && earlier.startsWith(derived) ? earlier : derived;
        }
        String free = name;
        for (int n = 2; taken.contains(free); n++) {
            free = name + '-' + n;
        }
        return free;
    }

    /** Null for a route that is not to use the ring. */
    private @Nullable Planned plan(Route route, String name) {
        List<GatewayFilter> rings = route.getFilters().stream()
                .filter(filter -> RingPlaceholder.in(filter) != null)
                .sorted(Comparator.comparingLong(filter -> requireNonNull(RingPlaceholder.in(filter)).number))
                .toList();
        if (rings.isEmpty() || !registry.settings().enabled()) {
            return null;
        }
        GatewayFilter last = rings.get(rings.size() - 1);
        RingPlaceholder ring = requireNonNull(RingPlaceholder.in(last));
        long defaults = ring.inJava
                ? 0
                : gateway.getDefaultFilters().stream()
                        .filter(filter -> "Ring".equals(filter.getName()))
                        .count();
        if (defaults > 1 || rings.size() > defaults + 1) {
            throw RouteErrors.givenTwice(name);
        }
        String service = RouteFacts.service(route);
        if (service == null && rings.size() == defaults) {
            // A default is for the routes that it can apply to.
            noteForeignScheme(route, name);
            return null;
        } else if (service == null) {
            throw RouteErrors.noService(name, route.getUri(), "");
        }
        KeySourceCheck check = new KeySourceCheck(RouteFacts.paths(route), beans::check);
        return new Planned(route, registry.parse(route.getId(), name, service, ring.arguments, check), last);
    }

    /**
     * Warns that a default {@code Ring} does not apply to a route with another scheme. The application's own filter
     * balances that route, so its author may expect it to be sticky.
     */
    private void noteForeignScheme(Route route, String name) {
        String scheme = route.getUri().getScheme();
        if (!PLAIN_SCHEMES.matcher(scheme).matches()
                && served.stream().noneMatch(old -> old.getUri().equals(route.getUri()))) {
            LOG.warn(
                    "Ring in default-filters does not apply to route '" + Printable.of(name)
                            + "': its uri has the scheme " + Printable.of(scheme)
                            + ", and Ring works only on lb://. Use lb://, with the application's own choice of instances in a ServiceInstanceListSupplier.");
        }
    }

    private Route withRing(Planned planned) {
        var live = requireNonNull(registry.routes().get(planned.config().name()));
        RingFilters ring = new RingFilters(
                live, beans, proxies, probe.on(planned.route()), new LoadBalancerShortcut(live.service(), context));
        List<GatewayFilter> filters = new ArrayList<>(List.of(ring.outermost()));
        for (GatewayFilter filter : planned.route().getFilters()) {
            if (filter.equals(planned.declared())) {
                filters.add(ring.keyReader(filter instanceof Ordered ordered ? ordered.getOrder() : 0));
            } else if (RingPlaceholder.in(filter) == null) {
                filters.add(filter);
            }
        }
        filters.add(ring.failover());
        return copy(planned.route(), filters);
    }

    private static Route withoutRing(Route route) {
        List<GatewayFilter> others = route.getFilters().stream()
                .filter(filter -> RingPlaceholder.in(filter) == null)
                .toList();
        return others.size() == route.getFilters().size() ? route : copy(route, others);
    }

    private static Route copy(Route route, List<GatewayFilter> filters) {
        return Route.async()
                .id(route.getId())
                .uri(route.getUri())
                .order(route.getOrder())
                .metadata(route.getMetadata())
                .asyncPredicate(route.getPredicate())
                .filters(filters)
                .build();
    }
}
