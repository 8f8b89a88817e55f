package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.TestGateway;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** A gateway on one of the files in {@code config}, whose instances are changed as an operator would: by a refresh. */
final class Deployment implements AutoCloseable {

    static final Duration PATIENCE = Duration.ofSeconds(60);

    private static final String SECRET = Base64.getEncoder().encodeToString(new byte[32]);

    private final Config config;
    private final TestGateway gateway;

    Deployment(Config config, List<? extends Instance> instances, String... properties) {
        this(config, instances, builder -> builder.properties(properties));
    }

    Deployment(Config config, List<? extends Instance> instances, UnaryOperator<TestGateway.Builder> settings) {
        this.config = config;
        this.gateway = settings.apply(TestGateway.of(yaml(List.of(), instances)))
                .withoutTestRegistry()
                // So that round robin, too, sees each change at once.
                .properties("spring.cloud.loadbalancer.cache.enabled=false")
                .properties("RING_SECRETS=" + SECRET)
                .start();
    }

    TestGateway gateway() {
        return gateway;
    }

    void serve(Instance... active) {
        drain(List.of(), active);
    }

    /** Returns once the ring has these instances. */
    void drain(List<Instance> draining, Instance... active) {
        Map<String, Boolean> wanted = new HashMap<>();
        draining.forEach(instance -> wanted.put(instance.id(), true));
        List.of(active).forEach(instance -> wanted.put(instance.id(), false));
        gateway.refresh(yaml(draining, List.of(active)));
        await().atMost(PATIENCE)
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(drainingByInstance()).isEqualTo(wanted));
    }

    /** The same routes, by Spring's round robin. */
    void serveWithoutRing(Instance one, Instance other) {
        gateway.refresh(yaml(List.of(), List.of(one, other)) + "gateway.ring.enabled: false\n");
        await().until(() -> gateway.bean(RouteRegistry.class).routes().isEmpty());
    }

    long pins() {
        return gateway.bean(RouteRegistry.class)
                .groups()
                .iterator()
                .next()
                .store()
                .size();
    }

    private Map<String, Boolean> drainingByInstance() {
        return gateway.bean(RouteRegistry.class).services().get(config.service()).members().listed().stream()
                .collect(
                        Collectors.toMap(Member::id, member -> member.instance().draining()));
    }

    /** The file as it is, and a second document that replaces its list of instances. */
    private String yaml(List<Instance> draining, List<? extends Instance> active) {
        StringBuilder yaml = new StringBuilder(config.yaml())
                .append("---\nspring.cloud.discovery.client.simple.instances.%s:\n".formatted(config.service()));
        draining.forEach(instance -> yaml.append(entry(instance, true)));
        active.forEach(instance -> yaml.append(entry(instance, false)));
        return yaml.toString();
    }

    private static String entry(Instance instance, boolean draining) {
        String id = instance.id().equals(instance.address()) ? "" : ", ring-id: " + instance.id();
        return "  - { uri: 'http://%s', metadata: { ring-draining: %s%s } }\n"
                .formatted(instance.address(), draining, id);
    }

    @Override
    public void close() {
        gateway.close();
    }
}
