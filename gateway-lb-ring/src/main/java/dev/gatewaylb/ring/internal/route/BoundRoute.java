package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.RingRoute;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Sticky;
import dev.gatewaylb.ring.internal.discovery.ServiceWatch;
import dev.gatewaylb.ring.internal.discovery.SupplierChain;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** An installed route, which begins a {@link Call} for each request. */
public final class BoundRoute {

    private static final Log LOG = LogFactory.getLog(BoundRoute.class);

    private final RingRoute route;
    private final RingArguments arguments;
    private final @Nullable PinCookie cookie;
    private final @Nullable ServiceWatch watch;
    private final InstantSource clock;
    private final boolean keyWaits;
    private final AtomicBoolean warnedOfBypass = new AtomicBoolean();

    BoundRoute(
            RingRoute route,
            RingArguments arguments,
            RingSettings settings,
            @Nullable ServiceWatch watch,
            InstantSource clock) {
        this.route = route;
        this.arguments = arguments;
        this.cookie = arguments.sticky() == Sticky.COOKIE
                ? new PinCookie(settings.cookie(), requireNonNull(settings.seal()), route.group())
                : null;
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

    /** Whether the final response gets a cookie or gives an id. If not, a stack can save the cost of waiting for it. */
    public boolean needsResponse() {
        return cookie != null || arguments.learn() != null;
    }

    /** Reads the request's key, and yields the call or fails with a {@link RequestRejectedException}. */
    public Mono<Call> begin(RequestView request) {
        return begin(request, Mono::just, Mono::error);
    }

    /**
     * Reads the request's key, and goes on in one of two ways. It waits only for a key source that does, and for a
     * service's very first list.
     */
    public <T> Mono<T> begin(
            RequestView request,
            Function<Call, Mono<T>> accepted,
            Function<RequestRejectedException, Mono<T>> refused) {
        Service service = route.group().service();
        if (!service.known().isDone()) {
            return Mono.fromFuture(service.known(), true)
                    .publishOn(Schedulers.parallel())
                    .then(Mono.defer(() -> begin(request, accepted, refused)));
        }
        boolean nginx = service.settings().nginx();
        if (keyWaits) {
            return arguments
                    .key()
                    .resolve(request, nginx)
                    .singleOptional()
                    .flatMap(key -> admit(request, key.orElse(null), accepted, refused));
        }
        return admit(request, arguments.key().read(request, nginx), accepted, refused);
    }

    private <T> Mono<T> admit(
            RequestView request,
            @Nullable String key,
            Function<Call, Mono<T>> accepted,
            Function<RequestRejectedException, Mono<T>> refused) {
        KeySource learn = arguments.learn();
        String issuedId = learn == null ? null : learn.read(request);
        if ((key != null && RequestText.tooLong(key)) || (issuedId != null && RequestText.tooLong(issuedId))) {
            return refused.apply(RequestRejectedException.badRequest(
                    "The session key is longer than " + RequestText.LONGEST_KEY + " bytes."));
        }
        CookieSeal.Opened carried = cookie == null ? null : cookie.read(request.headers(), now());
        if (key == null && issuedId == null && carried == null && arguments.rejectMissingKey()) {
            return refused.apply(
                    RequestRejectedException.badRequest("The request needs a session key, from " + keySources() + "."));
        }
        return accepted.apply(new Call(this, request, key, issuedId, carried));
    }

    private String keySources() {
        String sources = arguments.sources();
        return cookie == null ? sources : "cookie:" + cookie.name() + (sources.isEmpty() ? "" : ',' + sources);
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
