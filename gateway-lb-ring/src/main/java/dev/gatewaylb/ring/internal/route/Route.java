package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** An installed route: its configuration, its group's pins, and its counts, which outlive a refresh. */
public final class Route {

    private static final Log LOG = LogFactory.getLog(Route.class);
    private static final int SLOT_BITS = 12;
    private static final long SKEW_MILLIS = 30_000;

    private final RouteConfig config;
    private final Affinity affinity;
    private final Group group;
    private final Warnings warnings;
    private final TrafficCheck traffic;
    private final boolean keyWaits;
    private final long rebalancesSince;
    private final LongAdder[] decisions;
    private final LongAdder[] moves;
    private final AtomicLong turn;
    private final AtomicBoolean warnedOfBypass = new AtomicBoolean();

    /** Requests in flight by key. Keys that share a slot can only look hotter than they are. */
    private final @Nullable AtomicIntegerArray keyLoad;

    Route(RouteConfig config, Affinity affinity, Group group, Warnings warnings, @Nullable Route previous) {
        this.warnings = warnings;
        this.config = config;
        this.affinity = affinity;
        this.group = group;
        this.traffic = new TrafficCheck(config, warnings, group.service().clock());
        this.keyWaits = config.key().sources().stream().anyMatch(KeySource::waits);
        this.rebalancesSince = previous != null && previous.config.rebalance().equals(config.rebalance())
                ? previous.rebalancesSince
                : group.service().now();
        this.decisions = previous == null ? counters() : previous.decisions;
        this.moves = previous == null ? counters() : previous.moves;
        this.turn =
                previous == null ? new AtomicLong(ThreadLocalRandom.current().nextInt(1 << 20)) : previous.turn;
        AtomicIntegerArray load = previous == null ? null : previous.keyLoad;
        this.keyLoad = config.loadFactor() == 0 ? null : load != null ? load : new AtomicIntegerArray(1 << SLOT_BITS);
    }

    private static LongAdder[] counters() {
        return Stream.generate(LongAdder::new).limit(Reason.values().length).toArray(LongAdder[]::new);
    }

    public RouteConfig config() {
        return config;
    }

    public Affinity affinity() {
        return affinity;
    }

    public Group group() {
        return group;
    }

    public TrafficCheck traffic() {
        return traffic;
    }

    public Service service() {
        return group.service();
    }

    /** The name of the gateway's own cookie, if the route sets one. */
    public @Nullable String ownCookie() {
        KeySource carrier = affinity.carrier();
        return carrier == null || config.learn() != null ? null : carrier.name();
    }

    /** Whether a source of its key may take time to answer. */
    public boolean keyWaits() {
        return keyWaits;
    }

    /** Whether a session's retry goes to its own instance. By default it does where another would replace the session. */
    public boolean retriesStay() {
        return config.onRetry() == null
                ? config.learn() != null || group.holder() == Affinity.Holder.CLIENT
                : config.onRetry() == RouteConfig.OnRetry.STAY;
    }

    /** What to ask the {@link Decider} for a session. It changes nothing. */
    public Query query(Session session, @Nullable Set<String> eligible, Query.@Nullable Tried tried, long atTurn) {
        Query.Load load = keyLoad == null || session.pin() != null
                ? null
                : new Query.Load(config.loadFactor(), addKeyLoad(session.key(), 0));
        return new Query(
                session.key(),
                session.pin(),
                session.claims(),
                group.holder().shared(),
                config.failover(),
                eligible,
                tried,
                atTurn,
                load,
                config.rebalance().isZero()
                        ? null
                        : new Query.Rebalance(
                                config.rebalance().toMillis(),
                                Math.max(rebalancesSince, service().changedAt())));
    }

    /** The turn of the next request that has neither key nor pin. */
    public long turn() {
        return turn.get();
    }

    public long takeTurn() {
        return turn.getAndIncrement();
    }

    /** Adds to the key's requests in flight and returns them; always 0 without a load factor. */
    public int addKeyLoad(@Nullable String key, int requests) {
        return keyLoad == null || key == null
                ? 0
                : keyLoad.addAndGet((key.hashCode() * 0x9E3779B9) >>> (Integer.SIZE - SLOT_BITS), requests);
    }

    /** How many attempts were routed for this reason. */
    public long decisions(Reason reason) {
        return decisions[reason.index()].sum();
    }

    /** How many sessions were moved for this reason. */
    public long moves(Reason reason) {
        return moves[reason.index()].sum();
    }

    public void countDecision(Reason reason) {
        decisions[reason.index()].increment();
    }

    public void countMove(Reason reason) {
        moves[reason.index()].increment();
    }

    public void warnOfReplacedSession() {
        warnings.raise(
                Warnings.Code.RETRY_REPLACED_SESSION,
                config.name(),
                "",
                "On route '" + Printable.of(config.name())
                        + "', a session's request was retried on another instance, which answered with a cookie or an id."
                        + " That has probably replaced the session. Add on-retry: stay to the arguments of its Ring.");
    }

    /** Takes a pin that may come from another gateway. */
    public void checkClock(Pin pin, long now) {
        long ahead = Math.max(pin.created(), pin.lastUsed()) - now;
        if (ahead > SKEW_MILLIS) {
            warnings.raise(
                    Warnings.Code.CLOCK_SKEW,
                    config.service(),
                    "",
                    "A pin of " + Printable.of(config.service()) + " was written by a clock that is at least "
                            + ahead / 1000
                            + " s ahead of this gateway's. Idle sessions may expire early or late. Synchronize the gateways' clocks, as with NTP.");
        }
    }

    public void warnOfBypass() {
        if (warnedOfBypass.compareAndSet(false, true)) {
            LOG.warn(
                    "A request on route '" + Printable.of(config.name())
                            + "' never reached the ring's load balancer for " + config.service()
                            + ", so it was not sticky. Does a filter change its target, or replace Spring's load-balancer filter?");
        }
    }
}
