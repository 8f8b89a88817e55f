package dev.gatewaylb.sample.demo;

import java.util.Map;
import org.springframework.context.annotation.Profile;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.stereotype.Component;

/** Tests a version, runs it as a canary and recalls it as an operator would: by properties and a refresh. The calls block. */
@Component
@Profile("demo")
final class DemoCanary {

    private static final String RECALL = "gateway.ring.services." + DemoFleet.SERVICE + ".split.recall";

    private static final String SHARE =
            "gateway.ring.services." + DemoFleet.SERVICE + ".split.shares." + DemoFleet.CANARY;

    private final Map<String, Object> properties;
    private final DemoFleet fleet;
    private final DemoGateways gateways;

    DemoCanary(DemoFleet fleet, DemoGateways gateways, ConfigurableEnvironment environment) {
        this.fleet = fleet;
        this.gateways = gateways;
        this.properties = DemoSetup.propertiesOf(environment).getSource();
    }

    /** Its tester is in application-demo.yml. */
    synchronized void test() {
        start(0);
    }

    synchronized void run() {
        start(25);
    }

    private void start(int share) {
        properties.put(SHARE, share);
        properties.remove(RECALL);
        gateways.refresh();
        if (fleet.list().stream()
                .noneMatch(backend ->
                        backend.version().equals(DemoFleet.CANARY) && backend.state() == DemoFleet.State.RUNNING)) {
            fleet.add(DemoFleet.CANARY);
        }
    }

    synchronized void recall() {
        properties.put(RECALL, DemoFleet.CANARY);
        gateways.refresh();
    }
}
