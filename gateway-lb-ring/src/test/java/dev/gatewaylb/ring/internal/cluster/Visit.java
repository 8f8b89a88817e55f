package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.affinity.Cookies;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.request.Sent;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.net.URI;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;

/** A request without HTTP, which a test takes through its attempts step by step. */
public final class Visit {

    static final String ID = "X-Session";

    /** Where the request would go, and who would stand in. */
    record Explanation(Decision decision, List<Member> next) {}

    private record Get(
            String method,
            HttpHeaders headers,
            URI uri,
            String originalPath,
            AtomicBoolean closed,
            AtomicReference<Runnable> onPause)
            implements RequestView {
        @Override
        public void disconnect() {
            closed.set(true);
        }

        @Override
        public CompletableFuture<?> pause() {
            onPause.get().run();
            return CompletableFuture.completedFuture(null);
        }
    }

    private final Get view = new Get(
            "GET", HttpHeaders.EMPTY, URI.create("/"), "/", new AtomicBoolean(), new AtomicReference<>(() -> {}));

    private final Route route;
    private final Session session;
    private final RingRequest request;
    private boolean failsOver;
    private boolean interrupted;

    private Visit(Route route, Session session) {
        this.route = route;
        this.session = session;
        this.request = new RingRequest(route, view, session, null);
    }

    /** Lets time pass whenever the request pauses. */
    Visit pausing(Runnable action) {
        view.onPause().set(action);
        return this;
    }

    /** As a gateway's request, which can be interrupted and sent again. A client's call can be neither. */
    Visit inAGateway() {
        Failover.Pass<Void> pass = new Failover.Pass<>() {
            @Override
            public Mono<Void> send() {
                return Mono.never();
            }

            @Override
            public void interrupt(Exception error) {
                interrupted = true;
            }

            @Override
            public Sent abandon() {
                return null;
            }
        };
        Failover.send(request, () -> pass).subscribe();
        return this;
    }

    boolean interrupted() {
        return interrupted;
    }

    /** A request with a key, an id under {@code learn} and a cookie's pin, each of which may be null. */
    public static Visit of(Route route, String key, String issuedId, Pin carried) {
        return new Visit(
                route,
                carried != null
                        ? Cookies.carrying(route, key, carried)
                        : route.session(place -> Stream.ofNullable(issuedId).toList(), key));
    }

    /** The first attempt, a failover after a refusal, or else a retry. */
    public CompletableFuture<Decision> next(Set<String> eligible) {
        if (!failsOver) {
            request.beginAttempt();
        }
        failsOver = false;
        return request.choose(eligible);
    }

    CompletableFuture<Explanation> explain(Set<String> eligible, int standIns) {
        long now = route.service().now();
        return session.find(Session.Search.NEARBY, now)
                .thenCompose(done -> session.find(Session.Search.EVERYWHERE, now))
                .thenApply(done -> {
                    Query query = route.query(session, eligible, null, route.turn(), null, null);
                    Members members = route.service().members();
                    return new Explanation(
                            Decider.decide(members, query, now), Decider.standIns(members, query, now, standIns));
                });
    }

    Pin pin() {
        return session.pin();
    }

    public CompletableFuture<Void> answered() {
        return request.responded(200, new HttpHeaders());
    }

    /** Reports the outcome, and ends the request. */
    void ends(Outcome outcome) {
        request.report(outcome).join();
        end();
    }

    /** Returns whether the request fails over. */
    boolean failed(Throwable error, Sent sent) {
        failsOver = request.failed(error, sent);
        return failsOver;
    }

    void refused() {
        request.report(Outcome.REFUSED).join();
        failsOver = true;
    }

    /** Answers with a body that stays open, and with these headers as names and values in turn. */
    void stream(String... headers) {
        HttpHeaders response = new HttpHeaders();
        for (int i = 0; i < headers.length; i += 2) {
            response.add(headers[i], headers[i + 1]);
        }
        answered().join();
        request.beforeCommit(200, response).join();
    }

    boolean disconnected() {
        return view.closed().get();
    }

    public void end() {
        request.end();
    }
}
