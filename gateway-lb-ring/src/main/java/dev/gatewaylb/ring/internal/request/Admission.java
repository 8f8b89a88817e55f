package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.CarriedValues;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.route.KeyExpression;
import dev.gatewaylb.ring.internal.route.Route;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A request's first step: reads its key, and begins a {@link RingRequest} or rejects it. */
public final class Admission {

    private Admission() {}

    /** Goes on in one of two ways. It waits only for a key source that does, and for a service's very first list. */
    public static <T> Mono<T> admit(
            Route route,
            RequestView view,
            Function<RingRequest, Mono<T>> accepted,
            Function<RequestRejectedException, Mono<T>> rejected) {
        Service service = route.service();
        if (!service.known().isDone()) {
            return Mono.fromFuture(service.known(), true)
                    .publishOn(view.scheduler())
                    .then(Mono.defer(() -> admit(route, view, accepted, rejected)));
        }
        KeyExpression key = route.config().key();
        boolean nginx = service.settings().nginx();
        return route.keyWaits()
                ? key.resolve(view, nginx)
                        .singleOptional()
                        .flatMap(value -> begin(route, view, value.orElse(null), accepted, rejected))
                : begin(route, view, key.read(view, nginx), accepted, rejected);
    }

    private static <T> Mono<T> begin(
            Route route,
            RequestView view,
            @Nullable String key,
            Function<RingRequest, Mono<T>> accepted,
            Function<RequestRejectedException, Mono<T>> rejected) {
        KeySource carrier = route.affinity().carrier();
        List<String> carried = carrier == null ? List.of() : CarriedValues.in(view, carrier);
        if ((key != null && RequestText.tooLong(key))
                || (route.config().learn() != null && RequestText.anyTooLong(carried))) {
            return rejected.apply(RequestRejectedException.badRequest(
                    "The session key is longer than " + RequestText.LONGEST_KEY + " bytes."));
        }
        Session session = route.affinity().session(route.group(), carried, key);
        if (session.key() == null && session.pin() == null && route.config().rejectMissingKey()) {
            return rejected.apply(RequestRejectedException.badRequest(
                    "The request needs a session key, from " + keySources(route) + "."));
        }
        return accepted.apply(new RingRequest(route, view, session));
    }

    private static String keySources(Route route) {
        String sources = route.config().sources();
        return route.ownCookie() == null
                ? sources
                : "cookie:" + route.ownCookie() + (sources.isEmpty() ? "" : ',' + sources);
    }
}
