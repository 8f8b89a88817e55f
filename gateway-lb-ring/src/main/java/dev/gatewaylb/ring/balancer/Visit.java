package dev.gatewaylb.ring.balancer;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.ManagedPinStore;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request's handle. Each attempt begins with {@link #next}, may report one outcome, and is counted in flight until
 * the next attempt or {@link #end}. Those calls come one after another, but for {@code end}: a client can go at any time.
 *
 * <p>A pin whose instance left the registry moves before the request is sent. One whose instance only failed moves once
 * the stand-in has answered, so that a gateway that can reach nobody scatters nothing.
 */
@Internal
public final class Visit {

    private record Attempt(
            Member member, boolean refused, @Nullable Attempt earlier) {}

    /** How often a request yields to another's write before it goes its own way. */
    private static final int ROUNDS = 3;

    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    // Flags, in one field because a visit is allocated for every request.
    private static final int ISSUED = 1;
    private static final int LOOKED_UP = 1 << 1;
    private static final int CAUGHT_UP = 1 << 2;
    private static final int CLAIMED = 1 << 3;
    private static final int TRIAL = 1 << 4;
    private static final int STREAM = 1 << 5;
    private static final int ENDED = 1 << 6;
    private static final int DRY = 1 << 7;
    private static final int UNCOUNTED = 1 << 8;

    private final RingRoute route;
    private @Nullable String key;
    private @Nullable String fallback;
    private @Nullable Digest digest;
    private @Nullable Pin pin;
    private @Nullable Attempt attempts;
    private @Nullable Decision current;
    private int flags;
    private int waitedMicros;
    private int answersBefore;
    private long keptAliveAt;

    Visit(RingRoute route, @Nullable String key, @Nullable String issuedId, @Nullable Pin carried) {
        this.route = route;
        this.pin = carried;
        this.fallback = issuedId == null ? null : key;
        this.flags = issuedId == null ? 0 : ISSUED;
        use(issuedId == null ? key : issuedId);
    }

    private void use(@Nullable String value) {
        key = value;
        boolean needed = route.spec().sticky().stored() || route.spec().loadFactor() != 0;
        digest = value != null && needed ? Digest.of(value) : null;
    }

    /** Before the first attempt, for a request whose end nobody will see: it holds nothing, and needs no {@link #end}. */
    public void uncounted() {
        set(UNCOUNTED);
    }

    /** The session's pin as this request knows it. */
    public @Nullable Pin pin() {
        return pin;
    }

    /**
     * Begins an attempt. The future is already complete unless a shared store or the registry had to be asked.
     *
     * @param eligible the identities that the application's suppliers allow; null allows all
     */
    public CompletableFuture<Decision> next(@Nullable Set<String> eligible) {
        if (current != null) {
            release(false);
        }
        long now = route.group().service().now();
        ManagedPinStore store = route.group().store();
        if (store != null && digest != null) {
            Pin cached = store.cached(digest, now);
            if (cached != null) {
                pin = cached;
            } else if (pin == null && !is(LOOKED_UP) && is(ISSUED | DRY)) {
                return lookUp(store, digest, eligible);
            }
        }
        return settle(eligible, ROUNDS, now);
    }

    /** The same, but a retry that has nobody left to try starts over, rather than fail. */
    public CompletableFuture<Decision> next(@Nullable Set<String> eligible, boolean mayStartOver) {
        if (mayStartOver && (current != null || attempts != null)) {
            release(false);
            if (Decider.decide(this, eligible, route.group().service().now()).member() == null) {
                attempts = null;
            }
        }
        return next(eligible);
    }

    private CompletableFuture<Decision> lookUp(PinStore store, Digest wanted, @Nullable Set<String> eligible) {
        return ask(patience -> store.find(wanted, patience)).thenCompose(found -> {
            pin = found.orElse(null);
            if (pin == null && fallback != null) {
                use(fallback);
                fallback = null;
                clear(ISSUED);
                return next(eligible);
            }
            set(LOOKED_UP);
            return settle(eligible, ROUNDS);
        });
    }

    private CompletableFuture<Decision> settle(@Nullable Set<String> eligible, int rounds) {
        return settle(eligible, rounds, route.group().service().now());
    }

    private CompletableFuture<Decision> settle(@Nullable Set<String> eligible, int rounds, long now) {
        Service service = route.group().service();
        if (pin == null && route.spec().loadFactor() != 0 && !claims()) {
            synchronized (service.traffic().admission) {
                return begin(Decider.decide(this, eligible, now), now);
            }
        }
        Decision decision = Decider.decide(this, eligible, now);
        if (decision.reason() == Reason.PINNED || is(DRY)) {
            return begin(decision, now);
        }
        return writeFirst(decision, eligible, rounds, now);
    }

    private CompletableFuture<Decision> writeFirst(
            Decision decision, @Nullable Set<String> eligible, int rounds, long now) {
        Group group = route.group();
        if (pin != null
                && group.sticky().shared()
                && !is(CAUGHT_UP)
                && group.service().lags(pin, now)) {
            set(CAUGHT_UP);
            return group.service().catchUp(pin.instance()).thenCompose(done -> settle(eligible, rounds));
        }
        Member member = decision.member();
        if (member == null) {
            // The ring has nobody for this key, yet a pin that only the server holds may.
            PinStore store = group.store();
            boolean unseen = pin == null && !is(LOOKED_UP);
            return unseen && store != null && digest != null ? lookUp(store, digest, eligible) : begin(decision, now);
        }
        if (rounds == 0 || (pin == null ? !claims() : decision.reason() != Reason.GONE)) {
            return begin(decision, now);
        }
        return repin(member, decision.reason())
                .thenCompose(written -> written ? begin(decision, now) : settle(eligible, rounds - 1));
    }

    /** Claims or moves the pin. If another request was first, takes its pin and yields false. */
    private CompletableFuture<Boolean> repin(Member to, Reason reason) {
        Pin from = pin;
        PinStore store = route.group().store();
        Digest at = digest;
        CompletableFuture<PinStore.Result> write;
        if (store == null || at == null) {
            if (key == null && from != null) {
                // Parallel requests make different pins, but must go on along the same ring walk.
                key = Group.sessionOf(from);
            }
            long now = route.group().service().now();
            write = CompletableFuture.completedFuture(new PinStore.Result(new Pin(to.id(), now, now), true));
        } else if (from == null) {
            write = ask(patience -> store.claim(at, to.id(), patience));
        } else {
            write = ask(patience -> store.move(at, from.instance(), to.id(), patience));
        }
        return write.thenApply(result -> {
            pin = result.pin();
            if (result.written() && from == null) {
                set(CLAIMED);
            } else if (result.written() && !is(CLAIMED)) {
                route.moved(reason);
            }
            return result.written();
        });
    }

    /** All of a request's calls to the store share one allowance of waiting. */
    private <T> CompletableFuture<T> ask(Function<Duration, CompletableFuture<T>> call) {
        Duration left = route.group().patience().minusNanos(waitedMicros * 1000L);
        long start = System.nanoTime();
        CompletableFuture<T> answer = call.apply(left.isNegative() ? Duration.ZERO : left);
        return answer.isDone()
                ? answer
                : answer.whenComplete((value, error) -> waitedMicros += (int) ((System.nanoTime() - start) / 1000));
    }

    private synchronized CompletableFuture<Decision> begin(Decision decision, long now) {
        if (is(ENDED | DRY)) {
            return decision.done();
        }
        route.decided(decision.reason());
        Member member = decision.member();
        if (member != null) {
            Group group = route.group();
            current = decision;
            answersBefore = member.answers.intValue();
            count(member, 1);
            if (!is(UNCOUNTED) && member.health.beginTrial(now)) {
                flags |= TRIAL;
            }
            if (group.sticky() == Sticky.COOKIE) {
                member.sawCookie(now);
            }
        }
        // A pin that is only passed over is still in use. One to an unknown instance must be left to age, and one that
        // this request wrote has had no second use, which is how a full store tells a session from a one-off key.
        ManagedPinStore store = route.group().store();
        if (store != null && digest != null && pin != null && decision.reason() != Reason.LAGGING && !is(CLAIMED)) {
            store.renew(digest, pin, now);
        }
        return decision.done();
    }

    /**
     * The instance answered. Completes once a pin that was waiting for this has moved.
     *
     * @param kind equal for requests that should fare alike, such as those for one path
     */
    public CompletableFuture<Void> answered(int kind) {
        Member member = member();
        if (member != null) {
            route.group().service().traffic().answered(member, kind);
        }
        return reached();
    }

    /** The same where only a connection was made, which a hung process also accepts. */
    public CompletableFuture<Void> connected() {
        Member member = member();
        if (member != null) {
            route.group().service().traffic().connected(member);
        }
        return reached();
    }

    /** The same for an answer that counts as a failure, which is no proof of health. */
    public CompletableFuture<Void> reached() {
        Decision decision = current;
        Member member = decision == null ? null : decision.member();
        if (decision == null || member == null) {
            return DONE;
        }
        if (is(TRIAL)) {
            endTrial(member);
        }
        if (pin == null || !decision.reason().moves() || pin.instance().equals(member.id())) {
            return DONE;
        }
        return repin(member, decision.reason()).thenAccept(written -> {});
    }

    /** The instance did not accept the connection, so nothing was sent. */
    public void refused() {
        Member member = member();
        if (member != null) {
            route.group().service().traffic().refused(member);
            release(true);
        }
    }

    /**
     * The request may have reached the instance, and failed there. That says nothing of an instance that has answered
     * others meanwhile.
     *
     * @param client equal for one client's requests
     */
    public void failed(int kind, int client) {
        Member member = member();
        if (member != null && member.answers.intValue() == answersBefore) {
            route.group().service().traffic().failed(member, kind, client);
        }
    }

    /** Pins the id that the instance issued, and forgets the one that it replaces. */
    public CompletableFuture<Void> learn(String id, @Nullable String replaced) {
        PinStore store = route.group().store();
        Member member = member();
        if (store == null || member == null) {
            return DONE;
        }
        Digest issued = Digest.of(id);
        CompletableFuture<Pin> stored = ask(patience -> store.put(issued, member.id(), patience));
        return stored.thenCompose(learned -> {
            follow(issued, learned);
            return replaced == null ? DONE : forget(replaced);
        });
    }

    private synchronized void follow(Digest issued, Pin learned) {
        if (current != null) {
            route.keyLoad(digest, -1);
            route.keyLoad(issued, 1);
        }
        digest = issued;
        pin = learned;
    }

    /** Forgets an id that the instance deleted. */
    public CompletableFuture<Void> forget(String id) {
        PinStore store = route.group().store();
        return store == null ? DONE : ask(patience -> store.remove(Digest.of(id), patience));
    }

    /** The response may stay open for long: the pin is kept alive until the end. */
    public synchronized void stream() {
        if (!is(ENDED | STREAM) && route.spec().sticky() != Sticky.NONE) {
            flags |= STREAM;
            keptAliveAt = route.group().service().now();
            route.group().streamOpened(this);
        }
    }

    /** Renews the pin, unless that was done after {@code due}. */
    void keepAlive(long due) {
        Pin held;
        Digest at;
        synchronized (this) {
            if (keptAliveAt > due || pin == null) {
                return;
            }
            keptAliveAt = route.group().service().now();
            held = pin;
            at = digest;
        }
        route.group().keepAlive(at, held);
    }

    /** The request is over, however it went. Further calls change nothing. */
    public void end() {
        boolean stream;
        synchronized (this) {
            stream = is(STREAM);
            flags = (flags | ENDED) & ~STREAM;
            release(false);
        }
        if (stream) {
            route.group().streamClosed(this);
            keepAlive(route.group().service().now() - route.group().ttl().toMillis() / 64);
        }
    }

    /** In place of a request: what its first attempt would do, without making or renewing a pin. */
    public CompletableFuture<Explanation> explain(@Nullable Set<String> eligible, int standIns) {
        set(DRY);
        return next(eligible).thenApply(decision -> {
            List<Member> next = new ArrayList<>();
            Member member = decision.member();
            while (member != null && next.size() < standIns) {
                attempts = new Attempt(member, true, attempts);
                member = Decider.decide(this, eligible, route.group().service().now())
                        .member();
                if (member != null) {
                    next.add(member);
                }
            }
            return new Explanation(decision, pin, List.copyOf(next));
        });
    }

    private synchronized void release(boolean refused) {
        Member member = member();
        if (member == null) {
            return;
        }
        current = null;
        count(member, -1);
        endTrial(member);
        if (!is(ENDED)) {
            attempts = new Attempt(member, refused, attempts);
        }
    }

    private void count(Member member, int requests) {
        if (!is(UNCOUNTED)) {
            route.group().service().traffic().add(member, requests);
            route.keyLoad(digest, requests);
        }
    }

    private synchronized void endTrial(Member member) {
        if (is(TRIAL)) {
            flags &= ~TRIAL;
            member.health.endTrial();
        }
    }

    private @Nullable Member member() {
        Decision decision = current;
        return decision == null ? null : decision.member();
    }

    private boolean is(int anyOf) {
        return (flags & anyOf) != 0;
    }

    private synchronized void set(int flag) {
        flags |= flag;
    }

    private synchronized void clear(int flag) {
        flags &= ~flag;
    }

    RingRoute route() {
        return route;
    }

    @Nullable
    String key() {
        return key;
    }

    @Nullable
    Digest digest() {
        return digest;
    }

    boolean real() {
        return !is(DRY);
    }

    /** Whether placing this request pins it. An id that no backend issued never does. */
    boolean claims() {
        Sticky sticky = route.spec().sticky();
        return sticky == Sticky.COOKIE || (sticky.stored() && key != null && !is(ISSUED));
    }

    boolean tried(Member member) {
        return attemptOn(member) != null;
    }

    boolean refusedBy(Member member) {
        Attempt attempt = attemptOn(member);
        return attempt != null && attempt.refused();
    }

    /** Null on the first attempt. */
    @Nullable
    Reason whyAgain() {
        return attempts == null ? null : attempts.refused() ? Reason.REFUSED : Reason.RETRY;
    }

    private @Nullable Attempt attemptOn(Member member) {
        Attempt attempt = attempts;
        while (attempt != null && !attempt.member().equals(member)) {
            attempt = attempt.earlier();
        }
        return attempt;
    }
}
