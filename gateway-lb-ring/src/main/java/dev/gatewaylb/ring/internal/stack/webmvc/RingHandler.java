package dev.gatewaylb.ring.internal.stack.webmvc;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.Outbound;
import dev.gatewaylb.ring.internal.request.RequestRejectedException;
import dev.gatewaylb.ring.internal.request.RingRequest;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerRequest;
import org.springframework.web.servlet.function.ServerResponse;
import reactor.core.Exceptions;

/**
 * Wraps Spring's load-balancer filter and proxy, inside any {@code Retry}, and sees each attempt. It is a handler
 * because a {@code RouterFunction} shows its handlers but not its filters, and {@code Ring} is checked at start-up.
 */
public final class RingHandler implements HandlerFunction<ServerResponse> {

    private final String service;
    private final Map<String, String> arguments;
    private final HandlerFunction<ServerResponse> balanced;
    private volatile @Nullable String route;

    public RingHandler(String service, Map<String, String> arguments, HandlerFunction<ServerResponse> balanced) {
        this.service = service;
        this.arguments = new TreeMap<>(arguments);
        this.balanced = balanced;
    }

    static IllegalStateException notInstalled() {
        return new IllegalStateException(
                "Ring works only in a route of a RouterFunction bean, and ring(...) only as that route's own handler");
    }

    String service() {
        return service;
    }

    Map<String, String> arguments() {
        return arguments;
    }

    boolean agreesWith(RingHandler other) {
        return service.equals(other.service) && arguments.equals(other.arguments);
    }

    /** Null until it is installed. */
    @Nullable
    String route() {
        return route;
    }

    void installAs(String name) {
        route = name;
    }

    @Override
    public ServerResponse handle(ServerRequest request) throws Exception {
        String name = route;
        if (name == null) {
            throw notInstalled();
        }
        ServletExchange exchange = ServletExchange.of(request);
        return exchange.begin(name, request, keyed -> attempt(keyed, exchange));
    }

    private ServerResponse attempt(ServerRequest request, ServletExchange exchange) throws Exception {
        RingRequest ring = exchange.ring();
        if (ring == null) {
            return balanced.handle(request);
        }
        request.attributes().put(RingRequest.ATTRIBUTE, ring);
        ring.beginAttempt();
        Outbound outbound = ring.outbound();
        ServerRequest sent = outbound == null ? request : changed(request, outbound);
        WatchedBody body = new WatchedBody(request, () -> announced(sent, ring.previousInstance()));
        ServerResponse response;
        try {
            response = requireNonNull(Failover.send(ring, () -> new ServletPass(exchange, body, balanced))
                    .block());
        } catch (RuntimeException e) {
            throw explain(Exceptions.unwrap(e) instanceof Exception thrown ? thrown : e, ring);
        }
        InputStream stream = MvcUtils.getAttribute(request, MvcUtils.CLIENT_RESPONSE_INPUT_STREAM_ATTR);
        if (stream != null && response.headers().getFirst(HttpHeaders.CONTENT_LENGTH) == null) {
            MvcUtils.putAttribute(request, MvcUtils.CLIENT_RESPONSE_INPUT_STREAM_ATTR, exchange.breakable(stream));
        }
        answered(ring, request, response);
        return response;
    }

    private static ServerRequest changed(ServerRequest request, Outbound outbound) {
        return ServerRequest.from(request)
                .uri(outbound.change(request.uri()))
                .params(all -> all.replaceAll((name, values) -> values.stream()
                        .map(value -> outbound.changeParameter(name, value))
                        .toList()))
                .headers(outbound::change)
                .build();
    }

    /** A move is known only once the balancer, further in, has chosen. */
    private static ServerRequest announced(ServerRequest request, @Nullable String previous) {
        return RingHeaders.mustTell(request.headers().asHttpHeaders(), previous)
                ? ServerRequest.from(request)
                        .headers(headers -> RingHeaders.tell(headers, previous))
                        .build()
                : request;
    }

    private static void answered(RingRequest ring, ServerRequest request, ServerResponse response) throws IOException {
        int status = response.statusCode().value();
        ring.responded(status, response.headers()).join();
        RingHeaders.hideRelease(response.headers());
        if (!ring.needsResponse()) {
            ring.beforeCommit(status, response.headers()).join();
        }
        IdScanner scanner = ring.scanner(status, response.headers());
        InputStream body =
                scanner == null ? null : MvcUtils.getAttribute(request, MvcUtils.CLIENT_RESPONSE_INPUT_STREAM_ATTR);
        if (scanner != null && body != null) {
            ScannedStream scanned = new ScannedStream(body, scanner);
            MvcUtils.putAttribute(request, MvcUtils.CLIENT_RESPONSE_INPUT_STREAM_ATTR, scanned);
            if (scanner.changesHeaders()) {
                scanned.fill();
            }
        }
    }

    private Exception explain(Exception error, RingRequest ring) {
        // What the load-balancer filter throws for an empty service would reach the client as a 500.
        Decision decision = ring.decision();
        return decision != null && decision.member() == null && !(error instanceof RequestRejectedException)
                ? new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE, "Unable to find instance for " + service)
                : error;
    }

    @Override
    public String toString() {
        return "[Ring lb://" + service + " " + arguments + "]";
    }
}
