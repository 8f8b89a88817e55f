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
import dev.gatewaylb.ring.pin.Digest;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** A real {@link RouteRegistry} with its own clock, list and network, and a record of what it has been shown. */
final class Gateway implements Prober {

    /** The network between this gateway and one host, and the true times at which things happened on it. */
    static final class Link {
        boolean cut;
        boolean listed;
        boolean draining;
        /** Since when the registry or the split has drained it. */
        long drainedAt = NEVER;

        long joinedAt;
        long leftAt = NEVER;
        /** The first request whose pin named the host while it was not listed here. */
        long missedAt = NEVER;
        /** The latest sign that the host refuses or resets everything. */
        long failedAt = NEVER;
        /** When a lingering host had been silent for its grace. */
        long vacatedAt = NEVER;
        /** Whether a probe could have found the lingering host stopped. */
        boolean sawItStopped;
        /** Seconds for which the host could not have answered. */
        int dark;
        /** Seconds since a request went unanswered, while all other hosts were well; -1 without one. */
        int owed = -1;

        CompletableFuture<Outcome> probe;
        Member probed;
        long probeEnds;
    }

    private final Schedule schedule;
    final int index;
    final RingClock clock;
    final long skew;
    boolean stale;
    boolean reachesStore = true;

    Link[] links;
    /** For each user, the host of the last pin that this process saw. */
    Host[] seen;

    long startedAt;
    long listedAt;
    Split split = Split.OFF;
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
        links = new Link[schedule.hosts.length];
        for (int i = 0; i < links.length; i++) {
            links[i] = new Link();
            links[i].cut = before != null && before[i].cut;
        }
        seen = new Host[schedule.users.length];
        startedAt = schedule.now;
        stale = false;
        Store store = new Store(schedule, this);
        registry = new RouteRegistry(() -> schedule.setup.settings(split), new Affinity.Stores(clock, 1, () -> store));
        registry.install("simulation", List.of(schedule.setup.route()));
        route = registry.routes().get(schedule.setup.route().name());
        service = route.service();
        service.onUnknownInstance(id -> {
            Link link = link(schedule.host(id));
            link.missedAt = link.missedAt == NEVER ? schedule.now : link.missedAt;
            readRegistry();
            return CompletableFuture.completedFuture(null);
        });
        service.onLateLinger(id -> {
            Host host = schedule.host(id);
            if (schedule.idsAreAddresses && host.state != Host.State.TAKEN) {
                service.adopt(host.entry());
                link(host).draining = host.draining;
                noteDrains();
            }
            return CompletableFuture.completedFuture(null);
        });
        readRegistry();
        service.markKnown();
    }

    void readRegistry() {
        if (stale) {
            return;
        }
        List<Instance> list = new ArrayList<>();
        for (Host host : schedule.hosts) {
            Link link = link(host);
            if (host.listed) {
                list.add(host.entry());
                link.owed = link.listed ? link.owed : -1;
                link.joinedAt = link.listed ? link.joinedAt : schedule.now;
                link.leftAt = link.missedAt = link.vacatedAt = NEVER;
            } else if (link.listed) {
                link.leftAt = schedule.now;
            }
            link.listed = host.listed;
            link.draining = host.listed ? host.draining : link.draining;
        }
        listedAt = schedule.now;
        service.update(list);
        noteDrains();
    }

    void refresh(Split next) {
        split = next;
        registry.install("simulation", List.of(schedule.setup.route()));
        noteDrains();
    }

    /** A gateway that catches up after an outage takes the store's pins without any request. */
    void read(Digest key, Host stored) {
        for (Visitor user : schedule.users) {
            if (user.storedAs().equals(key) && seen[user.index] != stored) {
                seen[user.index] = null;
            }
        }
    }

    boolean recalls(Host host) {
        return split.recall().contains(host.version());
    }

    private boolean hasShare(Host host) {
        return split.shares().getOrDefault(host.version(), 0.0) > 0
                && !recalls(host)
                && Stream.of(schedule.hosts)
                        .anyMatch(each -> link(each).listed && each.version().equals(host.version()));
    }

    boolean divides() {
        return Stream.of(schedule.hosts).anyMatch(this::hasShare);
    }

    private void noteDrains() {
        for (Host host : schedule.hosts) {
            Link link = link(host);
            boolean drains = link.draining || !link.listed || recalls(host) || (divides() && !hasShare(host));
            link.drainedAt = !drains ? NEVER : link.drainedAt == NEVER ? schedule.now : link.drainedAt;
        }
    }

    Link link(Host host) {
        return links[host.index];
    }

    boolean isDark(Host host) {
        return link(host).cut || host.state != Host.State.RUNNING;
    }

    Member.State state(Host host) {
        return service.members().find(host.id, clock.millis()).state(clock.millis());
    }

    /** One second passes. */
    void tick() {
        for (Host host : schedule.hosts) {
            Link link = link(host);
            if (link.probe != null) {
                answerProbe(host, link);
            }
            link.sawItStopped = !link.listed && (link.sawItStopped || (host.state == Host.State.STOPPED && !link.cut));
            link.dark = isDark(host) ? link.dark + 1 : 0;
            boolean silent = link.cut || (isDark(host) && host.state != Host.State.TAKEN);
            link.owed = link.owed >= 0 && silent && othersAreWell(host) ? link.owed + 1 : -1;
            if (!link.listed && link.dark >= Oracle.SHORTEST_SILENCE) {
                link.vacatedAt = schedule.now;
            }
        }
        service.outliers().tick(this);
        registry.maintain();
    }

    /** If so, another instance can be heard, and {@code max-percent} leaves room for an ejection. */
    private boolean othersAreWell(Host host) {
        boolean any = false;
        for (Host other : schedule.hosts) {
            if (other != host && link(other).listed) {
                if (isDark(other) || state(other) == Member.State.EJECTED) {
                    return false;
                }
                any = true;
            }
        }
        return any;
    }

    @Override
    public CompletableFuture<Outcome> probe(Service asking, Member member) {
        Host host = schedule.host(member.id());
        Link link = link(host);
        schedule.oracle.probed(link.probe != null && member.equals(link.probed));
        link.probed = member;
        CompletableFuture<Outcome> probe = new CompletableFuture<>();
        link.probe = probe;
        link.probeEnds =
                schedule.second + service.settings().ejection().probeTimeout().toSeconds();
        answerProbe(host, link);
        return probe;
    }

    private void answerProbe(Host host, Link link) {
        boolean silent = link.cut || host.state == Host.State.FROZEN;
        if (silent && schedule.second < link.probeEnds) {
            return;
        }
        Outcome outcome = silent
                ? new Outcome.Unsent()
                : switch (host.state) {
                    case STOPPED -> new Outcome.Refused();
                    case BROKEN -> new Outcome.Reset(0);
                    default -> new Outcome.Answered();
                };
        link.failedAt = silent || outcome.reached() ? link.failedAt : schedule.now;
        CompletableFuture<Outcome> probe = link.probe;
        link.probe = null;
        probe.complete(outcome);
    }

    @Override
    public String toString() {
        return "gateway " + index;
    }
}
