package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.route.FilterSyntax;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.OldPrefix;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteErrors;
import dev.gatewaylb.ring.internal.route.RouteMatch;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.route.RouteTableCheck;
import dev.gatewaylb.ring.webmvc.ServletKeyResolver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcProperties;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcPropertiesBeanDefinitionRegistrar.RouterFunctionHolder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.ServerResponse;

/**
 * Checks and installs the {@code Ring} of each route. An error stops start-up, and at a refresh keeps the old routes.
 */
public final class ServletRoutes
        implements SmartInitializingSingleton, ApplicationListener<RefreshScopeRefreshedEvent> {

    /** Stands for the routes in the properties. It sorts before every bean, so that their ids are never numbered. */
    private static final String YAML = "";

    private final RouteRegistry registry;
    private final ApplicationContext context;
    private final TrustedProxies proxies;

    /** Only names from route definitions get here, and only if a bean has them. */
    private final Map<String, ServletKeyResolver> resolvers = new ConcurrentHashMap<>();

    private Map<String, List<FoundHandler>> byBean = Map.of();
    private @Nullable RouterFunctionHolder yaml;
    private boolean started;

    public ServletRoutes(RouteRegistry registry, ApplicationContext context) {
        this.registry = registry;
        this.context = context;
        OldPrefix.warnOf("spring.cloud.gateway.mvc.", FilterSyntax.WEBMVC, context.getEnvironment());
        this.proxies = new TrustedProxies(
                context.getEnvironment().getProperty(GatewayMvcProperties.PREFIX + ".trusted-proxies"));
    }

    /** Returns the routes to serve: these, or after a bad refresh the ones before. */
    synchronized RouterFunctionHolder takeYaml(RouterFunctionHolder loaded) {
        try {
            if (registry.settings().enabled()) {
                YamlRoutes.check(context.getEnvironment());
            }
            List<FoundHandler> declared = FoundHandler.in(loaded.getRouterFunction());
            take(YAML, declared);
            yaml = new RouterFunctionHolder(watched(loaded.getRouterFunction()));
            registry.warnings().refreshed("The routes");
        } catch (IllegalArgumentException e) {
            if (!started || yaml == null) {
                throw e;
            }
            registry.warnings().refreshRefused("The routes", e);
        }
        return yaml;
    }

    RouterFunction<?> takeJava(String bean, RouterFunction<?> routes) {
        // Outside the lock: looking into a bean that stands for the properties' routes makes those.
        List<FoundHandler> declared = FoundHandler.in(routes);
        if (declared.isEmpty()) {
            return routes;
        }
        synchronized (this) {
            List<FoundHandler> own = new ArrayList<>(declared);
            own.removeAll(byBean.getOrDefault(YAML, List.of()));
            take(bean, own);
            return own.isEmpty() ? routes : watched(routes);
        }
    }

    private void take(String bean, List<FoundHandler> declared) {
        Map<String, List<FoundHandler>> next = new TreeMap<>(byBean);
        next.put(bean, declared);
        if (started) {
            install(next);
        }
        byBean = next;
    }

    @SuppressWarnings("unchecked") // A filter that only passes responses on suits any type of them.
    private RouterFunction<ServerResponse> watched(RouterFunction<?> routes) {
        return ((RouterFunction<ServerResponse>) routes)
                .filter((request, next) -> new ServletExchange(registry, resolvers, proxies).watch(request, next));
    }

    /** Not sooner, because installing starts each service's load-balancer context. */
    @Override
    public void afterSingletonsInstantiated() {
        makeRoutes();
        synchronized (this) {
            install(byBean);
            started = true;
        }
        reviewTable();
    }

    @Override
    public void onApplicationEvent(RefreshScopeRefreshedEvent event) {
        makeRoutes();
        synchronized (this) {
            try {
                install(byBean);
                registry.warnings().refreshed("The rings of the routes");
            } catch (IllegalArgumentException e) {
                registry.warnings().refreshRefused("The rings of the routes", e);
            }
        }
        reviewTable();
    }

    private void reviewTable() {
        Map<String, Route> installed = registry.routes();
        List<RouteMatch> table = installed.isEmpty()
                ? List.of()
                : context.getBeanProvider(RouterFunction.class)
                        .orderedStream()
                        .flatMap(routes -> ServletMatches.in(routes, installed).stream())
                        .toList();
        RouteTableCheck.review("webmvc", table, false, registry.warnings());
    }

    /** Lazy and refreshed beans would otherwise wait for a request. */
    private void makeRoutes() {
        context.getBeanProvider(RouterFunction.class).forEach(FoundHandler::in);
    }

    private void install(Map<String, List<FoundHandler>> declared) {
        Map<String, RouteConfig> configs = new LinkedHashMap<>();
        Map<String, RingHandler> named = new HashMap<>();
        Map<RingHandler, String> names = new HashMap<>();
        for (FoundHandler route :
                declared.values().stream().flatMap(List::stream).toList()) {
            RingHandler handler = route.handler();
            // Handlers under one id are one route if they agree. Otherwise the second is numbered.
            String name = names.getOrDefault(handler, route.id());
            for (int n = 2; !named.computeIfAbsent(name, free -> handler).agreesWith(handler); n++) {
                name = route.id() + '-' + n;
            }
            names.put(handler, name);
            if (registry.settings().enabled()) {
                KeySourceCheck check = new KeySourceCheck(route.paths(), this::findResolver);
                RouteConfig config = registry.parse(route.id(), name, handler.service(), handler.arguments(), check);
                configs.putIfAbsent(name, config);
            }
        }
        registry.install("webmvc", new ArrayList<>(configs.values()));
        names.forEach(RingHandler::installAs);
    }

    private void findResolver(String name) {
        Object bean = context.containsBean(name) ? context.getBean(name) : null;
        if (!(bean instanceof ServletKeyResolver resolver)) {
            throw RouteErrors.noResolver(name, bean, ServletKeyResolver.class);
        }
        resolvers.put(name, resolver);
    }
}
