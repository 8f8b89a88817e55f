package dev.gatewaylb.ring.routing;

import dev.gatewaylb.ring.Internal;
import dev.gatewaylb.ring.Printable;
import dev.gatewaylb.ring.balancer.RingRoute;
import dev.gatewaylb.ring.balancer.Service;
import dev.gatewaylb.ring.balancer.Sticky;
import dev.gatewaylb.ring.discovery.ServiceWatch;
import dev.gatewaylb.ring.discovery.SupplierChain;
import java.time.Clock;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** An installed route, which begins a {@link Call} for each request. */
@Internal
public final class BoundRoute {

    private static final Log LOG = LogFactory.getLog(BoundRoute.class);

    private final RingRoute route;
    private final RingArguments arguments;
    private final @Nullable PinCookie cookie;
    private final @Nullable ServiceWatch watch;
    private final Clock clock;
    private final boolean keyWaits;
    private final AtomicBoolean warnedOfBypass = new AtomicBoolean();

    BoundRoute(
            RingRoute route,
            RingArguments arguments,
            CookieSettings cookies,
            @Nullable ServiceWatch watch,
            Clock clock) {
        this.route = route;
        this.arguments = arguments;
        this.cookie = arguments.sticky() == Sticky.COOKIE ? new PinCookie(cookies, route.group()) : null;
        this.watch = watch;
        this.clock = clock;
        this.keyWaits = arguments.key().sources().stream().anyMatch(KeySource::waits);
    }

    public RingRoute route() {
        return route;
    }

    public RingArguments arguments() {
        return arguments;
    }

    /** Null unless the route has {@code sticky: cookie}. */
    public @Nullable PinCookie cookie() {
        return cookie;
    }

    /** Null until the service's load-balancer context has started. */
    public @Nullable SupplierChain suppliers() {
        return watch == null ? null : watch.chain();
    }

    /**
     * Reads the request's key. It waits only for a key source that does, and for a service's very first list.
     *
     * @return the call, or a {@link Refusal}
     */
    public Mono<Call> begin(RequestView request) {
        Service service = route.group().service();
        if (!service.known().isDone()) {
            return Mono.fromFuture(service.known(), true)
                    .publishOn(Schedulers.parallel())
                    .then(Mono.defer(() -> begin(request)));
        }
        boolean nginx = service.settings().nginx();
        if (keyWaits) {
            return arguments
                    .key()
                    .resolve(request, nginx)
                    .singleOptional()
                    .flatMap(key -> begin(request, key.orElse(null)));
        }
        return begin(request, arguments.key().read(request, nginx));
    }

    private Mono<Call> begin(RequestView request, @Nullable String key) {
        KeySource learn = arguments.learn();
        String issuedId = learn == null ? null : learn.read(request);
        if ((key != null && RequestText.tooLong(key)) || (issuedId != null && RequestText.tooLong(issuedId))) {
            return Mono.error(
                    Refusal.badRequest("The session key is longer than " + RequestText.LONGEST_KEY + " bytes."));
        }
        CookieSeal.Opened carried = cookie == null ? null : cookie.read(request.headers(), now());
        if (key == null && issuedId == null && carried == null && arguments.rejectMissingKey()) {
            return Mono.error(Refusal.badRequest("The request needs a session key, from " + keySources() + "."));
        }
        return Mono.just(new Call(this, request, key, issuedId, carried));
    }

    private String keySources() {
        return Stream.of(cookie == null ? null : "cookie:" + cookie.name(), arguments.learn(), arguments.key())
                .map(source -> Objects.toString(source, ""))
                .filter(source -> !source.isEmpty())
                .collect(Collectors.joining(","));
    }

    long now() {
        return clock.millis();
    }

    void bypassed() {
        if (warnedOfBypass.compareAndSet(false, true)) {
            LOG.warn(
                    "A request on route '" + Printable.of(route.spec().name())
                            + "' never reached the ring's load balancer for "
                            + route.spec().service()
                            + ", so it was not sticky. Does a filter change its target, or replace Spring's load-balancer filter?");
        }
    }
}
