package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.context.ApplicationListener;

/** Keeps a route installed for each service that has a {@code key}, also where no gateway does. */
public final class ClientRoutes implements SmartInitializingSingleton, ApplicationListener<RefreshScopeRefreshedEvent> {

    private static final Log LOG = LogFactory.getLog(ClientRoutes.class);

    private final RouteRegistry registry;
    private final Discovery discovery;
    private volatile boolean installed;

    public ClientRoutes(RouteRegistry registry, Discovery discovery) {
        this.registry = registry;
        this.discovery = discovery;
    }

    /** A balancer that places the application's own calls to the service, and leaves all others to {@code other}. */
    public ReactorServiceInstanceLoadBalancer balancer(String service, ReactorServiceInstanceLoadBalancer other) {
        return new ClientBalancer(() -> routes().get(service), discovery, other);
    }

    boolean isEmpty() {
        return routes().isEmpty();
    }

    /** Installs at the first use, as a bean may make a call while the application is still starting. */
    private Map<String, Route> routes() {
        if (!installed) {
            registry.installClients();
            installed = true;
        }
        return registry.clients();
    }

    @Override
    public void afterSingletonsInstantiated() {
        routes();
    }

    @Override
    public void onApplicationEvent(RefreshScopeRefreshedEvent event) {
        try {
            registry.installClients();
        } catch (IllegalArgumentException e) {
            LOG.error("The keys under gateway.ring.services stay as they were: " + e.getMessage());
        }
    }
}
