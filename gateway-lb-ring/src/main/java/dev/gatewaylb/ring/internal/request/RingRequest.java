package dev.gatewaylb.ring.internal.request;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.affinity.IdsInTransit;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Attempt;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Stall;
import dev.gatewaylb.ring.internal.http.Forwarding;
import dev.gatewaylb.ring.internal.http.GrpcStatus;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;

/**
 * One request on its way through a route, on any stack. For each of the user's attempts a stack calls {@link
 * #beginAttempt}, sends it through {@link Failover}, and calls {@link #responded} if it is answered. It ends with {@link #beforeCommit} and
 * always {@link #end}. Those calls come one after another, but for the last: a client can go at any time.
 */
public final class RingRequest implements Attempt.Origin {

    /** The request attribute under which the load balancer finds it. */
    public static final String ATTRIBUTE = RingRequest.class.getName();

    /** How many instances one pass may try to connect to. */
    private static final int MOST_CONNECTS = 5;

    /**
     * How often a request decides again after losing a race for the pin. After that it goes on with its own decision.
     */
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

    /** The version that it matches or names. */
    private final @Nullable String version;

    private State state = State.IDLE;
    private @Nullable Decision decision;
    private @Nullable Attempt attempt;
    private Query.@Nullable Tried tried;

    /** What the suppliers allowed the latest attempt. */
    private @Nullable Set<String> allowed;

    /** The key that the attempt counts towards under {@code load-factor}. */
    private @Nullable String loadedKey;

    private @Nullable Throwable connectError;
    private int connects;

    /** Null on a stack that does not go through {@link Failover}, and so has one try. */
    private @Nullable Runnable ifLost;

    /** Null until the session's instance is in doubt. */
    private @Nullable Patience patience;

    /** Null while the request has only followed its pin. */
    private @Nullable Pinning pinning;

