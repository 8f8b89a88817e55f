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
import dev.gatewaylb.ring.internal.cluster.Stall;
import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpHeaders;

/** An installed route: its configuration, its group's pins, and its counts, which outlive a refresh. */
public final class Route {

    private static final Log LOG = LogFactory.getLog(Route.class);
    private static final int SLOT_BITS = 12;
    private static final long SKEW_MILLIS = 30_000;

    private final RouteConfig config;
    private final Affinity affinity;
    private final Group group;
    private final List<Group> groups;
    private final BodyBudget bodies;
    private final Seats seats;
    private final Matches matches;
    private final boolean counts;
    private final Warnings warnings;
    private final TrafficCheck traffic;
    private final boolean keyWaits;
    private final long rebalancesSince;
    private final LongAdder[] decisions;
    private final LongAdder[] moves;
    private final AtomicLong turn;
    private final AtomicBoolean warnedOfBypass = new AtomicBoolean();
    private final AtomicBoolean warnedOfLimit = new AtomicBoolean();
    private final AtomicLong ownFaultMinute = new AtomicLong();
    private final Stall.Tally tally = new Stall.Tally();

    /** Requests in flight by key. Keys that share a slot can only look hotter than they are. */
    private final @Nullable AtomicIntegerArray keyLoad;

    Route(
            RouteConfig config,
            Affinity affinity,
            List<Group> groups,
            BodyBudget bodies,
            Seats seats,
            Matches matches,
            Warnings warnings,
            @Nullable Route previous) {
        this.warnings = warnings;
        this.config = config;
        this.affinity = affinity;
        this.group = groups.get(0);
        this.groups = groups;
        this.bodies = bodies;
        this.seats = seats;
        this.matches = matches;
        this.counts = Seats.counts(config, affinity);
        this.traffic = new TrafficCheck(config, warnings, group.service());
        this.keyWaits = Stream.concat(config.key().sources().stream(), Stream.ofNullable(config.learn()))
                        .anyMatch(KeySource::waits)
                || matches.waits();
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

    /** Its own group, and then those of its former ones that have a table. */
    List<Group> groups() {
        return groups;
    }

    public BodyBudget bodies() {
        return bodies;
    }

    public Matches matches() {
        return matches;
    }

    public Seats seats() {
        return seats;
    }

    /** Whether each of its sessions is one pin that the gateway holds. */
    public boolean counts() {
        return counts;
    }

    /** Whether it matters how many sessions an instance has. */
    public boolean hasSeats() {
        return counts && (service().members().limited() || service().settings().leastSessions());
    }

    /** Whether a request without a pin may begin a session: by its key, or by an id or a cookie that the backend issues. */
    public boolean mayBegin(Session session) {
        return session.claims()
                || config.ids() != null
                || (session.key() == null
                        && config.key().sources().stream().anyMatch(source -> source.kind() == KeySource.Kind.COOKIE));
    }

    /** Begins a request's session. {@code carried} gives the values that the request has in a place. */
    public Session session(Function<KeySource, List<String>> carried, @Nullable String key) {
        return affinity.session(groups, carried, key);
    }

    /** The key that a response gives its client in a cookie or a header; null if it gives none that can be pinned. */
    public @Nullable String issuedKey(RequestView request, boolean hasKey, HttpHeaders response) {
        String key = group.holder().stored() ? config.key().issuedBy(request, hasKey, response, service()) : null;
        return key == null || RequestText.tooLong(key) ? null : key;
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

    /** Whether a source of its key or its matches may take time to answer. */
    public boolean keyWaits() {
        return keyWaits;
    }

    /** Whether a session's retry goes to its own instance. By default it does wherever there are pins. */
    public boolean retriesStay() {
        return config.onRetry() == null
                ? group.holder() != Affinity.Holder.NOBODY || !config.failover()
                : config.onRetry() == RouteConfig.OnRetry.STAY;
    }

    public Stall.Tally tally() {
        return tally;
    }

    /** What to ask the {@link Decider} for a session. It changes nothing. */
    public Query query(
            Session session,
            @Nullable Set<String> eligible,
            Query.@Nullable Tried tried,
            long atTurn,
            @Nullable String version,
            Query.@Nullable Seating seating) {
        Query.Load load = keyLoad == null || session.pin() != null
                ? null
                : new Query.Load(config.loadFactor(), addKeyLoad(session.key(), 0));
        return new Query(
                session.key(),
                session.pin(),
                session.claims(),
                group.holder().shared() ? config.ttl() : null,
                config.failover(),
                eligible,
                tried,
                atTurn,
                load,
                config.rebalance().isZero()
                        ? null
                        : new Query.Rebalance(
                                config.rebalance().toMillis(),
                                Math.max(rebalancesSince, service().changedAt())),
                version,
                session.refusals(),
                seating);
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
                        + " That has probably replaced the session. Set on-retry: stay in the arguments of its Ring.");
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

    /** It logs at most once a minute. */
    public void warnOfOwnFault(Throwable error) {
        long minute = service().now() / 60_000;
        if (ownFaultMinute.getAndSet(minute) != minute) {
            LOG.warn("A request on route '" + Printable.of(config.name()) + "' failed in the gateway itself, so no"
                    + " instance is blamed: " + Printable.of(NestedExceptionUtils.getMostSpecificCause(error)));
        }
    }

    /**
     * Logs an instance's {@code ring-max-sessions} that this route cannot honour. It arrives after start-up, so it
     * cannot be refused.
     */
    void warnOfUncountedLimit() {
        if (!counts && service().members().limited() && warnedOfLimit.compareAndSet(false, true)) {
            LOG.warn("Instances of " + Printable.of(config.service()) + " have ring-max-sessions, but route '"
                    + Printable.of(config.name())
                    + "' cannot count its sessions, and may pass that. Use sticky: auto, with either learn or key.");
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
