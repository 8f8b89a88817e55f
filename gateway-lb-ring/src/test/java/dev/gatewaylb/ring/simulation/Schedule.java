package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** Half a minute in the life of a small fleet behind two or three gateways, with the faults that one seed picks. */
final class Schedule {

    static final long NEVER = Long.MIN_VALUE / 2;
    static final long STEP = 100;
    static final int HOSTS = 4;

    private static final int STEPS = 260;

    /** An instance is stuck only after a minute, so a few schedules are that long, and have no other fault. */
    private static final int LONG_STEPS = 900;

    private static final long[] SKEWS = {600_000, -600_000, 45_000, -3_000};

    enum Sharing {
        BEAN,
        REDIS,
        PEERS
    }

    private record Later(int step, Runnable action) {}

    final SplittableRandom random;
    final Setup setup;
    final Oracle oracle;
    final Host[] hosts = new Host[HOSTS];
    final Map<Digest, Pin> pins = new HashMap<>();
    final Sharing sharing;
    final boolean idsAreAddresses;
    final boolean skewed;

    /** The true time. */
    long now = 1_900_000_000_000L;

    int step;
    long requests;

    /** Whether there has been any fault yet. */
    boolean troubled;

    private final boolean sticks;
    private final Visitor[] users;
    private final Gateway[] gateways;
    private final List<Later> later = new ArrayList<>();
    private final List<Exchange> open = new ArrayList<>();
    private final StringBuilder story;

    /** Most faults befall one host, so that they meet. */
    private final Host unlucky;

    private Replica redis;
    private boolean idled;
    private boolean listChanged;
    private Throwable failure;

    /** {@code story} gets every event, unless it is null. */
    Schedule(long seed, List<Setup> setups, Map<Oracle.Case, LongAdder> reached, StringBuilder story) {
        this.random = new SplittableRandom(seed);
        this.setup = setups.get(random.nextInt(setups.size()));
        this.oracle = new Oracle(this, reached);
        this.story = story;
        this.sharing = Sharing.values()[(int) (seed % 3)];
        this.redis = emptyRedis();
        this.idsAreAddresses = random.nextBoolean();
        this.skewed = random.nextInt(4) == 0;
        this.sticks = !setup.releases() && random.nextInt(50) == 0;
        for (int i = 0; i < hosts.length; i++) {
            hosts[i] = new Host(i, String.valueOf((char) ('A' + i)));
            hosts[i].listed = hosts[i].listedOnce = i < 3;
        }
        this.unlucky = anyHost();
        this.users = new Visitor[sticks ? 24 : 5];
        Arrays.setAll(users, i -> new Visitor(i, "user-" + random.nextInt(1000) + '.' + i));
        this.gateways = new Gateway[random.nextInt(4) == 0 ? 3 : 2];
        Arrays.setAll(gateways, i -> new Gateway(this, i, skewed && i == 0 ? SKEWS[random.nextInt(SKEWS.length)] : 0));
        log(setup + " " + sharing, idsAreAddresses ? "by address" : "by ring-id", "and a skew of", gateways[0].skew);
    }

    void run() {
        for (Gateway gateway : gateways) {
            gateway.start();
        }
        for (step = 0; step < (sticks ? LONG_STEPS : STEPS); step++) {
            now += STEP;
            for (int i = 0; i < later.size(); i++) {
                if (later.get(i).step() == step) {
                    later.get(i).action().run();
                }
            }
            if (setup.releases() && random.nextInt(80) == 0) {
                release();
            }
            if (sticks && step == 60) {
                troubled = true;
                become(hosts[0], Host.State.STUCK);
            } else if (!sticks && step > 10 && random.nextInt(step < 120 ? 30 : 50) == 0) {
                fault(random.nextBoolean() ? unlucky : anyHost(), gateways[random.nextInt(gateways.length)]);
            }
            for (Gateway gateway : gateways) {
                if (listChanged) {
                    gateway.readRegistry();
                }
                gateway.step();
            }
            listChanged = false;
            if (sharing != Sharing.BEAN && setup.mode().hasStore()) {
                Stream.of(users).forEach(user -> oracle.spread(user, gateways));
            }
            open.removeIf(Exchange::step);
            visit();
            if (failure != null) {
                throw failure instanceof AssertionError error ? error : new AssertionError(failure);
            }
        }
    }

    /** Reactor and futures would swallow what is thrown inside them. */
    Void fail(Throwable error) {
        failure = failure == null ? error : failure;
        return null;
    }

    /**
     * A user rests for over a second between requests, which is how long a gateway trusts its copy of a shared pin. Only a
     * browser with a cookie sends one while another waits.
     */
    private void visit() {
        for (Visitor user : users) {
            // The last user comes late, and so begins a session amid the faults.
            boolean due = random.nextInt(12) == 0 && now - user.idleFrom > 1_100 && (step > 80 || user.index != 4);
            if (due && open.stream().noneMatch(each -> each.user == user && holdsUp(each))) {
                int at = setup.mode() == Setup.Mode.MEMORY ? user.index : random.nextInt(6);
                boolean socket = !sticks && user.session != null && random.nextInt(6) == 0;
                long patience = sticks || random.nextBoolean() ? 4_000 : 20_000;
                now++;
                requests++;
                Exchange exchange = new Exchange(this, gateways[at % gateways.length], user, socket, patience);
                open.add(exchange);
                exchange.send();
            }
        }
    }