    public RingRequest(Route route, RequestView view, Session session, @Nullable String version) {
        this.version = version;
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

    void ifInstanceIsLost(Runnable interrupt) {
        ifLost = interrupt;
    }

    /** Whether the session may have been there before this request, so that another instance would lack it. */
    private boolean isEstablished() {
        return session.pin() != null ? !claimed() || guessed() : session.key() != null && !session.claims();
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
     * shared store or the registry had to be asked, or the session's instance is in doubt.
     *
     * @param eligible the identities that the application's suppliers allow; null allows all
     */
    public CompletableFuture<Decision> choose(@Nullable Set<String> eligible) {
        if (state == State.CHOOSING) {
            enter(State.DECIDING);
        }
        allowed = view.isOwnCall() ? service().members().forCall(version, eligible) : eligible;
        return findAndSettle();
    }

    private CompletableFuture<Decision> findAndSettle() {
        long now = service().now();
        CompletableFuture<Void> found = session.find(Session.Search.NEARBY, now);
        return found.isDone()
                ? settle(ROUNDS, now)
                : found.thenCompose(done -> settle(ROUNDS, service().now()));
    }

    private CompletableFuture<Decision> settle(int rounds, long now) {
        Pin pin = session.pin();
        boolean plain = allowed == null
                && version == null
                && tried == null
                && patience == null
                && route.config().rebalance().isZero();
        Decision pinned = plain && pin != null ? service().members().ifWell(pin) : null;
        return pinned != null ? forward(pinned, now) : decideAndPin(rounds, now);
    }

    private CompletableFuture<Decision> decideAndPin(int rounds, long now) {
        if (session.isInDoubt(!route.config().failover())) {
            return forward(Decision.LAGGING, now);
        }
        if (patience != null) {
            tried = patience.giveUp(tried, now);
        }
        boolean seated = rounds > 0 && route.hasSeats();
        if (seated && session.pin() == null && route.mayBegin(session)) {
            return takeSeat(rounds);
        }
        if (session.pin() == null && route.config().loadFactor() != 0 && !session.claims()) {
            synchronized (service().admission()) {
                return pauseOrForward(decide(null, now), now);
            }
        }
        Decision made = decide(null, now);
        if (made.reason() == Reason.PINNED || rounds == 0) {
            return pauseOrForward(made, now);
        }
        if (seated
                && session.pin() != null
                && pinning().leaves(made)
                && !pinning().mustCatchUp(now)) {
            return takeSeat(rounds);
        }
        return pinning()
                .beforeSending(made, now)
                .thenCompose(stands -> stands
                        ? pauseOrForward(made, now)
                        : settle(rounds - 1, service().now()));
    }

    /**
     * Waits for this request's turn at the seats. It then looks for the pin again, since another request of the session
     * may have made one meanwhile.
     */
    private CompletableFuture<Decision> takeSeat(int rounds) {
        return route.seats()
                .take(
                        route,
                        session.pin() != null || session.claims(),
                        seating -> session.find(Session.Search.NEARBY, service().now())
                                .thenCompose(done -> decideAndReserve(seating)),
                        Optional.of(Decision.FULL))
                .thenCompose(made -> made.isPresent()
                        ? pauseOrForward(made.get(), service().now())
                        : settle(rounds - 1, service().now()));
    }

    /** Yields nothing if it must decide again. */
    private CompletableFuture<Optional<Decision>> decideAndReserve(Query.Seating seating) {
        synchronized (service().admission()) {
            long now = service().now();
            Decision made = decide(seating, now);
            pinning().reserve(session.pin() == null || pinning().leaves(made) ? made.member() : null);
            return pinning()
                    .beforeSending(made, now)
                    .thenApply(stands -> Optional.of(made).filter(same -> stands));
        }
    }

    private Pinning pinning() {
        if (pinning == null) {
            pinning = new Pinning(route, session);
        }
        return pinning;
    }

    private void giveUpSeat() {
        if (pinning != null) {
            pinning.reserve(null);
        }
    }

    private CompletableFuture<Decision> pauseOrForward(Decision made, long now) {
        Member member = made.member();
        boolean pauses = member == null
                ? made.reason() == Reason.LAGGING && patience().pausesForAnUnknown()
                : (patience != null || member.confirming())
                        && isHome(made)
                        && patience().pausesFor(member);
        return pauses ? view.pause().thenCompose(done -> findAndSettle()) : forward(made, now);
    }

    /** Whether the decision's instance has the session, so that no other may take its place while it may be alive. */
    private boolean isHome(Decision made) {
        Pin pin = session.pin();
        Member member = made.member();
        if (guessed() && pin != null && member != null) {
            return pin.instance().equals(member.id());
        }
        return made.reason() == Reason.PINNED
                ? pinning == null || !pinning.wrote()
                : (made.reason() == Reason.RING || (made.reason() == Reason.MATCHED && session.pin() == null))
                        && isEstablished()
                        && route.retriesStay();
    }

    private Patience patience() {
        if (patience == null) {
            patience = new Patience(service(), ifLost == null);
        }
        return patience;
    }

    private Decision decide(Query.@Nullable Seating seating, long now) {
        long turn = session.key() == null && session.pin() == null ? route.takeTurn() : 0;
        Decision made =
                Decider.decide(service().members(), route.query(session, allowed, tried, turn, version, seating), now);
        Member member = made.member();
        if (member != null && member.confirming() && made.reason() == Reason.RING && !isHome(made) && tried == null) {
            // A load-balanced client cannot fail over after a refusal, so skip the instance now.
            Query.Tried skipped = new Query.Tried(member, true, null);
            Decision next = Decider.decide(
                    service().members(), route.query(session, allowed, skipped, turn, version, seating), now);
            return next.member() != null ? next : made;
        }
        if (member == null && tried != null && (connects == 0 || !tried.equals(tried.refusals()))) {
            // A retry that has nobody left to try starts over, rather than fail.
            tried = connects == 0 ? null : tried.refusals();
            return decide(seating, now);
        }
        return made;
    }

    private boolean claimed() {
        return pinning != null && pinning.claimed();
    }

    private boolean guessed() {
        return pinning != null && pinning.guessed();
    }

    private CompletableFuture<Decision> forward(Decision made, long now) {
        Member member = made.member();
        synchronized (this) {
            if (state != State.DECIDING && state != State.IDLE) {
                // The request has ended, or has given up on this decision and gone on.
                giveUpSeat();
                return made.done();
            }
            decision = made;
            state = member == null ? State.IDLE : State.FORWARDED;
            if (member != null) {
                connects++;
                attempt = new Attempt(member, this, view.endIsSeen(), now);
                attempt.awaitAnswer(ifLost);
                loadedKey = view.endIsSeen() ? session.key() : null;
                route.addKeyLoad(loadedKey, 1);
            }
        }
        route.countDecision(made.reason());
        Pin pin = session.pin();
        if (pin != null && route.group().holder().shared()) {
            route.checkClock(pin, now);
        }
        // The pin is renewed even if this request went elsewhere. A pin to an unknown instance is not, so that it can
        // expire. Nor is one that this request wrote, because a full table tells sessions from one-off keys by their
        // second use.
        session.used(member, made.reason() != Reason.LAGGING && !claimed(), now);
        return made.done();
    }

    /** Null if the request goes to the backend as it is. */
    public @Nullable Outbound outbound() {
        return session instanceof IdsInTransit ids
                ? Outbound.of(requireNonNull(route.config().learn()), ids, view.method())
                : null;
    }

    /** The instance that the latest attempt takes the session off; null if it moves none. */
    public @Nullable String previousInstance() {
        return pinning == null || decision == null ? null : pinning.previousInstance(decision);
    }

    /** The version of the latest attempt's instance; null without a split. */
    public @Nullable String instanceVersion() {
        Member member = decision == null ? null : decision.member();
        return member == null ? null : member.version();
    }

    /** What the body of the instance's response must pass through; null for nothing. */
    public @Nullable IdScanner scanner(int status, HttpHeaders response) {
        boolean answered = state == State.ANSWERED || state == State.RESPONDING || state == State.STREAMING;
        return answered && status / 100 == 2 && session instanceof IdsInTransit ids && ids.readsBody(view.method())
                ? ids.scanner(requireNonNull(requireNonNull(decision).member()), response, this::giveUpSeat)
                : null;
    }

    /** Reports the attempt's response. The future is for a pin that moves or ends with it. */
    public CompletableFuture<Void> responded(int status, HttpHeaders response) {
        if (state == State.CHOOSING && connects == 0) {
            route.warnOfBypass();
        }
        if (view.isUpgrade()) {
            return report(Outcome.CONNECTED);
        }
        int meant = GrpcStatus.orHttp(status, response);
        CompletableFuture<Void> moved = report(outcomeOf(meant));
        CompletableFuture<Void> judged = moved.isDone() ? judged(meant) : moved.thenCompose(done -> judged(meant));
        return RingHeaders.releases(response) ? judged.thenCompose(done -> releasePin()) : judged;
    }

    private Outcome outcomeOf(int status) {
        Set<Integer> failing = service().settings().ejection().statuses();
        return !failing.isEmpty() && failing.contains(status) ? Outcome.BAD_STATUS : Outcome.ofStatus(status);
    }

    /**
     * The gateway has accepted the client's WebSocket, and now sends its own handshake. The instance owes an answer to
     * that as to any request. If it is lost meanwhile, the client is told to reconnect.
     */
    public synchronized void handshakeSent() {
        if (state == State.STREAMING && attempt != null) {
            attempt.awaitAnswer(view::disconnect);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // No response is left to wait for it.
    public void handshakeAnswered(int status) {
        endHandshake(outcomeOf(status));
        judged(status);
    }

    /** A connection that breaks in the middle of a handshake is no silence, since some servers turn clients away so. */
    public void handshakeBroke() {
        endHandshake(Outcome.RESET);
    }

    private synchronized void endHandshake(Outcome outcome) {
        if (attempt != null && attempt.awaitsAnswer() && state == State.STREAMING) {
            attempt.report(outcome);
        }
    }

    /** Takes the status of the instance's answer. 503 and 429 turn a new session away. */
    private CompletableFuture<Void> judged(int status) {
        Member member = decision == null ? null : decision.member();
        boolean refused =
                status == HttpStatus.SERVICE_UNAVAILABLE.value() || status == HttpStatus.TOO_MANY_REQUESTS.value();
        if (member == null) {
            return DONE;
        }
        session.answeredBy(member, refused);
        Pin pin = session.pin();
        if (!refused
                || !(pin == null
                        ? route.mayBegin(session)
                        : claimed() && pin.instance().equals(member.id()))) {
            return DONE;
        }
        member.refusedASession(service().now());
        // Under on-unavailable: reject, a refused key may go elsewhere only if all gateways share the refusal.
        return pin != null
                        && (route.config().failover() || route.group().holder().stored())
                ? session.refusedBy(member).thenAccept(done -> {})
                : DONE;
    }

    /** Honours {@code Ring-Release}, but only from the session's own instance. */
    private CompletableFuture<Void> releasePin() {
        Member member = decision == null ? null : decision.member();
        Pin pin = session.pin();
        return member != null && pin != null && pin.instance().equals(member.id()) ? session.release() : DONE;
    }

    /** Reports the attempt's error. True if nothing was sent, and the stack should pass through the balancer again. */
    @SuppressWarnings("FutureReturnValueIgnored") // No pin moves on a failure.
    public boolean failed(Throwable error, Sent sent) {
        Outcome outcome = state == State.FORWARDED ? Failure.of(error).outcome(sent) : null;
        if (outcome == null) {
            return false;
        }
        if (outcome == Outcome.OWN_FAULT) {
            route.warnOfOwnFault(error);
        }
        connectError = error;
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
            if (outcome == Outcome.REFUSED || outcome == Outcome.UNSENT) {
                failOver(attempt, made, outcome == Outcome.REFUSED);
            } else if (outcome.reached()) {
                state = State.ANSWERED;
            }
        }
        return outcome.reached() && pinning != null ? pinning.afterAnswer(made) : DONE;
    }

    /** A session's request waits for its own instance. Any other goes on to the next. */
    private void failOver(Attempt failed, Decision made, boolean refused) {
        Decision last;
        if (isHome(made) && (refused || route.retriesStay())) {
            release(failed);
            connects = 1;
            last = patience().bears(failed, refused, service().now()) ? null : Decision.UNAVAILABLE;
        } else {
            closeAttempt(refused || !isEstablished());
            last = connects == MOST_CONNECTS ? Decision.NO_INSTANCE : null;
        }
        decision = last != null ? last : made;
        state = last != null ? State.IDLE : State.CHOOSING;
    }

    /** Why no instance took the latest pass; null if one did, or if the service has none at all. */
    @Nullable
    RequestRejectedException rejection() {
        Reason reason = decision == null ? null : decision.reason();
        if (reason == Reason.UNAVAILABLE || reason == Reason.LAGGING) {
            return RequestRejectedException.unavailable("The session's instance is unavailable.", connectError);
        }
        if (reason == Reason.FULL) {
            return RequestRejectedException.unavailable("No instance has room for another session.", null);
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
        route.traffic().answered(view, session.key(), session.hasId(), response);
        enter(State.RESPONDING);
        CompletableFuture<Void> done = session.respond(view, made, status, response);
        String issued = route.issuedKey(view, session.key() != null, response);
        if (issued != null) {
            done = done.thenCompose(ready -> session.pinIssued(issued, requireNonNull(made.member())));
        }
        if (pinning != null
                && !view.isUpgrade()
                && !(session instanceof IdsInTransit ids && ids.readsBody(view.method()))) {
            done = done.thenRun(this::giveUpSeat);
        }
        boolean streams = status == HttpStatus.SWITCHING_PROTOCOLS.value()
                || response.getFirst(HttpHeaders.CONTENT_LENGTH) == null;
        return streams ? done.thenRun(this::stream) : done;
    }

    private boolean issuesSession(HttpHeaders response) {
        IdPlaces ids = route.config().ids();
        return ids != null
                ? ids.issuedBy(view, response, service().now()) != null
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
            session.answeredBy(attempt.member(), false);
            release(attempt);
        }
        giveUpSeat();
        state = State.ENDED;
    }

    /** Ends the attempt, and leaves its instance out of this request's later attempts. */
    private void closeAttempt(boolean refused) {
        if (attempt != null) {
            tried = new Query.Tried(attempt.member(), refused, tried);
            release(attempt);
        }
    }

    private void release(Attempt open) {
        attempt = null;
        open.close();
        giveUpSeat();
        route.addKeyLoad(loadedKey, -1);
        if (state == State.STREAMING) {
            route.group().streams().closed(session);
        }
    }

    private synchronized void enter(State next) {
        state = state == State.ENDED ? state : next;
    }

    @Override
    public Stall.Tally tally() {
        return route.tally();
    }

    /** Tells clients apart. It prefers the pin to the key, since many browsers may share one key. */
    @Override
    public int client() {
        Pin pin = session.pin();
        Object client =
                pin != null && isEstablished() && route.ownCookie() != null ? (Long) pin.created() : session.key();
        return Objects.hashCode(client != null ? client : Forwarding.ip(view));
    }

    private Service service() {
        return route.service();
    }
}
