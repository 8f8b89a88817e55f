package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Visit;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import dev.gatewaylb.ring.internal.discovery.SupplierChain;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.EmptyResponse;
import org.springframework.cloud.client.loadbalancer.Request;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Mono;

/**
 * One request on its way through a route, in the terms of HTTP. A stack calls {@link #attempt} before each pass through
 * Spring's load-balancer filter and reports how it went; then {@link #beforeCommit}; and always {@link #end}.
 */
public final class Call {

    /** The request attribute under which the load balancer finds the call. */
    public static final String ATTRIBUTE = Call.class.getName();

    /** How many instances one attempt may try to connect to. */
    static final int MOST_CONNECTS = 5;

    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    private final BoundRoute route;
    private final RequestView request;
    private final Visit visit;
    private final @Nullable String key;
    private final @Nullable String issuedId;
    private final CookieSeal.@Nullable Opened carried;

    private @Nullable Function<ServiceInstance, Mono<Boolean>> probe;
    private @Nullable Decision decision;
    private @Nullable Throwable connectError;
    private boolean expected;
    private boolean answered;
    private int connects;

    Call(
            BoundRoute route,
            RequestView request,
            @Nullable String key,
            @Nullable String issuedId,
            CookieSeal.@Nullable Opened carried) {
        this.route = route;
        this.request = request;
        this.key = key;
        this.issuedId = issuedId;
        this.carried = carried;
        this.visit = route.route().visit(key, issuedId, carried == null ? null : carried.pin());
    }

    /** The latest attempt's; null before the first. */
    public @Nullable Decision decision() {
        return decision;
    }

    /** Has each instance tested before it is chosen, where the stack cannot see a failed connect in time. */
    public void probeWith(Function<ServiceInstance, Mono<Boolean>> accepts) {
        probe = accepts;
    }

    /** For a stack that cannot see a request's end: the call is never counted in flight, and needs no {@link #end}. */
    public void uncounted() {
        visit.uncounted();
    }

    /** Begins the first attempt, or one that the user's retry asks for. */
    public void attempt() {
        expected = true;
        answered = false;
        decision = null;
        connectError = null;
        connects = 0;
    }

    /** Whether the next choice for this service is this call's. A fallback route inherits attributes, but not the call. */
    boolean expects(String service) {
        return expected && route.route().spec().service().equals(service);
    }

    /** Picks the attempt's instance. */
    public Mono<Response<ServiceInstance>> choose(Request<?> balanced) {
        expected = false;
        SupplierChain suppliers = route.suppliers();
        if (suppliers != null && suppliers.filters()) {
            return suppliers.eligible(balanced).flatMap(this::choose).doOnNext(response -> {
                if (response.hasServer()) {
                    suppliers.selected(requireNonNull(response.getServer()));
                }
            });
        }
        return choose(suppliers == null ? null : suppliers.eligible());
    }

    private Mono<Response<ServiceInstance>> choose(@Nullable Set<String> eligible) {
        CompletableFuture<Decision> next = connects == 0 ? visit.nextOrStartOver(eligible) : visit.next(eligible);
        return next.isDone()
                ? respond(next.join(), eligible)
                : Mono.fromFuture(next, true).flatMap(made -> respond(made, eligible));
    }

    private Mono<Response<ServiceInstance>> respond(Decision made, @Nullable Set<String> eligible) {
        decision = made;
        Member member = made.member();
        if (member == null) {
            return Mono.just(new EmptyResponse());
        }
        connects++;
        ServiceInstance instance = RegisteredInstance.sourceOf(member);
        Mono<Response<ServiceInstance>> chosen = Mono.just(new DefaultResponse(instance));
        return probe == null
                ? chosen
                : probe.apply(instance)
                        .flatMap(accepts ->
                                accepts ? chosen : refused() ? choose(eligible) : Mono.just(new EmptyResponse()));
    }

    /** Returns whether another instance may be tried. */
    private boolean refused() {
        visit.refused();
        if (connects == MOST_CONNECTS) {
            decision = Decision.NO_INSTANCE;
        }
        return connects < MOST_CONNECTS;
    }

