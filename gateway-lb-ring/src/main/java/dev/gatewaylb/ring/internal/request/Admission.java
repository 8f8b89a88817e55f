package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.CarriedValues;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.route.KeyExpression;
import dev.gatewaylb.ring.internal.route.Route;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A request's first step: reads its key, and begins a {@link RingRequest} or rejects it. */
public final class Admission {

    private record Read(
            @Nullable String key,
            @Nullable String idInBody,
            @Nullable String version) {}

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
        KeySource learn = route.config().learn();
        if (!route.keyWaits()) {
            return begin(
                    route,
                    view,
                    new Read(key.read(view, nginx), null, route.matches().read(view)),
                    accepted,
                    rejected);
        }
        Mono<String> id = learn != null && learn.waits() ? Mono.defer(() -> learn.resolve(view)) : Mono.empty();
        // One after the other, since each may read the body.
        return Flux.concat(
                        id.singleOptional(),
                        Mono.defer(() -> key.resolve(view, nginx)).singleOptional(),
                        route.matches().resolve(view).singleOptional())
                .collectList()
                .map(values -> new Read(
                        values.get(1).orElse(null),
                        values.get(0).orElse(null),
                        values.get(2).orElse(null)))
                .map(read -> Mono.defer(() -> begin(route, view, read, accepted, rejected)))
                .onErrorResume(
                        RequestRejectedException.class, refusal -> Mono.just(Mono.defer(() -> rejected.apply(refusal))))
                .flatMap(Function.identity());
    }

    private static <T> Mono<T> begin(
            Route route,
            RequestView view,
            Read read,
            Function<RingRequest, Mono<T>> accepted,
            Function<RequestRejectedException, Mono<T>> rejected) {
        String key = read.key();
        KeySource learn = route.config().learn();
        List<String> ids = learn == null
                ? List.of()
                : learn.waits() ? Stream.ofNullable(read.idInBody()).toList() : CarriedValues.in(view, learn);
        if ((key != null && RequestText.tooLong(key)) || RequestText.anyTooLong(ids)) {
            return rejected.apply(RequestRejectedException.badRequest(
                    "The session key is longer than " + RequestText.LONGEST_KEY + " bytes."));
        }
        Session session = route.session(place -> learn != null ? ids : CarriedValues.in(view, place), key);
        if (session.key() == null && session.pin() == null && route.config().rejectMissingKey()) {
            return rejected.apply(RequestRejectedException.badRequest(
                    "The request needs a session key, from " + keySources(route) + "."));
        }
        String named = view.isOwnCall() ? RingHeaders.version(view.headers()) : null;
        return accepted.apply(new RingRequest(route, view, session, named != null ? named : read.version()));
    }

    private static String keySources(Route route) {
        String sources = route.config().sources();
        return route.ownCookie() == null
                ? sources
                : "cookie:" + route.ownCookie() + (sources.isEmpty() ? "" : ',' + sources);
    }
}
