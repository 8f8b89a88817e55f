package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A gateway on one of the files in {@code config}, whose instances are changed as an operator would: by a refresh. */
final class Deployment implements AutoCloseable {

    private final String file;
    private final String service;
    private final TestGateway gateway;

    Deployment(String name, String service, Server first) {
        try {
            this.file = Files.readString(Path.of("../../config", name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        this.service = service;
        this.gateway = TestGateway.of(yaml(Map.of(first.address(), false)))
                .withoutTestRegistry()
                // So that round robin, too, sees each change at once.
                .properties("spring.cloud.loadbalancer.cache.enabled=false")
                .start();
    }

    TestGateway gateway() {
        return gateway;
    }

    void serve(Server... active) {
        drain(List.of(), active);
    }

    /** Returns once the ring has these instances. */
    void drain(List<Server> draining, Server... active) {
        Map<String, Boolean> wanted = new HashMap<>();
        draining.forEach(server -> wanted.put(server.address(), true));
        List.of(active).forEach(server -> wanted.put(server.address(), false));
        gateway.refresh(yaml(wanted));
        await().atMost(Duration.ofSeconds(60))
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(drainingByInstance()).isEqualTo(wanted));
    }

    /** The same routes, by Spring's round robin. */
    void serveWithoutRing(Server one, Server other) {
        gateway.refresh(yaml(Map.of(one.address(), false, other.address(), false)) + "gateway.ring.enabled: false\n");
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
        return gateway.bean(RouteRegistry.class).services().get(service).members().listed().stream()
                .collect(
                        Collectors.toMap(Member::id, member -> member.instance().draining()));
    }

    /** The file as it is, and a second document that replaces its list of instances. */
    private String yaml(Map<String, Boolean> drainingByInstance) {
        assertThat(file).contains("discovery.client.simple.instances." + service + ":");
        return file + "---\nspring.cloud.discovery.client.simple.instances." + service + ":\n"
                + drainingByInstance.entrySet().stream()
                        .map(each -> "  - { uri: 'http://%s', metadata: { ring-draining: %s } }\n"
                                .formatted(each.getKey(), each.getValue()))
                        .collect(Collectors.joining());
    }

    @Override
    public void close() {
        gateway.close();
    }
}
