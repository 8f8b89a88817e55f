package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** An instance with its state on this gateway, which outlives ring rebuilds and route refreshes. */
public final class Member {

    /** What operators see. Where several apply, the first one here. */
    public enum State {
        EJECTED,
        LINGERING,
        UNHEALTHY,
        SUSPECT,
        DRAINING,
        TRIAL,
        WARMING,
        ACTIVE;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Above 0, which would mean absent: a service whose instances all just joined must serve. */
    private static final double COLDEST = 0.001;

    private static final long LISTED = Long.MAX_VALUE;

    final Health health = new Health();
    final Silence silence = new Silence();
    final Retirement retirement = new Retirement();
    final AtomicInteger inFlight = new AtomicInteger();
    final LongAdder answers = new LongAdder();

    private final AtomicInteger moves = new AtomicInteger();
    private final @Nullable Decision[] decisions = new Decision[Reason.values().length];
    private final long token;
    private volatile Instance instance;
    private volatile long joinedAt;
    private volatile long warmAt;
    private volatile long lingersUntil = LISTED;
    private volatile boolean vacated;
    private volatile long vacatedAt;
    private volatile @Nullable String version;

    /** Whether it was active at its service's latest review. */
    volatile boolean settled;

    /** The active health check's verdict; null without one. */
    private volatile @Nullable Boolean passes;

    private final BooleanSupplier checksHealth;

    private volatile long lastCookie;

    Member(Instance instance, BooleanSupplier checksHealth) {
        this.instance = instance;
        this.token = Identities.tokenOf(instance.id());
        this.checksHealth = checksHealth;
    }

    public String id() {
        return instance.id();
    }

    /** Its name among the {@link Identities}. */
    public long token() {
        return token;
    }

    public Instance instance() {
        return instance;
    }

    public int inFlight() {
        return inFlight.get();
    }

    /** How many requests it has answered. */
    public long answers() {
        return answers.sum();
    }

    /** When a session that is pinned here by a cookie was last seen, in epoch milliseconds; 0 if never. */
    public long lastCookie() {
        return lastCookie;
    }

    /** Whether an operator drained it, as opposed to its metadata. */
    public boolean drained() {
        return retirement.requested != null;
    }

    /** Its drain, whatever the cause, with the deadline that applies. */
    public @Nullable Drain drain() {
        return retirement.drain;
    }

    /** Since when the registry or the split drains it, if either does. */
    public OptionalLong drainingSince() {
        return retirement.declaredAt();
    }

    /** Whether the split drains it: its version has no share, or is recalled. */
    public boolean shareless() {
        return retirement.shareless;
    }

    /** Null without a split, and if its metadata names none. */
    public @Nullable String version() {
        return version;
    }

    /** Returns whether it changed. */
    boolean readVersion(Split split) {
        String before = version;
        version = split.isOn() ? instance.label(split.by()) : null;
        return !Objects.equals(before, version);
    }

    public State state(long now) {
        if (ejected(now)) {
            return State.EJECTED;
        } else if (!listed()) {
            return State.LINGERING;
        } else if (unhealthy()) {
            return State.UNHEALTHY;
        } else if (silence.suspect()) {
            return State.SUSPECT;
        } else if (draining()) {
            return State.DRAINING;
        } else if (health.onTrial(now)) {
            return State.TRIAL;
        }
        return now < warmAt ? State.WARMING : State.ACTIVE;
    }

    /** The part of its weight that it bears now, up to 1. */
    public double warmth(long now) {
        long end = warmAt;
        return now >= end ? 1 : Math.max(COLDEST, (double) (now - joinedAt) / (double) (end - joinedAt));
    }

    /** Whether it is within its join delay, so that other gateways may not know it yet. */
    boolean isJoining(long now) {
        return now < warmAt && now < joinedAt;
    }

    long warmAt() {
        return warmAt;
    }

    public boolean draining() {
        return retirement.drain != null || instance.draining();
    }

    boolean ejected(long now) {
        return health.ejected(now) || silence.lost() || vacated;
    }

    /** Whether it lingers in name only: its address may be another application's, and gets nothing more. */
    public boolean vacated() {
        return vacated;
    }

    void vacate(long now) {
        vacatedAt = now;
        vacated = true;
    }

    boolean down(long now) {
        return ejected(now) || unhealthy();
    }

    /** Whether a pin was made after all that this gateway holds against it, as by a gateway that has found it back. */
    boolean mayBeBack(Pin pin, long now) {
        long lostAt = vacated ? vacatedAt : health.failedAt();
        return lostAt < pin.created() && pin.created() <= now && (vacated || !(silence.suspect() || unhealthy()));
    }

    boolean unhealthy() {
        return Boolean.FALSE.equals(passes) && listed();
    }

    public boolean listed() {
        return lingersUntil == LISTED;
    }

    public boolean gone(long now) {
        return now >= lingersUntil;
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

    /** Returns whether its address changed. */
    boolean update(Instance latest) {
        boolean moved = !latest.address().equals(instance.address());
        if (moved) {
            health.reset();
            silence.end();
        }
        instance = latest;
        return moved;
    }

    /** {@code joined} is when its join delay ends, and {@code warm} when its warm-up does, or 0 if it has neither. */
    void join(long joined, long warm) {
        joinedAt = joined;
        warmAt = warm;
        lingersUntil = LISTED;
        if (vacated) {
            // Nothing has asked it since.
            silence.end();
        }
        vacated = false;
    }

    long joinedAt() {
        return joinedAt;
    }

    void lingerUntil(long time) {
        lingersUntil = time;
    }

    /** Whether the application's suppliers leave it out merely because they have not checked its health yet. */
    boolean awaitsCheck() {
        return passes == null && checksHealth.getAsBoolean();
    }

    void setVerdict(@Nullable Boolean passes) {
        this.passes = passes;
    }

    /** How many cookie sessions this gateway has moved off it. Only a change means anything. */
    public int moves() {
        return moves.get();
    }

    public void countMove() {
        moves.incrementAndGet();
    }

    public void sawCookie(long now) {
        if (lastCookie != now) {
            lastCookie = now;
        }
    }
}
