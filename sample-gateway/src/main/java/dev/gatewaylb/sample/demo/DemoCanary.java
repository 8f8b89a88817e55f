package dev.gatewaylb.sample.demo;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.context.annotation.Profile;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.stereotype.Component;

/** Runs a canary and recalls it as an operator would: by a property and a refresh. Both calls block. */
@Component
@Profile("demo")
final class DemoCanary {

    private static final String RECALL = "gateway.ring.services." + DemoFleet.SERVICE + ".split.recall";

    private final Map<String, Object> properties = new ConcurrentHashMap<>();
    private final DemoFleet fleet;
    private final ContextRefresher refresher;

    DemoCanary(DemoFleet fleet, ContextRefresher refresher, ConfigurableEnvironment environment) {
        this.fleet = fleet;
        this.refresher = refresher;
        environment.getPropertySources().addFirst(new MapPropertySource("demo-canary", properties));
    }

    /** Its share is in application-demo.yml, and counts from when the version has an instance. */
    synchronized void run() {
        if (fleet.list().stream()
                .noneMatch(backend ->
                        backend.version().equals(DemoFleet.CANARY) && backend.state() == DemoFleet.State.RUNNING)) {
            fleet.add(DemoFleet.CANARY);
        }
        if (properties.remove(RECALL) != null) {
            refresher.refresh();
        }
    }

    synchronized void recall() {
        properties.put(RECALL, DemoFleet.CANARY);
        refresher.refresh();
    }
}
