package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.cluster.Liveness.Intake;
import dev.gatewaylb.ring.internal.cluster.Liveness.Verdict;
import dev.gatewaylb.ring.internal.cluster.Presence.Place;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * This gateway's one record of an identity. It outlives ring rebuilds, route refreshes and its absence from a list.
 *
 * <p>It holds the answers to two independent questions, {@link Liveness} and {@link Presence}. Events change them one at a
 * time, under this object's lock, and each publishes immutable values. Requests read those and take no lock.
 */
public final class Member {

    /** What operators see. Where several apply, the first one here. */
    public enum State {
        LINGERING,
        UNHEALTHY,
        EJECTED,
        SUSPECT,
        DRAINING,
        TRIAL,
        WARMING,
        ACTIVE;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public static final int NO_LIMIT = Integer.MAX_VALUE;

    private static final long REFUSAL_MEMORY = 60_000;

    /**
     * The lowest weight during warm-up. It is above 0, so that a service whose instances have all just joined can still
     * serve.
     */
    private static final double COLDEST = 0.001;

    // The counters are plain fields rather than atomic objects, which saves each request several cache misses.
    static final AtomicIntegerFieldUpdater<Member> IN_FLIGHT =
            AtomicIntegerFieldUpdater.newUpdater(Member.class, "inFlight");
    static final AtomicIntegerFieldUpdater<Member> OWED = AtomicIntegerFieldUpdater.newUpdater(Member.class, "owed");

    private volatile int inFlight;

    /**
     * The requests and probes that it has not answered since its last answer. Racing requests may count as one, which
     * saves each a memory fence.
     */
    volatile int owed;

    /** The decision for its sessions, while it is active or warming and needs no match; otherwise null. */
    volatile @Nullable Decision ifWell;

    final LongAdder answers = new LongAdder();
    final AtomicBoolean trialTaken = new AtomicBoolean();
    final OutlierDetector.Watch watch = new OutlierDetector.Watch();

    /** The attempts that wait for its answer, and that their stack can end. */
    final Set<Attempt> waiting = ConcurrentHashMap.newKeySet();

    /** Whether it was active at its service's latest review. */
    volatile boolean settled;

    final Service service;
    private final long token;
    private final AtomicInteger moves = new AtomicInteger();
    private final @Nullable Decision[] decisions = new Decision[Reason.values().length];
    private volatile long lastCookie;
    private volatile long refusingUntil;
    private final AtomicInteger reserved = new AtomicInteger();

    private Liveness liveness = new Liveness();
    private volatile Verdict verdict;
    private volatile Presence presence;

    /** The verdict of the application's active health check; null without one. */
    private volatile @Nullable Boolean passes;

    /** The state that the log last named. */
    private @Nullable State logged;

    Member(Service service, Instance instance) {
        this.service = service;
        this.token = Identities.tokenOf(instance.id());
        this.presence = new Presence(instance);
        this.verdict = liveness.verdict(Ejection.DEFAULT, false);
    }

    synchronized void changeLiveness(Consumer<Liveness> event) {
        event.accept(liveness);
        if (listed()) {
            publish(presence, service.now());
        } else {
            changePresence(same -> {});
        }
    }

    synchronized void changePresence(Consumer<Presence> event) {
        long now = service.now();
        Presence next = presence.clone();
        event.accept(next);
        boolean returns = presence.gone(now) && !next.gone(now) && waiting.isEmpty();
        if (returns || !next.instance.address().equals(presence.instance.address())) {
            // The instance may now be another process, so its earlier faults no longer count.
            liveness = new Liveness();
            owed = 0;
            passes = null;
        }
        if (liveness.verdict(service.settings().ejection(), isUnhealthy(presence))
                        .state()
                == Liveness.State.LOST) {
            // Once it is not listed either, its address is free for another application.
            next.vacate(now);
        }
        next.review(service.settings(), service.identities().listedAt(), now);
        publish(next, now);
    }

    private void publish(Presence next, long now) {
        verdict = liveness.verdict(service.settings().ejection(), isUnhealthy(next));
        presence = next;
        State state = next.gone(now) ? null : state(now);
        ifWell = (state == State.ACTIVE || state == State.WARMING) && !next.exclusive ? because(Reason.PINNED) : null;
        if (logged != null && logged != state) {
            service.log().state(this, logged, state);
        }
        logged = state;
    }

    private boolean isUnhealthy(Presence at) {
        return Boolean.FALSE.equals(passes) && at.place == Place.LISTED;
    }

    /** Takes its service's new settings. */
    synchronized void configure() {
        liveness = service.settings().ejection().isOff() ? new Liveness() : liveness;
        changePresence(same -> {});
    }

    /** An operator's drain; null ends it. */
    public void drain(@Nullable Drain drain) {
        changePresence(next -> next.requested = drain);
    }

    /** Backdates its drain by the registry or the split, because another gateway saw that begin earlier. */
    public void drainingSince(long began) {
        changePresence(next -> next.declaredAt =
                next.declaredAt == Presence.NEVER ? Presence.NEVER : Math.min(next.declaredAt, began));
    }

