package dev.gatewaylb.ring.balancer;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.Printable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.ManagedPinStore;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The pins that a service's routes with one group name share. It outlives route refreshes. */
@Internal
public final class Group {

    private static final Log LOG = LogFactory.getLog(Group.class);
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);

    private final Service service;
    private final String name;
    private final Sticky sticky;
    private final @Nullable ManagedPinStore store;
    private final Duration patience;

    /** One entry for each open stream, so bounded by the gateway's connections. */
    private final Set<Visit> streams = ConcurrentHashMap.newKeySet();

    private volatile Duration ttl;
    private volatile long maxPins;
    private long droppedAtWarning;
    private long nextWarning;

    Group(Service service, RouteSpec spec, @Nullable ManagedPinStore store, Duration patience) {
        this.service = service;
        this.name = spec.group();
        this.sticky = spec.sticky();
        this.ttl = spec.ttl();
        this.maxPins = spec.maxPins();
        this.store = store;
        this.patience = patience;
    }

    public Service service() {
        return service;
    }

    public String name() {
        return name;
    }

    public Sticky sticky() {
        return sticky;
    }

    public Duration ttl() {
        return ttl;
    }

    public long maxPins() {
        return maxPins;
    }

    /** The pins by key; null unless the mode is {@link Sticky#stored()}. */
    public @Nullable ManagedPinStore store() {
        return sticky.stored() ? store : null;
    }

    /** Whether a stream through this gateway has kept a cookie's pin in use. No cookie can be renewed mid-stream. */
    public boolean keptAlive(Pin pin) {
        return store != null && store.cached(Digest.of(sessionOf(pin))) != null;
    }

    /** Stands in for the key of a session that has only its cookie. */
    static String sessionOf(Pin pin) {
        return pin.instance() + '@' + pin.created();
    }

    Duration patience() {
        return patience;
    }

    void streamOpened(Visit visit) {
        streams.add(visit);
    }

    void streamClosed(Visit visit) {
        streams.remove(visit);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail, and nothing waits for a renewal.
    void keepAlive(@Nullable Digest key, Pin pin) {
        ManagedPinStore pins = store;
        if (pins == null) {
            return;
        }
        if (sticky == Sticky.COOKIE) {
            pins.put(Digest.of(sessionOf(pin)), pin.instance(), patience);
        } else if (key != null) {
            Pin held = pins.cached(key);
            if (held != null) {
                pins.renew(key, held);
            } else {
                pins.find(key, patience).thenAccept(found -> found.ifPresent(live -> pins.renew(key, live)));
            }
        }
    }

    void configure(RouteSpec spec) {
        if (store != null && (!ttl.equals(spec.ttl()) || maxPins != spec.maxPins())) {
            store.limit(spec.ttl(), spec.maxPins());
        }
        ttl = spec.ttl();
        maxPins = spec.maxPins();
    }

    void renewStreams() {
        if (!streams.isEmpty()) {
            long due = service.now() - ttl.toMillis() / 8;
            streams.forEach(visit -> visit.keepAlive(due));
        }
    }

    void maintain() {
        if (store != null) {
            store.maintain();
            warnOfDrops(store.dropped(), service.now());
        }
    }

    private void warnOfDrops(long dropped, long now) {
        if (dropped > droppedAtWarning && now >= nextWarning) {
            LOG.warn("Group " + Printable.of(name) + " of " + Printable.of(service.id()) + " is at max-pins, " + maxPins
                    + ", and dropped " + (dropped - droppedAtWarning)
                    + " pins. Raise it or shorten ttl, unless this is a flood of one-off keys.");
            droppedAtWarning = dropped;
            nextWarning = now + WARNING_INTERVAL.toMillis();
        }
    }

    void close() {
        if (store != null) {
            store.close();
        }
    }
}
