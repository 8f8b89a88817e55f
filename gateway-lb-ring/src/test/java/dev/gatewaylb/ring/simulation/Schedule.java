package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** A few seconds in the life of a small fleet behind two or three gateways, with the faults that one seed picks. */
final class Schedule {

    static final long NEVER = Long.MIN_VALUE / 2;

    private static final int SECONDS = 24;
    private static final long[] SKEWS = {600_000, -600_000, 45_000, -3_000};

    private record Later(int second, Runnable action) {}

    final SplittableRandom random;
    final Setup setup;
    final Oracle oracle;
    final Host[] hosts = new Host[4];
    final Visitor[] users = new Visitor[5];
    final Map<Digest, Pin> pins = new HashMap<>();
    final boolean idsAreAddresses;
    final boolean skewed;

    /** The true time. */
    long now = 1_900_000_000_000L;

    int second;
    long requests;
    /** Whether there has been any fault yet. */
    boolean troubled;

    boolean storeFailed;
    int storeBackAt = -1;

    private final Gateway[] gateways;
    private final List<Later> later = new ArrayList<>();
    private final List<Exchange> waiting = new ArrayList<>();
    private final StringBuilder story;
    /** Most faults befall one host, so that they meet. */
    private final Host unlucky;

    private boolean idled;
    private boolean listChanged;

    /** {@code story} gets every event, unless it is null. */
    Schedule(long seed, List<Setup> setups, Map<Oracle.Case, LongAdder> reached, StringBuilder story) {
        this.random = new SplittableRandom(seed);
        this.setup = setups.get(random.nextInt(setups.size()));
        this.oracle = new Oracle(this, reached);
        this.story = story;
        this.idsAreAddresses = random.nextBoolean();
        this.skewed = random.nextInt(4) == 0;
        for (int i = 0; i < hosts.length; i++) {
            hosts[i] = new Host(i, String.valueOf((char) ('A' + i)));
            hosts[i].listed = i < 3;
        }
        this.unlucky = anyHost();
        Arrays.setAll(users, i -> new Visitor(i, "user-" + random.nextInt(1000) + '.' + i));
        this.gateways = new Gateway[random.nextInt(4) == 0 ? 3 : 2];
        Arrays.setAll(gateways, i -> new Gateway(this, i, skewed && i == 0 ? SKEWS[random.nextInt(SKEWS.length)] : 0));
        log(setup.route(), setup.linger(), "linger, and a skew of", gateways[0].skew);
    }

    void run() {
        for (Gateway gateway : gateways) {
            gateway.start();
        }
        for (second = 0; second < SECONDS; second++) {
            now += 1000;
            for (int i = 0; i < later.size(); i++) {
                if (later.get(i).second() == second) {
                    later.get(i).action().run();
                }
            }
            if (setup.releases() && random.nextInt(8) == 0) {
                release();
            }
            if (second > 0 && random.nextInt(second < 12 ? 3 : 5) == 0) {
                fault(random.nextBoolean() ? unlucky : anyHost(), gateways[random.nextInt(gateways.length)]);
            }
            for (Gateway gateway : gateways) {
                if (listChanged) {
                    gateway.readRegistry();
                }
                gateway.tick();
            }
            listChanged = false;
            waiting.removeIf(Exchange::resume);
            visit();
        }
    }

    /** Each user makes at most one request a second, which is how long a gateway trusts its copy of a shared pin. */
    private void visit() {
        int first = random.nextInt(users.length);
        for (int i = random.nextInt(4); i > 0; i--) {
            // The last user comes late, and so begins a session amid the faults.
            Visitor user = users[(first + i) % (second < 8 ? users.length - 1 : users.length)];
            int at = setup.mode() == Setup.Mode.MEMORY ? user.index : random.nextInt(6);
            now++;
            requests++;
            Exchange exchange = new Exchange(this, gateways[at % gateways.length], user);
            if (exchange.send()) {
                waiting.add(exchange);
            }
        }
    }

