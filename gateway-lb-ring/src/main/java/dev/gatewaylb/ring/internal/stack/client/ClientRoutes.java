package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.context.ApplicationListener;

/** Keeps a route installed for each service that has a {@code key}, also where no gateway does. */
public final class ClientRoutes implements SmartInitializingSingleton, ApplicationListener<RefreshScopeRefreshedEvent> {

    private static final String WHAT = "The keys under gateway.ring.services";

    private final RouteRegistry registry;
    private final Discovery discovery;
    private volatile boolean installed;

    public ClientRoutes(RouteRegistry registry, Discovery discovery) {
        this.registry = registry;
        this.discovery = discovery;
    }

    /** A balancer that places the application's own calls to the service, and leaves all others to {@code other}. */
    public ReactorServiceInstanceLoadBalancer balancer(
            String service, @Nullable ServiceInstanceListSupplier instances, ReactorServiceInstanceLoadBalancer other) {
        VersionBalancer keyless = new VersionBalancer(
                () -> registry.settings().enabled()
                        ? registry.settings().service(service).split()
                        : null,
                instances,
                other);
        return new ClientBalancer(() -> routes().get(service), discovery, keyless, other);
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
            registry.warnings().refreshed(WHAT);
        } catch (IllegalArgumentException e) {
            registry.warnings().refreshRefused(WHAT, e);
        }
    }
}
