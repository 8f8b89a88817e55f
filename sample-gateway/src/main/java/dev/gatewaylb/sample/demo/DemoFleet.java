package dev.gatewaylb.sample.demo;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Profile;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Flux;

/** The demo's backends, and the registry that lists them. Changes block: keep them off event loops. */
@Component
@Profile("demo")
final class DemoFleet implements ReactiveDiscoveryClient, AutoCloseable {

    static final String SERVICE = "counter";

    static final String STABLE = "v1";
    static final String CANARY = "v2";

    private static final int FIRST_BACKENDS = 3;
    private static final int MAX_BACKENDS = 20;

    enum State {
        RUNNING,
        DRAINING,
        /** Dead but still listed, as after a crash that the registry has yet to notice. */
        KILLED
    }

    /** A backend as a visitor sees it. */
    record Status(String name, String version, int port, State state) {}

    private record Member(int number, String version, CounterBackend backend, State state) {

        Status status() {
            return new Status(nameOf(number), version, backend.port(), state);
        }

        Member in(State next) {
            return new Member(number, version, backend, next);
        }
    }

    private final Map<String, Member> members = new ConcurrentHashMap<>();
    private final ApplicationEventPublisher events;
    private int started;
    private long changes;

    DemoFleet(ApplicationEventPublisher events) {
        this.events = events;
        for (int i = 0; i < FIRST_BACKENDS; i++) {
            start(STABLE);
        }
    }

    List<Status> list() {
        return members.values().stream()
                .sorted(Comparator.comparingInt(Member::number))
                .map(Member::status)
                .toList();
    }

    synchronized void add(String version) {
        if (members.size() >= MAX_BACKENDS) {
            throw new ResponseStatusException(
                    HttpStatus.CONFLICT, "The demo runs at most " + MAX_BACKENDS + " backends. Remove one first.");
        }
        start(version);
        announce();
    }

    synchronized void drain(String name) {
        Member member = find(name);
        if (member.state() == State.KILLED) {
            throw new ResponseStatusException(HttpStatus.CONFLICT, name + " is dead. It can only be removed.");
        }
        members.put(name, member.in(State.DRAINING));
        announce();
    }

    /** Tells the gateway nothing: it has to find out by itself. */
    synchronized void kill(String name) {
        Member member = find(name);
        member.backend().stop();
        members.put(name, member.in(State.KILLED));
    }

    synchronized void remove(String name) {
        Member member = find(name);
        members.remove(name);
        announce();
        member.backend().stop();
    }

    @Override
    public synchronized void close() {
        members.values().forEach(member -> member.backend().stop());
    }

    @Override
    public String description() {
        return "The demo's backends";
    }

    @Override
    public Flux<String> getServices() {
        return Flux.just(SERVICE);
    }

    @Override
    public Flux<ServiceInstance> getInstances(String service) {
        return SERVICE.equals(service)
                ? Flux.defer(() -> Flux.fromIterable(list())).map(DemoFleet::instance)
                : Flux.empty();
    }

    private static ServiceInstance instance(Status backend) {
        // The ports are random, so ring-id is what gives a user the same backend in every run of the demo.
        Map<String, String> metadata = Map.of(
                "ring-id",
                backend.name(),
                "version",
                backend.version(),
                "ring-draining",
                String.valueOf(backend.state() == State.DRAINING));
        return new DefaultServiceInstance(
                backend.name(), SERVICE, CounterBackend.HOST, backend.port(), false, metadata);
    }

    private static String nameOf(int number) {
        return "backend-" + number;
    }

    private void start(String version) {
        String name = nameOf(++started);
        members.put(name, new Member(started, version, new CounterBackend(name), State.RUNNING));
    }

    private Member find(String name) {
        Member member = members.get(name);
        if (member == null) {
            List<String> names = list().stream().map(Status::name).toList();
            throw new ResponseStatusException(HttpStatus.NOT_FOUND, "No such backend. There are: " + names);
        }
        return member;
    }

    private void announce() {
        events.publishEvent(new HeartbeatEvent(this, ++changes));
    }
}
