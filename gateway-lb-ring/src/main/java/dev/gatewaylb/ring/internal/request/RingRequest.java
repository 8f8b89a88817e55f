package dev.gatewaylb.ring.internal.request;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Attempt;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.Forwarding;
import dev.gatewaylb.ring.internal.http.GrpcStatus;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;

/**
 * One request on its way through a route, on any stack. For each pass through Spring's load-balancer filter a stack
 * calls {@link #beginAttempt}, and then {@link #responded} or {@link #failed}. It ends with {@link #beforeCommit} and
 * always {@link #end}. Those calls come one after another, but for the last: a client can go at any time.
 */
public final class RingRequest {

    /** The request attribute under which the load balancer finds it. */
    public static final String ATTRIBUTE = RingRequest.class.getName();

    /** How many instances one pass may try to connect to. */
    private static final int MOST_CONNECTS = 5;

    /** How often a request yields to another's write before it goes its own way. */
    private static final int ROUNDS = 3;

    private static final CompletableFuture<Void> DONE = completedFuture(null);

    /** A failover or a retry leads back to {@code CHOOSING}. Nothing leads out of {@code ENDED}. */
    private enum State {
        /** No instance has it, and none is being chosen. */
        IDLE,
        /** The next choice of the service's load balancer is for this request. */
        CHOOSING,
        /** The balancer has been asked, and may be waiting for a store or the registry. */
        DECIDING,
        FORWARDED,
        ANSWERED,
        /** The session has seen the response. */
        RESPONDING,
        /** The same for a response that may stay open for long. */
        STREAMING,
        ENDED
    }

    private final Route route;
    private final RequestView view;
    private final Session session;

    private State state = State.IDLE;
    private @Nullable Decision decision;
    private @Nullable Attempt attempt;
    private Query.@Nullable Tried tried;

    /** What the suppliers allowed the latest attempt. */
    private @Nullable Set<String> allowed;

    /** The key whose load the attempt is. */
    private @Nullable String loadedKey;

    private @Nullable Throwable connectError;
    private int connects;

    /** Null while the request has only followed its pin. */
    private @Nullable Pinning pinning;

    public RingRequest(Route route, RequestView view, Session session) {
        this.route = route;
        this.view = view;
        this.session = session;
    }

    public Route route() {
        return route;
    }

    RequestView view() {
        return view;
    }

    /** The latest attempt's; null before the first. */
    public @Nullable Decision decision() {
        return decision;
    }

    /** Begins the first pass, or one that the user's retry asks for. */
    public synchronized void beginAttempt() {
        if (attempt != null && isEstablished() && route.retriesStay()) {
            release(attempt);
        }
        closeAttempt(false);
        decision = null;
        connectError = null;
        connects = 0;
        enter(State.CHOOSING);
    }

    /** Whether the session was there before this request, so that another instance would lack it. */
    private boolean isEstablished() {
        return session.pin() != null
                ? !claimed()
                : session.key() != null && route.group().holder() == Affinity.Holder.NOBODY;
    }

    /**
     * Whether the next choice for this service is this request's. A fallback route inherits the attribute. A thread that
     * outlives the request's end may still send it, and then to the right instance.
     */
    boolean isChoosing(String service) {
        return (state == State.CHOOSING || state == State.ENDED)
                && route.config().service().equals(service);
    }

    /**
     * Decides, writes the pin if that must come first, and opens the attempt. The future is already complete unless a
     * shared store or the registry had to be asked.
     *
     * @param eligible the identities that the application's suppliers allow; null allows all
     */
    public CompletableFuture<Decision> choose(@Nullable Set<String> eligible) {
        if (state == State.CHOOSING) {
            enter(State.DECIDING);
        }
        allowed = eligible;
        long now = service().now();
        CompletableFuture<Void> found = session.refresh(now);
        return found.isDone()
                ? settle(eligible, ROUNDS, now)
                : found.thenCompose(done -> settle(eligible, ROUNDS, service().now()));
    }

    private CompletableFuture<Decision> settle(@Nullable Set<String> eligible, int rounds, long now) {
        Pin pin = session.pin();
        boolean plain =
                eligible == null && tried == null && route.config().rebalance().isZero();
        Decision pinned = plain && pin != null ? Decider.ifWell(service().members(), pin, now) : null;
        return pinned != null ? forward(pinned, now) : decideAndPin(eligible, rounds, now);
    }