    private boolean holdsUp(Exchange exchange) {
        boolean slow = setup.mode() == Setup.Mode.COOKIE && exchange.session != null && now - exchange.sentAt > 5_000;
        return !exchange.isSocket() && !slow;
    }

    /** Whether the gateway has had the evidence: requests of several sessions that the stuck instance holds. */
    boolean showsStuck(Gateway gateway) {
        return Stream.of(users)
                                .filter(user -> user.session != null && user.session.holder == hosts[0])
                                .filter(user -> setup.mode() != Setup.Mode.MEMORY
                                        || user.index % gateways.length == gateway.index)
                                .count()
                        >= 5
                && Stream.of(users)
                                .filter(user -> user.session != null && user.session.holder != hosts[0])
                                .count()
                        >= 12;
    }

    private Replica emptyRedis() {
        return new Replica(1, setup.route().ttl(), 1_000, () -> Instant.ofEpochMilli(now));
    }

    Stream<TableLink> linksInReach() {
        return Stream.of(gateways)
                .filter(gateway -> gateway.reachesStore && gateway.table != null)
                .map(gateway -> gateway.table);
    }

    /** Null while no peer in reach has the table. */
    Replica arbiter() {
        return sharing == Sharing.REDIS
                ? redis
                : linksInReach()
                        .filter(TableLink::hasTable)
                        .map(link -> link.replica)
                        .findFirst()
                        .orElse(null);
    }

    /** The instance that the store, Redis or the peers in reach have for the user. */
    String stored(Visitor user) {
        Optional<Pin> pin = sharing == Sharing.BEAN
                ? Optional.ofNullable(pins.get(user.storedAs()))
                : Optional.ofNullable(arbiter())
                        .map(table -> table.get(user.storedAs()))
                        .map(PinEntry::pin);
        return pin.map(Pin::instance).orElse(null);
    }

    /** When any gateway was last cut off. */
    long anyMissedAt() {
        return Stream.of(gateways)
                .mapToLong(gateway -> gateway.reachesStore ? gateway.storeMissedAt : now)
                .max()
                .orElseThrow();
    }

    boolean hasIdled() {
        return idled;
    }

    boolean runs(Object process) {
        return Stream.of(gateways).anyMatch(gateway -> gateway.route == process);
    }

    private void fault(Host host, Gateway gateway) {
        troubled = true;
        int blink = 1 + random.nextInt(9);
        int brief = 10 + random.nextInt(70);
        int lasting = 20 + random.nextInt(240);
        switch (random.nextInt(setup.mode().hasStore() ? 26 : 22)) {
            case 0 -> interrupt(host, Host.State.FROZEN, brief);
            case 1, 2 -> interrupt(host, Host.State.FROZEN, lasting + 50);
            case 3 -> interrupt(host, Host.State.BROKEN, lasting);
            case 4 -> interrupt(host, Host.State.STOPPED, lasting);
            case 5 -> interrupt(host, Host.State.REFUSING, random.nextBoolean() ? blink : brief);
            case 6 -> interrupt(host, Host.State.BACKLOGGED, brief);
            case 7 -> interrupt(host, Host.State.BEHIND_A_SIDECAR, lasting);
            case 8 -> cut(gateway, List.of(host), random.nextBoolean(), random.nextBoolean() ? blink : lasting);
            case 9 -> cut(gateway, List.of(hosts), random.nextBoolean(), lasting);
            case 10 ->
                Stream.of(hosts).forEach(each -> interrupt(each, Host.State.FROZEN, lasting + random.nextInt(30)));
            case 11 -> exhaust(gateway, brief);
            case 12, 13 -> list(host, !host.listed);
            case 14 -> {
                list(host, false);
                after(brief, () -> list(host, true));
            }
            case 15 -> replace(host, random.nextInt(40), 40 + random.nextInt(40));
            case 16 -> {
                log(host, "drains:", !host.draining, "");
                host.draining = !host.draining;
                listChanged = true;
            }
            case 17, 18, 19 -> {
                log(gateway, "hears no registry for", lasting, "steps");
                gateway.stale = true;
                after(lasting, () -> {
                    gateway.stale = false;
                    gateway.readRegistry();
                });
            }
            case 20 -> {
                log(gateway, "restarts", "", "");
                gateway.start();
            }
            case 21 -> idle();
            case 22 -> cutStore(List.of(gateway), lasting);
            case 23 -> cutStore(List.of(gateways), lasting);
            default -> losePins();
        }
    }

