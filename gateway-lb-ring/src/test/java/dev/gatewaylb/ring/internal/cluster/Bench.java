package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.route.TestSettings;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.YamlPropertiesFactoryBean;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.PropertiesPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.io.ByteArrayResource;

/** One service with one route on an injected clock, driven without HTTP. */
final class Bench {

    record Node(String id, String address, double weight, boolean draining) implements Instance {
        static Node of(String id) {
            return new Node(id, id + ":80", 1, false);
        }

        /** Its version is its name up to a dash. */
        @Override
        public String label(String name) {
            return id.contains("-") ? id.substring(0, id.indexOf('-')) : null;
        }

        Node weighing(double other) {
            return new Node(id, address, other, draining);
        }

        Node drain(boolean on) {
            return new Node(id, address, weight, on);
        }
    }

    final TestClock clock = new TestClock();
    final RouteRegistry rings;
    final Route route;
    final Service service;

    /** What each instance makes of a probe. One that is not here answers, and null leaves the probe open. */
    final Map<String, Outcome> replies = new HashMap<>();

    final List<String> probed = new ArrayList<>();
    private RingSettings settings;
    private String unlessSet = "";

    Bench(RouteConfig spec, ServiceSettings settings, Sharing... sharings) {
        rings = new RouteRegistry(() -> this.settings, new Affinity.Stores(new RingClock(clock), 2, sharings));
        install(List.of(spec), settings);
        route = rings.routes().get(spec.name());
        service = route.group().service();
    }

    void install(List<RouteConfig> routes, ServiceSettings service) {
        settings = TestSettings.of(2, service);
        rings.install("bench", routes);
    }

    /** The same on a route that learns ids from the header {@link Visit#ID}. */
    static Bench learning(double loadFactor, String... ids) {
        Bench bench = new Bench(learning(spec(Sticky.MEMORY, loadFactor, true)), ServiceSettings.DEFAULT);
        bench.list(ids);
        return bench;
    }

    static RouteConfig learning(RouteConfig spec) {
        return spec.with(Map.of("learn", "header:" + Visit.ID), "");
    }

    /** With no linger, so that an instance is gone as soon as a list omits it. */
    static Bench of(Sticky sticky, String... ids) {
        Bench bench = byDefault(sticky, ids);
        bench.unlessSet = ", linger: 0s";
        bench.set("enabled: true");
        return bench;
    }

    static Bench byDefault(Sticky sticky, String... ids) {
        Bench bench = new Bench(spec(sticky, 0, true), ServiceSettings.DEFAULT);
        bench.list(ids);
        return bench;
    }

    static RouteConfig spec(Sticky sticky, double loadFactor, boolean failover) {
        return spec("route", sticky, Duration.ofMinutes(30), 100_000, loadFactor, failover);
    }

    static RouteConfig spec(
            String group, Sticky sticky, Duration ttl, long maxPins, double loadFactor, boolean failover) {
        Map<String, String> arguments = Map.of(
                "key",
                "header:X-User-Id",
                "group",
                group,
                "sticky",
                sticky.name(),
                "ttl",
                ttl.toString(),
                "max-pins",
                Long.toString(maxPins),
                "load-factor",
                loadFactor == 0 ? "off" : Double.toString(loadFactor),
                "on-unavailable",
                failover ? "failover" : "reject");
        return RouteConfig.DEFAULT.with(arguments, "").of("route", "route", "service", KeySourceCheck.NO_ROUTE);
    }

    static ServiceSettings settings(Duration warmUp, Duration linger) {
        return new ServiceSettings(
                ServiceSettings.Algorithm.RING,
                0,
                64,
                Duration.ofSeconds(5),
                Duration.ofSeconds(10),
                Duration.ZERO,
                warmUp,
                linger,
                Duration.ZERO,
                Ejection.DEFAULT,
                Split.OFF);
    }

    /** Sets the service's properties as YAML under {@code gateway.ring} would. */
    void set(String yaml) {
        StandardEnvironment environment = new StandardEnvironment();
        YamlPropertiesFactoryBean properties = new YamlPropertiesFactoryBean();
        properties.setResources(
                new ByteArrayResource(("gateway.ring: { " + yaml + (yaml.contains("linger") ? "" : unlessSet) + " }")
                        .getBytes(StandardCharsets.UTF_8)));
        environment.getPropertySources().addFirst(new PropertiesPropertySource("bench", properties.getObject()));
        ConfigurationPropertySources.attach(environment);
        install(List.of(route.config()), new LiveSettings(environment).get().everyService());
    }

    /** One request of each key, and the instance that got it. */
    Map<String, String> requests(List<String> keys) {
        return keys.stream()
                .collect(Collectors.toMap(
                        key -> key, key -> request(key).member().id()));
    }

    void list(String... ids) {
        update(Stream.of(ids).map(Node::of).toList());
    }

    void update(List<? extends Instance> instances) {
        service.update(instances, clock.millis());
    }

    /** Lets time pass in ticks. */
    void pass(double seconds) {
        for (int i = 0; i < Math.round(seconds * 10); i++) {
            clock.advance(Duration.ofMillis(100));
            tick();
        }
    }

    void tick() {
        service.outliers().tick((asking, member) -> {
            probed.add(member.id());
            Outcome reply = replies.getOrDefault(member.id(), Outcome.ANSWERED);
            return reply == null ? new CompletableFuture<>() : CompletableFuture.completedFuture(reply);
        });
    }

    Member member(String id) {
        return service.members().find(id, clock.millis());
    }

    Member.State state(String id) {
        return member(id).state(clock.millis());
    }

    /** A request with this key or none, and no issued id or cookie. */
    Visit visit(String key) {
        return Visit.of(route, key, null, null).inAGateway().pausing(() -> pass(0.1));
    }

    /** A request that is under way on this instance, whatever the ring would say. */
    Visit on(String id) {
        return on(id, null);
    }

    Visit on(String id, String key) {
        Visit visit = visit(key);
        assertThat(visit.next(Set.of(id)).join().member().id()).isEqualTo(id);
        return visit;
    }

    void answer(String id) {
        on(id).ends(Outcome.ANSWERED);
    }

    void refuse(String id) {
        on(id).ends(Outcome.REFUSED);
    }

    /** It refuses a request and then every probe, until it is lost. */
    void crash(String id) {
        replies.put(id, Outcome.REFUSED);
        refuse(id);
        pass(1.5);
    }

    /** One whole request that its first instance answers. */
    Decision request(String key) {
        Visit visit = visit(key);
        Decision decision = visit.next(null).join();
        visit.answered().join();
        visit.end();
        return decision;
    }

    /** A key that is placed on this instance now. */
    String keyOn(String id) {
        return Client.keys("key", 1000).stream()
                .filter(key -> visit(key)
                        .explain(null, 0)
                        .join()
                        .decision()
                        .member()
                        .id()
                        .equals(id))
                .findFirst()
                .orElseThrow();
    }
}
