package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Sharing;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.Ordered;

/** Holds back readiness until the gateway has its tables, and leaves the other gateways once it serves no more. */
final class SharingLifecycle implements SmartLifecycle, ApplicationRunner, Ordered {

    private final RouteRegistry registry;
    private final ConfigurableApplicationContext context;
    private volatile boolean running;

    SharingLifecycle(RouteRegistry registry, ConfigurableApplicationContext context) {
        this.registry = registry;
        this.context = context;
    }

    /** Within the life of Redis's connection factory, and around that of the web server. */
    @Override
    public int getPhase() {
        return 1;
    }

    /** Before the application's own runners, which may make calls. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void run(ApplicationArguments arguments) {
        registry.sharings().forEach(Sharing::awaitTables);
        registry.groupsInUse().forEach(group -> group.warnOfTrouble(registry.warnings()));
    }

    @Override
    public void stop() {
        running = false;
        if (context.isClosed()) {
            registry.sharings().forEach(Sharing::close);
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }
}
