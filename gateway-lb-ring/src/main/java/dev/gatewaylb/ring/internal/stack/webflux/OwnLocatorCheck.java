package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;

/**
 * Stops start-up if the application's own {@code cachedCompositeRouteLocator} serves a route with {@code Ring}. That bean
 * displaces {@link RingRouteLocator}, so the route would fail every request.
 */
public final class OwnLocatorCheck implements ApplicationListener<ContextRefreshedEvent> {

    private final RouteLocator own;
    private final RouteRegistry registry;
    private final ApplicationContext context;

    public OwnLocatorCheck(RouteLocator own, RouteRegistry registry, ApplicationContext context) {
        this.own = own;
        this.registry = registry;
        this.context = context;
    }

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        // The load balancers' contexts pass their events up to this one.
        if (!event.getApplicationContext().equals(context)
                || !registry.settings().enabled()) {
            return;
        }
        Route route = own.getRoutes()
                .filter(each -> each.getFilters().stream().anyMatch(filter -> RingPlaceholder.in(filter) != null))
                // The gateway reports a locator's errors itself.
                .onErrorComplete()
                .blockFirst();
        if (route != null) {
            throw new IllegalStateException("Ring on route '" + Printable.of(route.getId())
                    + "' cannot work, because the application has its own bean named cachedCompositeRouteLocator."
                    + " Remove that bean. A RouteLocator under any other name, and not @Primary, can supply routes"
                    + " with Ring.");
        }
    }
}
