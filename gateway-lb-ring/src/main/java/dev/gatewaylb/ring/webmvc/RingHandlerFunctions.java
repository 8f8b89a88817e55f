package dev.gatewaylb.ring.webmvc;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.internal.stack.webmvc.RingHandler;
import org.springframework.cloud.gateway.server.mvc.filter.LoadBalancerFilterFunctions;
import org.springframework.cloud.gateway.server.mvc.handler.HandlerFunctions;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerResponse;

/** {@code Ring} for the Java routes of Gateway Server WebMVC. */
public final class RingHandlerFunctions {

    private RingHandlerFunctions() {}

    /**
     * A route's handler, in place of both {@code http()} and the filter {@code lb(service)}:
     * {@code route("cart").route(path("/cart/**"), ring("cart", RingOptions.key("header:X-User-Id"))).build()}.
     * The route must be part of a {@code RouterFunction} bean, where it is checked at start-up.
     */
    public static HandlerFunction<ServerResponse> ring(String service, RingOptions options) {
        return new RingHandler(
                service,
                options.arguments(),
                LoadBalancerFilterFunctions.lb(service).apply(HandlerFunctions.http()));
    }
}
