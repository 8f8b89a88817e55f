package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.route.BoundRoute;
import dev.gatewaylb.ring.internal.route.RouteTable;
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

    private final RouteTable table;
    private volatile boolean installed;

    public ClientRoutes(RouteTable table) {
        this.table = table;
    }

    /** A balancer that places the application's own calls to the service, and leaves all others to {@code other}. */
    public ReactorServiceInstanceLoadBalancer balancer(String service, ReactorServiceInstanceLoadBalancer other) {
        return new ClientBalancer(() -> routes().get(service), other);
    }

    boolean isEmpty() {
        return routes().isEmpty();
    }

    /** Installs at the first use, as a bean may make a call while the application is still starting. */
    private Map<String, BoundRoute> routes() {
        if (!installed) {
            table.installClients();
            installed = true;
        }
        return table.clients();
    }

    @Override
    public void afterSingletonsInstantiated() {
        routes();
    }

    @Override
    public void onApplicationEvent(RefreshScopeRefreshedEvent event) {
        try {
            table.installClients();
        } catch (IllegalArgumentException e) {
            LOG.error("The keys under gateway.ring.services stay as they were: " + e.getMessage());
        }
    }
}
