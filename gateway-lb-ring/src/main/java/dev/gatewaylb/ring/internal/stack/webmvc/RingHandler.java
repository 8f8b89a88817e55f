package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.route.Call;
import dev.gatewaylb.ring.internal.route.RequestRejectedException;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerRequest;
import org.springframework.web.servlet.function.ServerResponse;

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

    void installAs(String name) {
        route = name;
    }

    @Override
    public ServerResponse handle(ServerRequest request) throws Exception {
        String name = route;
        if (name == null) {
            throw notInstalled();
        }
        Passage passage = Passage.of(request);
        return passage.begin(name, request, keyed -> attempt(keyed, passage));
    }

    private ServerResponse attempt(ServerRequest request, Passage passage) throws Exception {
        Call call = passage.call();
        if (call == null) {
            return balanced.handle(request);
        }
        request.attributes().put(Call.ATTRIBUTE, call);
        call.attempt();
        WatchedBody body = new WatchedBody(request);
        while (true) {
            ServerResponse response;
            try {
                response = balanced.handle(body.fromTheStart());
            } catch (Exception e) {
                if (passage.ended() || body.failed() || !call.failsOver(e)) {
                    throw explain(e, call);
                }
                if (!body.replayable()) {
                    throw e;
                }
                continue;
            }
            call.responded(response.statusCode().value()).join();
            return response;
        }
    }

    private Exception explain(Exception error, Call call) {
        RequestRejectedException refusal = call.refusal();
        if (refusal != null) {
            return refusal;
        }
        // What the load-balancer filter throws for an empty service would reach the client as a 500.
        Decision decision = call.decision();
        return decision != null && decision.member() == null
                ? new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE, "Unable to find instance for " + service)
                : error;
    }

    @Override
    public String toString() {
        return "[Ring lb://" + service + " " + arguments + "]";
    }
}