    private CompletableFuture<Decision> decideAndPin(@Nullable Set<String> eligible, int rounds, long now) {
        if (session.pin() == null && route.config().loadFactor() != 0 && !session.claims()) {
            synchronized (service().admission()) {
                return forward(decide(eligible, now), now);
            }
        }
        Decision made = decide(eligible, now);
        if (made.reason() == Reason.PINNED || rounds == 0) {
            return forward(made, now);
        }
        if (pinning == null) {
            pinning = new Pinning(route, session);
        }
        return pinning.beforeSending(made, now)
                .thenCompose(stands -> stands
                        ? forward(made, now)
                        : settle(eligible, rounds - 1, service().now()));
    }

    private Decision decide(@Nullable Set<String> eligible, long now) {
        long turn = session.key() == null && session.pin() == null ? route.takeTurn() : 0;
        Decision made = Decider.decide(service().members(), route.query(session, eligible, tried, turn), now);
        if (made.member() == null && tried != null && connects == 0) {
            // A retry that has nobody left to try starts over, rather than fail.
            tried = null;
            return decide(eligible, now);
        }
        return made;
    }

    private boolean claimed() {
        return pinning != null && pinning.claimed();
    }

    private CompletableFuture<Decision> forward(Decision made, long now) {
        Member member = made.member();
        synchronized (this) {
            if (state != State.DECIDING && state != State.IDLE) {
                // The request has ended, or has given up on this decision and gone on.
                return made.done();
            }
            decision = made;
            state = member == null ? State.IDLE : State.FORWARDED;
            if (member != null) {
                connects++;
                attempt = new Attempt(service(), member, view.endIsSeen(), now);
                if (!view.isUpgrade()) {
                    attempt.awaitAnswer();
                }
                loadedKey = view.endIsSeen() ? session.key() : null;
                route.addKeyLoad(loadedKey, 1);
            }
        }
        route.countDecision(made.reason());
        Pin pin = session.pin();
        if (pin != null && route.group().holder().shared()) {
            route.checkClock(pin, now);
        }
        // A pin that is only passed over is still in use. One to an unknown instance must be left to age, and one that
        // this request wrote has had no second use, which is how a full store tells a session from a one-off key.
        session.used(member, made.reason() != Reason.LAGGING && !claimed(), now);
        return made.done();
    }

    /** Null if the request goes to the backend as it is. */
    public @Nullable Outbound outbound() {
        return Outbound.of(route.config().learn(), session);
    }

    /** The instance that the latest attempt takes the session off; null if it moves none. */
    public @Nullable String previousInstance() {
        return pinning == null || decision == null ? null : pinning.previousInstance(decision);
    }

    /** What the body of the instance's response must pass through; null for nothing. */
    public @Nullable IdScanner scanner(int status, HttpHeaders response) {
        boolean answered = state == State.ANSWERED || state == State.RESPONDING || state == State.STREAMING;
        return answered && status / 100 == 2 && session.readsBody()
                ? session.scanner(requireNonNull(requireNonNull(decision).member()), response)
                : null;
    }

    /** Reports the attempt's response. The future is for a pin that moves or ends with it. */
    public CompletableFuture<Void> responded(int status, HttpHeaders response) {
        if (state == State.CHOOSING && connects == 0) {
            route.warnOfBypass();
        }
        Set<Integer> failing = service().settings().ejection().statuses();
        if (view.isUpgrade()) {
            return report(new Outcome.Connected());
        }
        CompletableFuture<Void> moved = report(
                !failing.isEmpty() && failing.contains(GrpcStatus.orHttp(status, response))
                        ? new Outcome.BadStatus(client())
                        : new Outcome.Answered());
        return RingHeaders.releases(response) ? moved.thenCompose(done -> releasePin()) : moved;
    }

    /** A stand-in lacks the session, so its word does not end it. */
    private CompletableFuture<Void> releasePin() {
        Member member = decision == null ? null : decision.member();
        Pin pin = session.pin();
        return member != null && pin != null && pin.instance().equals(member.id()) ? session.release() : DONE;
    }

    /** Reports the attempt's error. True if nothing was sent, and the stack should pass through the balancer again. */
    @SuppressWarnings("FutureReturnValueIgnored") // No pin moves on a failure.
    public boolean failed(Throwable error, Sent sent) {
        Outcome outcome = state == State.FORWARDED ? Failure.of(error).outcome(sent, client()) : null;
        if (outcome == null) {
            return false;
        }
        connectError = outcome instanceof Outcome.Reset ? null : error;
        report(outcome);
        return state == State.CHOOSING && sent != Sent.BODY;
    }

