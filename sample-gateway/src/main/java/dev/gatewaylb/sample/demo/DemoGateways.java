package dev.gatewaylb.sample.demo;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Profile;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.annotation.Order;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.stereotype.Component;

/** Runs a second gateway beside this one, with the same routes and backends. Changes block: keep them off event loops. */
@Component
@Profile("demo")
final class DemoGateways {

    /** It scans for nothing, so it has none of the demo's controls. */
    @EnableAutoConfiguration
    static final class Second {}

    private final ConfigurableApplicationContext first;
    private final DemoFleet fleet;
    private volatile @Nullable ConfigurableApplicationContext second;

    DemoGateways(ConfigurableApplicationContext first, DemoFleet fleet) {
        this.first = first;
        this.fleet = fleet;
    }

    /** The ports of the gateways that are ready, as a load balancer in front of them would know them. */
    List<Integer> ports() {
        return running()
                .map(gateway -> gateway.getEnvironment().getRequiredProperty("local.server.port", Integer.class))
                .toList();
    }

    private Stream<ConfigurableApplicationContext> running() {
        return Stream.concat(Stream.of(first), Stream.ofNullable(second));
    }

    @EventListener(ApplicationReadyEvent.class)
    @Order(0)
    synchronized void restartSecond() {
        stopSecond();
        // By default, closing it would stop the first gateway's event loops too.
        ReactorResourceFactory loops = new ReactorResourceFactory();
        loops.setUseGlobalResources(false);
        ApplicationContextInitializer<GenericApplicationContext> shared = context -> {
            context.getEnvironment().getPropertySources().addFirst(DemoSetup.propertiesOf(first.getEnvironment()));
            context.getBeanFactory().registerSingleton("demoFleet", fleet);
            context.registerBean(ReactorResourceFactory.class, () -> loops);
        };
        second = new SpringApplicationBuilder(Second.class)
                .initializers(shared)
                .registerShutdownHook(false)
                .run(
                        "--spring.profiles.active=demo",
                        "--server.port=0",
                        "--gateway.ring.peers.port=${demo.second-port}");
    }

    @EventListener(ContextClosedEvent.class)
    synchronized void stopSecond() {
        ConfigurableApplicationContext stopping = second;
        second = null;
        if (stopping != null) {
            stopping.close();
        }
    }

    @EventListener
    void passOn(HeartbeatEvent event) {
        Stream.ofNullable(second).forEach(gateway -> gateway.publishEvent(event));
    }

    synchronized void refresh() {
        running().forEach(gateway -> gateway.getBean(ContextRefresher.class).refresh());
    }
}
