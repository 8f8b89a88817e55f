package dev.gatewaylb.ring.simulation;

import static dev.gatewaylb.ring.simulation.Schedule.NEVER;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.springframework.beans.DirectFieldAccessor;

/** A real {@link RouteRegistry} with its own clock, list and network. It stands in for discovery and for the prober. */
final class Gateway implements Prober {

    private record Probe(Link link, long timesOutAt, CompletableFuture<Outcome> outcome) {}

    private final Schedule schedule;
    private final List<Probe> probes = new ArrayList<>();
    final int index;
    final RingClock clock;
    final long skew;
    boolean stale;
    boolean reachesStore = true;
    long storeMissedAt = NEVER;

    /** Whether it is out of descriptors, so that it can open no connection. */
    boolean exhausted;

    long exhaustedAt = NEVER;
    /** Null unless the gateways hold the whole table. */
    TableLink table;

    Link[] links;
    long startedAt;
    long listedAt;
    Split split = Split.OFF;

    /** Stands for the process. */
    Route route;

    private RouteRegistry registry;
    private Service service;

    Gateway(Schedule schedule, int index, long skew) {
        this.schedule = schedule;
        this.index = index;
        this.skew = skew;
        this.clock = new RingClock(new Wall(), () -> schedule.now * 1_000_000);
    }

    private final class Wall implements InstantSource {
        @Override
        public long millis() {
            return schedule.now + skew;
        }

        @Override
        public Instant instant() {
            return Instant.ofEpochMilli(millis());
        }
    }

    /** Starts a process that knows nothing. */
    void start() {
        Link[] before = links;
        links = Stream.of(schedule.hosts).map(Link::new).toArray(Link[]::new);
        for (int i = 0; before != null && i < links.length; i++) {
            links[i].cut = before[i].cut;
            links[i].rejected = before[i].rejected;
        }
        probes.clear();
        startedAt = schedule.now;
        stale = false;
        Store store = new Store(schedule, this);
        registry = new RouteRegistry(() -> schedule.setup.settings(split), new Affinity.Stores(clock, 1, store));
        registry.install("simulation", List.of(schedule.setup.route()));
        route = registry.routes().get(schedule.setup.route().name());
        service = route.service();
        // A route begins its round robin at random, and a seed must repeat.
        ((AtomicLong) new DirectFieldAccessor(route).getPropertyValue("turn")).set(index);
        service.onUnknownInstance((pin, ttl) -> {
            readRegistry();
            Host host = schedule.host(pin.instance());
            if (schedule.idsAreAddresses && host != null) {
                service.adopt(
                        host.entry(),
                        pin,
                        ttl,
                        schedule.setup.readsWholeRegistry() ? Service.Witness.REGISTRY : Service.Witness.PIN);
                link(host).draining |= host.draining && !link(host).listed;
                noteDrains();
                findStrangers();
            }
            return CompletableFuture.completedFuture(null);
        });
        readRegistry();
        service.known().complete(null);
        Stream.ofNullable(table).forEach(TableLink::step);
    }

    void readRegistry() {
        if (stale) {
            return;
        }
        List<Instance> list = new ArrayList<>();
        for (Link link : links) {
            Host host = link.host;
            if (host.listed) {
                list.add(host.entry());
                link.owedFor = link.listed ? link.owedFor : -1;
                link.joinedAt = link.listed ? link.joinedAt : schedule.now;
                link.leftAt = link.stoppedUnlistedAt = NEVER;
                link.everListed = true;
                link.draining = host.draining;
            } else if (link.listed) {
                link.leftAt = schedule.now;
            }
            link.listed = host.listed;
        }
        listedAt = schedule.now;
        service.update(list, clock.millis());
        noteDrains();
        findStrangers();
    }

    private void findStrangers() {
        for (Host host : schedule.hosts) {
            Member member = host.state == Host.State.TAKEN ? service.members().find(host.id, clock.millis()) : null;
            if (member != null && schedule.setup.readsWholeRegistry()) {
                member.vacate();
            }
        }
    }

    void refresh(Split next) {
        split = next;
        registry.install("simulation", List.of(schedule.setup.route()));
        noteDrains();
    }

    boolean recalls(Host host) {
        return split.recall().contains(host.version());
    }

    private boolean hasShare(Host host) {
        return split.shares().getOrDefault(host.version(), 0.0) > 0
                && !recalls(host)
                && Stream.of(links)
                        .anyMatch(each -> each.listed && each.host.version().equals(host.version()));
    }

    boolean divides() {
        return split.isOn() && Stream.of(schedule.hosts).anyMatch(this::hasShare);
    }

    private void noteDrains() {
        boolean divides = divides();
        for (Link link : links) {
            boolean drains = link.draining || !link.listed || recalls(link.host) || (divides && !hasShare(link.host));
            link.drainedAt = !drains ? NEVER : link.drainedAt == NEVER ? schedule.now : link.drainedAt;
        }
    }

    Link link(Host host) {
        return links[host.index];
    }

    /** A tenth of a second passes. */
    void step() {
        exhaustedAt = exhausted ? schedule.now : exhaustedAt;
        storeMissedAt = reachesStore ? storeMissedAt : schedule.now;
        for (Link link : links) {
            boolean accepts = false;
            boolean answers = false;
            boolean listedAnswers = false;
            for (Link other : links) {
                accepts |= other != link && other.listed && other.state() != Host.State.REFUSING;
                answers |= other != link && other.answersProbes();
                listedAnswers |= other != link && other.listed && other.state() == Host.State.RUNNING;
            }
            link.step(schedule.now, !exhausted, accepts, answers, listedAnswers);
        }
        if (table != null) {
            table.step();
        }
        probes.removeIf(this::answer);
        service.outliers().tick(this);
        if (schedule.step % 10 == 0) {
            registry.tendStreams();
            registry.maintain();
            findStrangers();
        }
    }

    @Override
    public CompletableFuture<Outcome> probe(Service asking, Member member) {
        Link link = link(schedule.host(member.id()));
        schedule.oracle.probed(probes.stream().anyMatch(probe -> probe.link() == link));
        if (exhausted) {
            return CompletableFuture.completedFuture(Outcome.OWN_FAULT);
        }
        long timeout = service.settings().ejection().probeTimeout().toMillis();
        Probe probe = new Probe(link, schedule.step + timeout / Schedule.STEP, new CompletableFuture<>());
        if (!answer(probe)) {
            probes.add(probe);
        }
        return probe.outcome();
    }

    private boolean answer(Probe probe) {
        Outcome outcome = switch (probe.link().state()) {
            case RUNNING, STUCK, TAKEN -> Outcome.ANSWERED;
            case REFUSING, STOPPED -> Outcome.REFUSED;
            case BROKEN -> Outcome.RESET;
            case BEHIND_A_SIDECAR -> Outcome.BAD_GATEWAY;
            case FROZEN, BACKLOGGED -> schedule.step < probe.timesOutAt() ? null : Outcome.ABANDONED;
        };
        return outcome != null && probe.outcome().complete(outcome);
    }

    @Override
    public String toString() {
        return "gateway " + index;
    }
}