    /** A new split, which reaches the gateways over a few seconds. */
    private void release() {
        double canary = 25.0 * random.nextInt(5);
        Split split = new Split(
                "version",
                Map.of("old", 100 - canary, "new", canary),
                random.nextInt(3) == 0 ? Set.of("new") : Set.of(),
                Map.of());
        for (Gateway gateway : gateways) {
            after(1 + random.nextInt(30), () -> {
                log(gateway, "has", split, "");
                gateway.refresh(split);
            });
        }
    }

    private void interrupt(Host host, Host.State state, int steps) {
        if (host.state == Host.State.RUNNING) {
            become(host, state);
            after(steps, () -> {
                if (host.state == state) {
                    become(host, Host.State.RUNNING);
                }
            });
        }
    }

    private void become(Host host, Host.State state) {
        log(host, "is", state, "");
        host.state = state;
        host.since = now;
        host.process += state == Host.State.STOPPED || state == Host.State.TAKEN ? 1 : 0;
        for (Gateway gateway : gateways) {
            Link link = gateway.link(host);
            link.takenUnseen = state == Host.State.TAKEN
                    && (link.listed
                            || now - link.cutAt <= 1_000
                            || now - gateway.exhaustedAt <= 1_000
                            || !link.everListed
                            || gateway.stale
                            || now - link.leftAt < 3_500);
        }
    }

    /** It leaves the registry and stops. Then it comes back under its old name, or a stranger takes its address. */
    private void replace(Host host, int stopsAfter, int stoppedFor) {
        list(host, false);
        after(1 + stopsAfter, () -> {
            if (!host.listed && host.state != Host.State.TAKEN) {
                become(host, Host.State.STOPPED);
                after(stoppedFor, () -> {
                    become(host, host.listed || random.nextBoolean() ? Host.State.RUNNING : Host.State.TAKEN);
                    list(host, true);
                });
            }
        });
    }

    private void list(Host host, boolean listed) {
        long others =
                Stream.of(hosts).filter(each -> each != host && each.listed).count();
        if (host.listed != listed && host.state != Host.State.TAKEN && others > 0) {
            log(host, "is listed:", listed, "");
            host.listed = listed;
            host.listedOnce = true;
            listChanged = true;
        }
    }

    private void cut(Gateway gateway, List<Host> from, boolean refuses, int steps) {
        log(gateway, refuses ? "is refused by" : "is cut off from", from, steps);
        from.forEach(host -> {
            gateway.link(host).cut = !refuses;
            gateway.link(host).rejected = refuses;
        });
        // The way to each comes back at its own time.
        from.forEach(host -> after(steps + random.nextInt(from.size()), () -> {
            log(gateway, "reaches", host, "");
            gateway.link(host).cut = gateway.link(host).rejected = false;
        }));
    }

    private void exhaust(Gateway gateway, int steps) {
        log(gateway, "is out of descriptors for", steps, "steps");
        gateway.exhausted = true;
        after(steps, () -> gateway.exhausted = false);
    }

    private void cutStore(List<Gateway> from, int steps) {
        log("The store", "is cut off from", from, steps);
        from.forEach(gateway -> gateway.reachesStore = false);
        after(steps, () -> from.forEach(gateway -> gateway.reachesStore = true));
    }

    private void losePins() {
        if (sharing != Sharing.BEAN) {
            log("Redis, if there is one,", "loses", "everything", "");
            redis = emptyRedis();
            return;
        }
        for (Visitor user : users) {
            if (random.nextBoolean() && pins.remove(user.storedAs()) != null) {
                log("The store", "loses", user, "");
                user.storeIsBehind = true;
                // A gateway that finds the pin missing may drop its copy.
                Stream.ofNullable(user.session).forEach(session -> session.servedBy.clear());
            }
        }
    }

    /** The whole fleet stands still, for longer than a gateway waits for an unknown instance. */
    private void idle() {
        if (!idled && !setup.route().ttl().equals(Setup.SHORT_TTL)) {
            log("Six minutes", "pass", "", "");
            idled = true;
            listChanged = true;
            now += 360_000;
            for (Gateway gateway : gateways) {
                // What was recent still is, and a gateway counts a second of its own pause at most.
                gateway.storeMissedAt += gateway.storeMissedAt == NEVER ? 0 : 360_000;
                gateway.exhaustedAt += gateway.exhaustedAt == NEVER ? 0 : 360_000;
                Stream.of(gateway.links).forEach(Link::stoodStill);
            }
        }
    }

    private void after(int steps, Runnable action) {
        later.add(new Later(step + steps, action));
    }

    private Host anyHost() {
        return hosts[random.nextInt(hosts.length)];
    }

    /** Null for the name that a gateway gives to a sealed id's unknown instance. */
    Host host(String id) {
        return id.length() == 1 ? hosts[id.charAt(0) - 'A'] : null;
    }

    void log(Object subject, Object verb, Object object, Object detail) {
        if (story != null) {
            story.append("%n%4.1f s: %s %s %s %s".formatted(step / 10.0, subject, verb, object, detail));
        }
    }
}
