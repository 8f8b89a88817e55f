package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** One service with one route on an injected clock, driven without HTTP. */
final class Bench {

    record Node(String id, String address, double weight, boolean draining) implements Instance {
        static Node of(String id) {
            return new Node(id, id + ":80", 1, false);
        }

        Node weighing(double other) {
            return new Node(id, address, other, draining);
        }

        Node drain(boolean on) {
            return new Node(id, address, weight, on);
        }
    }

    static final int PAGE = 1;

    final TestClock clock = new TestClock();
    final Rings rings = new Rings(clock, 2, () -> {
        throw new AssertionError("No shared store is used");
    });
    final RingRoute route;
    final Service service;

    Bench(RouteSpec spec, ServiceSettings settings) {
        rings.install(List.of(spec), id -> settings);
        route = rings.routes().get(spec.name());
        service = route.group().service();
    }

    static Bench of(Sticky sticky, String... ids) {
        Bench bench = new Bench(spec(sticky, 0, true), ServiceSettings.DEFAULT);
        bench.list(ids);
        return bench;
    }

    static RouteSpec spec(Sticky sticky, double loadFactor, boolean failover) {
        return new RouteSpec(
                "route", "route", "service", "route", sticky, Duration.ofMinutes(30), 100_000, loadFactor, failover);
    }

    static ServiceSettings settings(Duration warmUp, Duration linger) {
        return new ServiceSettings(
                ServiceSettings.Algorithm.RING,
                64,
                Duration.ofSeconds(5),
                Duration.ofSeconds(10),
                warmUp,
                linger,
                Ejection.DEFAULT);
    }

    void list(String... ids) {
        service.update(Stream.of(ids).map(Node::of).toList());
    }

    Member member(String id) {
        return service.members().find(id, clock.millis());
    }

    Member.State state(String id) {
        return member(id).state(clock.millis());
    }

    /** A request with this key or none, and no issued id or cookie. */
    Visit visit(String key) {
        return route.visit(key, null, null);
    }

    /** A request that is under way on this instance, whatever the ring would say. */
    Visit on(String id) {
        Visit visit = visit(null);
        assertThat(visit.next(Set.of(id)).join().member().id()).isEqualTo(id);
        return visit;
    }

    void answer(String id, int kind) {
        Visit visit = on(id);
        visit.answered(kind).join();
        visit.end();
    }

    void fail(String id, int kind, int client) {
        Visit visit = on(id);
        visit.failed(kind, client);
        visit.end();
    }

    void refuse(String id) {
        Visit visit = on(id);
        visit.refused();
        visit.end();
    }

    /** Refusals as they come in a fleet that is otherwise at work. */
    void refuse(String id, int times, String healthy) {
        for (int i = 0; i < times; i++) {
            answer(healthy, PAGE);
            refuse(id);
        }
    }

    /** One whole request that its first instance answers. */
    Decision request(String key) {
        Visit visit = visit(key);
        Decision decision = visit.next(null).join();
        visit.answered(PAGE).join();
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
