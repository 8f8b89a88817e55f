package dev.gatewaylb.ring.client;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.routing.BoundRoute;
import dev.gatewaylb.ring.routing.RingSettings;
import dev.gatewaylb.ring.routing.RoutePlan;
import dev.gatewaylb.ring.routing.RouteTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.context.ApplicationListener;

/** Installs a route named {@code client:<service id>} for each service that has a {@code key}. */
@Internal
public final class ClientRoutes implements SmartInitializingSingleton, ApplicationListener<RefreshScopeRefreshedEvent> {

    private static final Log LOG = LogFactory.getLog(ClientRoutes.class);

    private final RouteTable table;

    /** Route names by service id, in any case. Null until they are installed. */
    private volatile @Nullable Map<String, String> names;

    public ClientRoutes(RouteTable table) {
        this.table = table;
    }

    /** A balancer that places the application's own calls to the service, and leaves all others to {@code other}. */
    public ReactorServiceInstanceLoadBalancer balancer(String service, ReactorServiceInstanceLoadBalancer other) {
        return new ClientBalancer(() -> route(service), other);
    }

    boolean isEmpty() {
        return names().isEmpty();
    }

    private @Nullable BoundRoute route(String service) {
        String name = names().get(service);
        return name == null ? null : table.routes().get(name);
    }

    /** Installs at the first use, as a bean may make a call while the application is still starting. */
    private Map<String, String> names() {
        Map<String, String> installed = names;
        return installed != null ? installed : install();
    }

    @Override
    public void afterSingletonsInstantiated() {
        names();
    }

    @Override
    public void onApplicationEvent(RefreshScopeRefreshedEvent event) {
        try {
            install();
        } catch (IllegalArgumentException e) {
            LOG.error("The keys under gateway.ring.services stay as they were: " + e.getMessage());
        }
    }

    private synchronized Map<String, String> install() {
        RingSettings settings = table.settings();
        Map<String, String> next = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        List<RoutePlan> plans = new ArrayList<>();
        if (settings.enabled()) {
            settings.clients().forEach((service, arguments) -> {
                String name = "client:" + service;
                next.put(service, name);
                plans.add(table.plan(name, name, service, arguments, UnaryOperator.identity()));
            });
        }
        Map<String, String> before = names;
        if (!plans.isEmpty() || (before != null && !before.isEmpty())) {
            table.install("clients", plans);
        }
        names = next;
        return next;
    }
}
