package dev.gatewaylb.sample.demo;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;
import reactor.util.retry.Retry;

/**
 * Shoppers who come, click for a while and leave. Each sends the same key through either gateway on two routes, one with
 * pins and one without. A session is broken each time that another backend answers than the last.
 */
@Component
@Profile("demo")
final class DemoTraffic implements AutoCloseable {

    private static final int SHOPPERS = 100;
    private static final Duration PAUSE = Duration.ofSeconds(1);
    private static final int FEWEST_CLICKS = 20;
    private static final int MOST_CLICKS = 60;
    private static final Duration UNWATCHED = Duration.ofSeconds(10);

    /** What one route's shoppers have met. */
    record Score(String sticky, long sessions, long broken, long requests, long failed) {}

    private static final class Route {
        final String sticky;
        final AtomicLong sessions = new AtomicLong();
        final AtomicLong broken = new AtomicLong();
        final AtomicLong requests = new AtomicLong();
        final AtomicLong failed = new AtomicLong();

        Route(String sticky) {
            this.sticky = sticky;
        }

        Score score() {
            return new Score(sticky, sessions.get(), broken.get(), requests.get(), failed.get());
        }
    }

    private static final class Session {
        final Route route;
        final String key;

        @Nullable
        String backend;

        Session(Route route, String key) {
            this.route = route;
            this.key = key;
        }

        void answeredBy(String next) {
            if (backend == null) {
                route.sessions.incrementAndGet();
            } else if (!backend.equals(next)) {
                route.broken.incrementAndGet();
            }
            backend = next;
        }
    }

    private final List<Route> routes = List.of(new Route("none"), new Route("auto"));
    private final AtomicLong shoppers = new AtomicLong();
    private final DemoGateways gateways;
    private Disposable running = Disposables.disposed();
    private volatile long watchedAt;

    DemoTraffic(DemoGateways gateways) {
        this.gateways = gateways;
    }

    /** The traffic runs only while someone keeps asking for the scores. */
    synchronized List<Score> watch() {
        watchedAt = System.nanoTime();
        if (running.isDisposed()) {
            HttpClient gateway =
                    HttpClient.newConnection().host(CounterBackend.HOST).responseTimeout(Duration.ofSeconds(30));
            running = Flux.range(0, SHOPPERS)
                    .flatMap(i -> Mono.delay(PAUSE.dividedBy(SHOPPERS).multipliedBy(i))
                            .thenMany(Flux.defer(() -> shop(gateway)).repeat(this::watched)))
                    .subscribe();
        }
        return routes.stream().map(Route::score).toList();
    }

    private boolean watched() {
        return System.nanoTime() - watchedAt < UNWATCHED.toNanos();
    }

    private Flux<Long> shop(HttpClient gateway) {
        String key = "shopper-" + shoppers.incrementAndGet();
        List<Session> sessions =
                routes.stream().map(route -> new Session(route, key)).toList();
        return Flux.fromIterable(sessions)
                // A load balancer in front of the gateways would also try another, if one stops just now.
                .flatMap(session -> count(
                        Mono.defer(() -> click(gateway, session))
                                .retryWhen(Retry.max(1).filter(DemoTraffic::isCutOff)),
                        session))
                .then(Mono.delay(PAUSE))
                .repeat(ThreadLocalRandom.current().nextInt(FEWEST_CLICKS, MOST_CLICKS), this::watched);
    }

    private Mono<String> click(HttpClient gateway, Session session) {
        Route route = session.route;
        List<Integer> ports = gateways.ports();
        return gateway.port(ports.get(ThreadLocalRandom.current().nextInt(ports.size())))
                .headers(headers -> headers.set("X-Shopper-" + route.sticky, session.key))
                .get()
                .uri("/shop/" + route.sticky)
                .responseSingle((response, body) ->
                        body.then(Mono.justOrEmpty(response.responseHeaders().get(CounterBackend.NAME_HEADER))))
                .single();
    }

    private static boolean isCutOff(Throwable error) {
        return error instanceof IOException;
    }

    private static Mono<String> count(Mono<String> click, Session session) {
        Route route = session.route;
        return click.doOnNext(session::answeredBy)
                .doOnError(error -> route.failed.incrementAndGet())
                .doOnTerminate(route.requests::incrementAndGet)
                .onErrorComplete();
    }

    @Override
    public synchronized void close() {
        running.dispose();
    }
}