    /** Ends the attempt's wait. Completes once a pin that was waiting for an answer has moved. */
    public CompletableFuture<Void> report(Outcome outcome) {
        Decision made = decision;
        synchronized (this) {
            if (attempt == null || made == null || state != State.FORWARDED) {
                enter(state == State.CHOOSING ? State.IDLE : state);
                return DONE;
            }
            attempt.report(outcome);
            if (outcome instanceof Outcome.Refused || outcome instanceof Outcome.Unsent) {
                failOver(outcome instanceof Outcome.Refused);
            } else if (outcome.reached()) {
                state = State.ANSWERED;
            }
        }
        return outcome.reached() && pinning != null ? pinning.afterAnswer(made) : DONE;
    }

    /** An instance that is only slow to connect is not lost. Its sessions keep their pins, as in a retry. */
    private void failOver(boolean refused) {
        boolean lost = refused || !isEstablished();
        closeAttempt(lost);
        if (!lost && (route.retriesStay() || !route.config().failover())) {
            tried = null;
            decision = Decision.UNAVAILABLE;
            state = State.IDLE;
        } else if (connects == MOST_CONNECTS) {
            decision = Decision.NO_INSTANCE;
            state = State.IDLE;
        } else {
            state = State.CHOOSING;
        }
    }

    /** Why no instance took the latest pass; null if one did, or if the service has none at all. */
    public @Nullable RequestRejectedException rejection() {
        Reason reason = decision == null ? null : decision.reason();
        if (reason == Reason.UNAVAILABLE) {
            return RequestRejectedException.unavailable("The session's instance is unavailable.", connectError);
        }
        return reason == Reason.NO_INSTANCE && connects > 0
                ? RequestRejectedException.unavailable("No instance accepted the connection.", connectError)
                : null;
    }

    /** Whether {@link #beforeCommit} must wait for the final response. Ask again once an attempt has its own. */
    public boolean needsResponse() {
        return session.needsResponse();
    }

    /** Lets the session add to the final response, or learn from it. The response must wait for the future. */
    public CompletableFuture<Void> beforeCommit(int status, HttpHeaders response) {
        if (state != State.ANSWERED) {
            return DONE;
        }
        Decision made = requireNonNull(decision);
        if (made.reason() == Reason.RETRY && isEstablished() && issuesSession(response)) {
            route.warnOfReplacedSession();
        }
        route.traffic().answered(view, session.key(), response);
        enter(State.RESPONDING);
        CompletableFuture<Void> done = session.respond(view, made, status, response);
        boolean streams = status == HttpStatus.SWITCHING_PROTOCOLS.value()
                || response.getFirst(HttpHeaders.CONTENT_LENGTH) == null;
        return streams ? done.thenRun(this::stream) : done;
    }

    private boolean issuesSession(HttpHeaders response) {
        KeySource learn = route.config().learn();
        return learn != null
                ? IssuedId.in(response, learn, service().now()) != null
                : response.getFirst(HttpHeaders.SET_COOKIE) != null;
    }

    private synchronized void stream() {
        if (state == State.RESPONDING && attempt != null) {
            state = State.STREAMING;
            route.group().streams().opened(session, attempt.member(), view, allowed);
        }
    }

    /** The request is over: its body sent, its socket closed, or its client gone. Further calls change nothing. */
    public synchronized void end() {
        if (attempt != null) {
            release(attempt);
        }
        state = State.ENDED;
    }

    /** Also leaves its instance out of later attempts. */
    private void closeAttempt(boolean refused) {
        if (attempt != null) {
            tried = new Query.Tried(attempt.member(), refused, tried);
            release(attempt);
        }
    }

    private void release(Attempt open) {
        attempt = null;
        open.close();
        route.addKeyLoad(loadedKey, -1);
        if (state == State.STREAMING) {
            route.group().streams().closed(session);
        }
    }

    private synchronized void enter(State next) {
        state = state == State.ENDED ? state : next;
    }

    private int client() {
        Object client = session.client();
        return Objects.hashCode(client != null ? client : Forwarding.ip(view));
    }

    private Service service() {
        return route.service();
    }
}
