package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request's handle, which finds, claims and moves the session's pin as the {@link Decider} says. Each attempt
 * begins with {@link #next} and may report one outcome. Those calls come one after another, but for {@link #end}: a
 * client can go at any time.
 *
 * <p>A pin whose instance left the registry moves before the request is sent. One whose instance only failed moves once
 * the stand-in has answered, so that a gateway that can reach nobody scatters nothing.
 */
public final class Visit extends Attempts {

    /** How often a request yields to another's write before it goes its own way. */
    private static final int ROUNDS = 3;

    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    private @Nullable String key;

    /** The key to use if no backend has issued the id that stands in {@link #key}. */
    private @Nullable String fallback;

    private @Nullable Pin pin;
    private int waitedMicros;
    private boolean keyIsIssuedId;
    private boolean lookedUp;
    private boolean caughtUp;
    private boolean claimed;
    private boolean streaming;
    private boolean dry;

    Visit(RingRoute route, @Nullable String key, @Nullable String issuedId, @Nullable Pin carried) {
        super(route);
        this.pin = carried;
        this.keyIsIssuedId = issuedId != null;
        this.fallback = keyIsIssuedId ? key : null;
        use(keyIsIssuedId ? issuedId : key);
    }

    private void use(@Nullable String value) {
        key = value;
        boolean needed = route.spec().sticky().stored() || route.spec().loadFactor() != 0;
        digest(value != null && needed ? Digest.of(value) : null);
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
        release(false);
        long now = service().now();
        ManagedPinStore store = route.group().store();
        Digest digest = digest();
        if (store != null && digest != null) {
            Pin cached = store.cached(digest, now);
            if (cached != null) {
                pin = cached;
            } else if (pin == null && !lookedUp && (keyIsIssuedId || dry)) {
                return lookUp(store, digest, eligible);
            }
        }
        return settle(eligible, ROUNDS, now);
    }

    /** The same, but a retry that has nobody left to try starts over, rather than fail. */
    public CompletableFuture<Decision> nextOrStartOver(@Nullable Set<String> eligible) {
        release(false);
        if (whyAgain() != null
                && Decider.decide(this, eligible, service().now()).member() == null) {
            startOver();
        }
        return next(eligible);
    }

    /** In place of a request: what its first attempt would do, without making or renewing a pin. */
    public CompletableFuture<Explanation> explain(@Nullable Set<String> eligible, int standIns) {
        dry = true;
        return next(eligible).thenApply(decision -> Explanation.of(this, decision, eligible, standIns));
    }

    private CompletableFuture<Decision> lookUp(PinStore store, Digest wanted, @Nullable Set<String> eligible) {
        return ask(timeout -> store.find(wanted, timeout)).thenCompose(found -> {
            pin = found.orElse(null);
            if (pin == null && fallback != null) {
                use(fallback);
                fallback = null;
                keyIsIssuedId = false;
                return next(eligible);
            }
            lookedUp = true;
            return settle(eligible, ROUNDS, service().now());
        });
    }

    private CompletableFuture<Decision> settle(@Nullable Set<String> eligible, int rounds, long now) {
        if (pin == null && route.spec().loadFactor() != 0 && !claims()) {
            synchronized (service().traffic().admission) {
                return send(Decider.decide(this, eligible, now), now);
            }
        }
        Decision decision = Decider.decide(this, eligible, now);
        return decision.reason() == Reason.PINNED || dry
                ? send(decision, now)
                : writeFirst(decision, eligible, rounds, now);
    }

    private CompletableFuture<Decision> writeFirst(
            Decision decision, @Nullable Set<String> eligible, int rounds, long now) {
        Service service = service();
        if (pin != null && route.spec().sticky().shared() && !caughtUp && service.lags(pin, now)) {
            caughtUp = true;
            return service.catchUp(pin.instance()).thenCompose(done -> settle(eligible, rounds, service.now()));
        }
        Member member = decision.member();
        if (member == null) {
            // The ring has nobody for this key, yet a pin that only the server holds may.
            PinStore store = route.group().store();
            Digest digest = digest();
            boolean unseen = pin == null && !lookedUp;
            return unseen && store != null && digest != null ? lookUp(store, digest, eligible) : send(decision, now);
        }
        if (rounds == 0 || (pin == null ? !claims() : decision.reason() != Reason.GONE)) {
            return send(decision, now);
        }
        return repin(member, decision.reason())
                .thenCompose(written -> written ? send(decision, now) : settle(eligible, rounds - 1, service.now()));
    }

    /** Claims or moves the pin. If another request was first, takes its pin and yields false. */
    private CompletableFuture<Boolean> repin(Member to, Reason reason) {
        Pin from = pin;
        PinStore store = route.group().store();
        Digest at = digest();
        CompletableFuture<PinStore.Result> write;
        if (store == null || at == null) {
            if (key == null && from != null) {
                // Parallel requests make different pins, but must go on along the same ring walk.
                key = Group.sessionOf(from);
            }
            long now = service().now();
            write = CompletableFuture.completedFuture(new PinStore.Result(new Pin(to.id(), now, now), true));
        } else if (from == null) {
            write = ask(timeout -> store.claim(at, to.id(), timeout));
        } else {
            write = ask(timeout -> store.move(at, from.instance(), to.id(), timeout));
        }
        return write.thenApply(result -> {
            pin = result.pin();
            if (result.written() && from == null) {
                claimed = true;
            } else if (result.written() && !claimed) {
                route.moved(reason);
            }
            return result.written();
        });
    }

    /** All of a request's calls to the store share one allowance of waiting. */
    private <T> CompletableFuture<T> ask(Function<Duration, CompletableFuture<T>> call) {
        Duration left = route.group().timeout().minusNanos(waitedMicros * 1000L);
        long start = System.nanoTime();
        CompletableFuture<T> answer = call.apply(left.isNegative() ? Duration.ZERO : left);
        return answer.isDone()
                ? answer
                : answer.whenComplete((value, error) -> waitedMicros += (int) ((System.nanoTime() - start) / 1000));
    }

    /** Begins the attempt, and records the use of its pin. */
    private CompletableFuture<Decision> send(Decision decision, long now) {
        if (dry || !begin(decision, now)) {
            return decision.done();
        }
        Member member = decision.member();
        if (member != null && route.spec().sticky() == Sticky.COOKIE) {
            member.sawCookie(now);
        }
        // A pin that is only passed over is still in use. One to an unknown instance must be left to age, and one that
        // this request wrote has had no second use, which is how a full store tells a session from a one-off key.
        ManagedPinStore store = route.group().store();
        Digest digest = digest();
        if (store != null && digest != null && pin != null && decision.reason() != Reason.LAGGING && !claimed) {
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
            service().traffic().answered(member, kind);
        }
        return reached();
    }

    /** The same where only a connection was made, which a hung process also accepts. */
    public CompletableFuture<Void> connected() {
        Member member = member();
        if (member != null) {
            service().traffic().connected(member);
        }
        return reached();
    }

    /** The same for an answer that counts as a failure, which is no proof of health. */
    public CompletableFuture<Void> reached() {
        Decision decision = current();
        Member member = decision == null ? null : decision.member();
        if (decision == null || member == null) {
            return DONE;
        }
        endTrial(member);
        if (pin == null || !decision.reason().moves() || pin.instance().equals(member.id())) {
            return DONE;
        }
        return repin(member, decision.reason()).thenAccept(written -> {});
    }

    /** Pins the id that the instance issued, and forgets the one that it replaces. */
    public CompletableFuture<Void> learn(String id, @Nullable String replaced) {
        PinStore store = route.group().store();
        Member member = member();
        if (store == null || member == null) {
            return DONE;
        }
        Digest issued = Digest.of(id);
        return ask(timeout -> store.put(issued, member.id(), timeout)).thenCompose(learned -> {
            synchronized (this) {
                digest(issued);
                pin = learned;
            }
            return replaced == null ? DONE : forget(replaced);
        });
    }

    /** Forgets an id that the instance deleted. */
    public CompletableFuture<Void> forget(String id) {
        PinStore store = route.group().store();
        return store == null ? DONE : ask(timeout -> store.remove(Digest.of(id), timeout));
    }

    /** The response may stay open for long: the pin is kept alive until the end. */
    public synchronized void stream() {
        OpenStreams streams = route.group().streams();
        if (streams != null && !streaming && !ended()) {
            streaming = true;
            streams.opened(this);
        }
    }

    /** The request is over, however it went. Further calls change nothing. */
    public void end() {
        OpenStreams streams;
        synchronized (this) {
            finish();
            streams = streaming ? route.group().streams() : null;
        }
        if (streams != null) {
            streams.closed(this);
        }
    }

    void keepAlive(OpenStreams streams) {
        Pin held;
        Digest at;
        synchronized (this) {
            held = pin;
            at = digest();
        }
        if (held != null) {
            streams.keepAlive(at, held);
        }
    }

    @Nullable
    String key() {
        return key;
    }

    boolean real() {
        return !dry;
    }

    /** Whether placing this request pins it. An id that no backend issued never does. */
    boolean claims() {
        Sticky sticky = route.spec().sticky();
        return sticky == Sticky.COOKIE || (sticky.stored() && key != null && !keyIsIssuedId);
    }
}