    /** Reports an attempt's error. True if nothing was sent and the stack should pass through the load balancer again. */
    public boolean failsOver(Throwable error) {
        if (decision == null || decision.member() == null || answered) {
            return false;
        }
        Failure failure = Failure.of(error);
        if (failure == Failure.TRANSPORT) {
            visit.failed(kind(), client());
        }
        connectError = failure == Failure.CONNECT ? error : null;
        expected = failure == Failure.CONNECT && refused();
        return expected;
    }

    /** Why no instance took the latest attempt; null if one did, or if the service has none at all. */
    public @Nullable RequestRejectedException refusal() {
        Reason reason = decision == null ? null : decision.reason();
        if (reason == Reason.UNAVAILABLE) {
            return RequestRejectedException.unavailable("The session's instance is unavailable.", connectError);
        }
        return reason == Reason.NO_INSTANCE && connects > 0
                ? RequestRejectedException.unavailable("No instance accepted the connection.", connectError)
                : null;
    }

    /** Reports that the attempt has a response. The future is for a pin that moves with it. */
    public CompletableFuture<Void> responded(int status) {
        if (expected) {
            expected = false;
            route.bypassed();
        }
        if (answered || decision == null || decision.member() == null) {
            return DONE;
        }
        answered = true;
        if (probe != null) {
            return visit.connected();
        }
        Set<Integer> failing =
                route.route().group().service().settings().ejection().statuses();
        if (!failing.isEmpty() && failing.contains(status)) {
            visit.failed(kind(), client());
            return visit.reached();
        }
        return visit.answered(kind());
    }

    /** Sets the cookie or learns the session id. The response must wait for the future. */
    public CompletableFuture<Void> beforeCommit(int status, HttpHeaders response) {
        if (!answered) {
            return DONE;
        }
        noteStream(status, response);
        PinCookie cookie = route.cookie();
        Pin pin = visit.pin();
        // Renewing a pin to an unknown instance would keep it alive for nothing.
        if (cookie != null && pin != null && requireNonNull(decision).reason() != Reason.LAGGING) {
            String scheme = request.uri().getScheme();
            cookie.write(
                    response,
                    pin,
                    carried,
                    "https".equalsIgnoreCase(scheme) || "wss".equalsIgnoreCase(scheme),
                    route.now());
        }
        KeySource learn = route.arguments().learn();
        return learn == null ? DONE : learn(learn, status, response);
    }

    /** All that {@link #beforeCommit} does on a route that does not {@link BoundRoute#needsResponse need the response}. */
    public void noteStream(int status, HttpHeaders response) {
        boolean open = status == HttpStatus.SWITCHING_PROTOCOLS.value()
                || response.getFirst(HttpHeaders.CONTENT_LENGTH) == null;
        if (answered && open) {
            visit.stream();
        }
    }

    private CompletableFuture<Void> learn(KeySource source, int status, HttpHeaders response) {
        String id = IssuedId.in(response, source, route.now());
        // A header has no way to delete an id, but MCP defines one. For other APIs a DELETE is about the resource.
        boolean mcpEnded = status / 100 == 2
                && request.method().equals("DELETE")
                && source.name().equalsIgnoreCase("Mcp-Session-Id");
        if (mcpEnded || IssuedId.DELETED.equals(id)) {
            return issuedId == null ? DONE : visit.forget(issuedId);
        }
        // An echo of what the client sent is not the backend's word.
        return id == null || id.equals(issuedId) || RequestText.tooLong(id) ? DONE : visit.learn(id, issuedId);
    }

    /** The request is over: its body sent, its socket closed, or its client gone. */
    public void end() {
        visit.end();
    }

    private int kind() {
        return RequestText.kindOf(request.method(), request.originalPath());
    }

    private int client() {
        if (carried != null) {
            return Long.hashCode(carried.pin().created());
        }
        return Objects.hashCode(issuedId != null ? issuedId : key != null ? key : request.ip());
    }
}