    /** Ends its linger, since it has stopped or another has its address. It does nothing to a listed member. */
    public void vacate() {
        changePresence(next -> next.vacate(service.now()));
    }

    /** The verdict of the application's active health check; null for none. */
    public void healthChecked(@Nullable Boolean healthy) {
        changeLiveness(same -> passes = healthy);
    }

    Verdict verdict() {
        return verdict;
    }

    Presence presence() {
        return presence;
    }

    public State state(long now) {
        Verdict alive = verdict;
        if (!listed()) {
            return State.LINGERING;
        } else if (alive.state() != Liveness.State.UP) {
            return unhealthy() ? State.UNHEALTHY : lost() ? State.EJECTED : State.SUSPECT;
        } else if (draining()) {
            return State.DRAINING;
        } else if (alive.intake() != Intake.OPEN) {
            return State.TRIAL;
        }
        return now < presence.warmAt ? State.WARMING : State.ACTIVE;
    }

    public String id() {
        return presence.instance.id();
    }

    /** Its name among the {@link Identities}. */
    public long token() {
        return token;
    }

    public Instance instance() {
        return presence.instance;
    }

    /** Null without a split, and if its metadata names none. */
    public @Nullable String version() {
        return presence.version;
    }

    public boolean lost() {
        return verdict.state() == Liveness.State.LOST;
    }

    public boolean doubted() {
        return verdict.state() == Liveness.State.SUSPECT;
    }

    /** Whether it refuses connections, and will within about a second either accept them again or be lost. */
    public boolean confirming() {
        return verdict.confirming();
    }

    boolean unhealthy() {
        return isUnhealthy(presence);
    }

    /** Whether the application's suppliers leave it out merely because they have not checked its health yet. */
    boolean awaitsCheck() {
        return passes == null && service.checksHealth();
    }

    /**
     * True if it is lost and the pin is older than the loss. A newer pin means that another gateway has reached it
     * since, so it has probably restarted.
     */
    boolean isLostTo(Pin pin, long now) {
        return lost() && !(verdict.mayBeBackAfter() < pin.created() && pin.created() <= now);
    }

    public boolean listed() {
        return presence.place == Place.LISTED;
    }

    /** True if this gateway's registry does not list it, and it is known only from another gateway or a pin. */
    public boolean adopted() {
        return presence.place == Place.LINGERING && presence.leftAt == Presence.NEVER;
    }

    public boolean gone(long now) {
        return presence.gone(now);
    }

    public boolean draining() {
        return presence.drain != null;
    }

    /** Its drain, whatever the cause, with the deadline that applies. */
    public @Nullable Drain drain() {
        return presence.drain;
    }

    /** Whether an operator drained it, as opposed to its metadata. */
    public boolean drained() {
        return presence.requested != null;
    }

    /** Whether the split drains it: its version has no share, or is recalled. */
    public boolean shareless() {
        return presence.shareless;
    }

    /** Since when the registry or the split drains it, if either does. */
    public OptionalLong drainingSince() {
        long since = presence.declaredAt;
        return since == Presence.NEVER ? OptionalLong.empty() : OptionalLong.of(since);
    }

    /** The fraction of its weight that applies now. It rises to 1 during warm-up. */
    public double warmth(long now) {
        Presence at = presence;
        return now >= at.warmAt
                ? 1
                : Math.max(COLDEST, (double) (now - at.opensAt) / (double) (at.warmAt - at.opensAt));
    }

    /** Whether it is within its join delay. */
    boolean isJoining(long now) {
        Presence at = presence;
        return now < at.warmAt && now < at.opensAt;
    }

    public Decision because(Reason reason) {
        // Racing threads make equal immutable values.
        Decision decision = decisions[reason.index()];
        if (decision == null) {
            decision = new Decision(this, reason);
            decisions[reason.index()] = decision;
        }
        return decision;
    }

    public int inFlight() {
        return inFlight;
    }

    public int maxSessions() {
        int ofService = service.settings().maxSessions();
        return requireNonNullElse(instance().maxSessions(), ofService == 0 ? NO_LIMIT : ofService);
    }

    /** The seats that are held for sessions which have no pin yet. */
    public AtomicInteger reserved() {
        return reserved;
    }

    /** It has answered a request that would have begun a session with 503 or 429. */
    public void refusedASession(long now) {
        refusingUntil = now + REFUSAL_MEMORY;
    }

    boolean refusesSessions(long now) {
        return now < refusingUntil;
    }

    /** How many requests it has answered. */
    public long answers() {
        return answers.sum();
    }

    /**
     * Counts the cookie sessions that this gateway has moved off it. A response compares two readings to see whether a
     * move happened meanwhile.
     */
    public int moves() {
        return moves.get();
    }

    public void countMove() {
        moves.incrementAndGet();
    }

    /** When a session that is pinned here by a cookie was last seen, in epoch milliseconds; 0 if never. */
    public long lastCookie() {
        return lastCookie;
    }

    public void sawCookie(long now) {
        if (lastCookie != now) {
            lastCookie = now;
        }
    }
}
