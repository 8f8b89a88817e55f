package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The pins that a service's routes with one group name share. It outlives route refreshes. */
public final class Group {

    private static final Log LOG = LogFactory.getLog(Group.class);
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);

    private final Service service;
    private final String name;
    private final Sticky sticky;
    private final @Nullable ManagedPinStore store;
    private final Duration timeout;
    private final @Nullable OpenStreams streams;

    private volatile Duration ttl;
    private volatile long maxPins;
    private long droppedAtWarning;
    private long nextWarning;

    Group(Service service, RouteSpec spec, @Nullable ManagedPinStore store, Duration timeout) {
        this.service = service;
        this.name = spec.group();
        this.sticky = spec.sticky();
        this.ttl = spec.ttl();
        this.maxPins = spec.maxPins();
        this.store = store;
        this.timeout = timeout;
        this.streams = store == null ? null : new OpenStreams(this, store);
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
        return streams != null && streams.keptAlive(pin);
    }

    /** Stands in for the key of a session that has only its cookie. */
    static String sessionOf(Pin pin) {
        return pin.instance() + '@' + pin.created();
    }

    Duration timeout() {
        return timeout;
    }

    /** Null where there are no pins to keep alive. */
    @Nullable
    OpenStreams streams() {
        return streams;
    }

    void configure(RouteSpec spec) {
        if (store != null && (!ttl.equals(spec.ttl()) || maxPins != spec.maxPins())) {
            store.limit(spec.ttl(), spec.maxPins());
        }
        ttl = spec.ttl();
        maxPins = spec.maxPins();
    }

    void renewStreams() {
        if (streams != null) {
            streams.renew();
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