    private void fault(Host host, Gateway gateway) {
        troubled = true;
        int brief = 1 + random.nextInt(7);
        int lasting = 2 + random.nextInt(24);
        switch (random.nextInt(setup.mode() == Setup.Mode.STORE ? 18 : 14)) {
            case 0 -> interrupt(host, Host.State.FROZEN, brief);
            case 1, 2 -> interrupt(host, Host.State.FROZEN, lasting + 5);
            case 3 -> interrupt(host, Host.State.BROKEN, lasting);
            case 4 -> interrupt(host, Host.State.STOPPED, lasting);
            case 5 -> cut(gateway, List.of(host), lasting);
            case 6 -> cut(gateway, List.of(hosts), lasting);
            case 7 -> list(host, !host.listed);
            case 8 -> replace(host, random.nextInt(4), brief);
            case 9 -> {
                log(host, "drains:", !host.draining, "");
                host.draining = !host.draining;
                listChanged = true;
            }
            case 10, 11 -> {
                log(gateway, "hears no registry for", lasting, "s");
                gateway.stale = true;
                after(lasting, () -> {
                    gateway.stale = false;
                    gateway.readRegistry();
                });
            }
            case 12 -> {
                log(gateway, "restarts", "", "");
                gateway.start();
            }
            case 13 -> idle();
            case 14 -> cutStore(List.of(gateway), lasting);
            case 15 -> cutStore(List.of(gateways), lasting);
            default -> losePins();
        }
    }

    /** A new split, which reaches the gateways over a few seconds. */
    private void release() {
        double canary = 25.0 * random.nextInt(5);
        Split split = new Split(
                "version",
                Map.of("old", 100 - canary, "new", canary),
                random.nextInt(3) == 0 ? Set.of("new") : Set.of());
        for (Gateway gateway : gateways) {
            after(1 + random.nextInt(3), () -> {
                log(gateway, "has", split, "");
                gateway.refresh(split);
            });
        }
    }

    private void interrupt(Host host, Host.State state, int seconds) {
        if (host.state == Host.State.RUNNING) {
            become(host, state);
            after(seconds, () -> {
                if (host.state == state) {
                    become(host, Host.State.RUNNING);
                }
            });
        }
    }

    private void become(Host host, Host.State state) {
        log(host, "is", state, "");
        host.state = state;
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
            host.leftAt = listed ? NEVER : now;
            listChanged = true;
        }
    }

    private void cut(Gateway gateway, List<Host> from, int seconds) {
        log(gateway, "is cut off from", from, seconds);
        from.forEach(host -> gateway.link(host).cut = true);
        after(seconds, () -> from.forEach(host -> gateway.link(host).cut = false));
    }

    private void cutStore(List<Gateway> from, int seconds) {
        log("The store", "is cut off from", from, seconds);
        storeFailed = true;
        from.forEach(gateway -> gateway.reachesStore = false);
        after(seconds, () -> {
            from.forEach(gateway -> gateway.reachesStore = true);
            storeBackAt = second;
        });
    }

    private void losePins() {
        storeFailed = true;
        for (Visitor user : users) {
            if (random.nextBoolean() && pins.remove(user.storedAs()) != null) {
                log("The store", "loses", user, "");
                user.lost = true;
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
            // A gateway's own pause is no instance's silence.
            Stream.of(gateways).flatMap(each -> Stream.of(each.links)).forEach(link -> link.owed = -1);
        }
    }

    private void after(int seconds, Runnable action) {
        later.add(new Later(second + seconds, action));
    }

    private Host anyHost() {
        return hosts[random.nextInt(hosts.length)];
    }

    Host host(String id) {
        return hosts[id.charAt(0) - 'A'];
    }

    void log(Object subject, Object verb, Object object, Object detail) {
        if (story != null) {
            story.append("%n%2d s: %s %s %s %s".formatted(second, subject, verb, object, detail));
        }
    }
}
