package dev.gatewaylb.ring.internal.stack.webmvc;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.request.Admission;
import dev.gatewaylb.ring.internal.request.HeldBody;
import dev.gatewaylb.ring.internal.request.RequestRejectedException;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.webmvc.ServletKeyResolver;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.ServletResponseWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.server.mvc.handler.GatewayServerResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerRequest;
import org.springframework.web.servlet.function.ServerResponse;
import reactor.core.publisher.Mono;

/**
 * One request, seen from outside all of its route's filters: it holds its {@link RingRequest} across retries, and sees the final
 * response and the true end. A {@code CircuitBreaker} runs the inner filters on another thread, which may outlive it.
 */
final class ServletExchange {

    private static final String ATTRIBUTE = ServletExchange.class.getName();
    private static final AtomicLong COUNT = new AtomicLong();
    private static final int DEEPEST_CAUSE = 8;

    private final RouteRegistry registry;
    private final Map<String, ServletKeyResolver> resolvers;
    private final TrustedProxies proxies;
    private volatile @Nullable RingRequest ring;
    private volatile boolean ended;

    /** Null unless a key has been sought in it. */
    private volatile @Nullable ServletBody body;

    private volatile @Nullable BreakableStream stream;

    ServletExchange(RouteRegistry registry, Map<String, ServletKeyResolver> resolvers, TrustedProxies proxies) {
        this.registry = registry;
        this.resolvers = resolvers;
        this.proxies = proxies;
    }

    static ServletExchange of(ServerRequest request) {
        if (request.servletRequest().getAttribute(ATTRIBUTE) instanceof ServletExchange exchange) {
            return exchange;
        }
        throw RingHandler.notInstalled();
    }

    /** Null until the key is read, and if the request is not to use the ring. */
    @Nullable
    RingRequest ring() {
        return ring;
    }

    boolean ended() {
        return ended;
    }

    ServerResponse watch(ServerRequest request, HandlerFunction<ServerResponse> route) throws Exception {
        ServletRequestAttributes dispatch = (ServletRequestAttributes) RequestContextHolder.currentRequestAttributes();
        request.servletRequest().setAttribute(ATTRIBUTE, this);
        // It runs once the body has been written or has failed, which is after every filter of the route.
        dispatch.registerDestructionCallback(
                ATTRIBUTE + COUNT.incrementAndGet(), this::end, RequestAttributes.SCOPE_REQUEST);
        ServerResponse response;
        try {
            response = route.handle(request);
        } catch (Exception e) {
            // The load-balancer filter, Retry and CircuitBreaker each wrap what they catch.
            Throwable cause = e;
            for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++) {
                if (cause instanceof RequestRejectedException rejection) {
                    return render(rejection);
                }
                cause = cause.getCause();
            }
            throw e;
        }
        RingRequest begun = ring;
        if (begun != null) {
            beforeCommit(begun, response, requireNonNull(dispatch.getResponse()));
        }
        return response;
    }

    /** Reads the key, unless that has been done, and goes on. A route that is not installed is plain round robin. */
    ServerResponse begin(String name, ServerRequest request, HandlerFunction<ServerResponse> next) throws Exception {
        Route route = ring == null ? registry.routes().get(name) : null;
        if (route != null) {
            // Waiting here keeps the application's resolver on this thread.
            route.service().known().join();
            try {
                ring = Admission.admit(
                                route,
                                new ServletView(
                                        request, resolvers, proxies, this::breakOff, () -> hold(request, route)),
                                Mono::just,
                                Mono::error)
                        .block();
            } catch (RequestRejectedException rejection) {
                // Not thrown, or a client could open a CircuitBreaker with bad requests.
                return render(rejection);
            }
            if (ended) {
                end();
            }
        }
        ServletBody read = body;
        return next.handle(read == null ? request : read.restore(request));
    }

    private HeldBody hold(ServerRequest request, Route route) throws IOException {
        ServletBody read = body;
        if (read == null) {
            read = new ServletBody(request.servletRequest().getInputStream(), route.bodies());
            body = read;
        }
        if (ended) {
            end();
        }
        return read.held;
    }

    /** The instance's body, as the proxy is to read it. */
    InputStream breakable(InputStream body) {
        BreakableStream breakable = new BreakableStream(body);
        stream = breakable;
        return breakable;
    }

    private void breakOff() {
        BreakableStream open = stream;
        if (open != null) {
            open.breakOff();
        }
    }

    private void end() {
        ended = true;
        ServletBody read = body;
        if (read != null) {
            read.held.close();
        }
        RingRequest begun = ring;
        if (begun != null) {
            begun.end();
        }
    }

    /** Not Boot's error page, which hides the cause and repeats the path, where a key may be. */
    private static ServerResponse render(RequestRejectedException rejection) {
        HttpHeaders headers = new HttpHeaders();
        byte[] body = rejection.render(headers);
        return GatewayServerResponse.status(rejection.getStatusCode())
                .headers(target -> copy(headers, target))
                .build((request, response) -> {
                    response.getOutputStream().write(body);
                    return null;
                });
    }

    private static void beforeCommit(RingRequest ring, ServerResponse response, HttpServletResponse servlet) {
        int status = response.statusCode().value();
        if (response instanceof GatewayServerResponse) {
            beforeCommit(ring, status, response.headers(), servlet);
            return;
        }
        // A response that one of the application's filters made has read-only headers.
        Set<List<String>> own = new HashSet<>();
        response.headers().forEach((name, values) -> values.forEach(value -> own.add(List.of(name, value))));
        HttpHeaders headers = new HttpHeaders();
        copy(response.headers(), headers);
        beforeCommit(ring, status, headers, servlet);
        headers.forEach((name, values) -> values.stream()
                .filter(value -> !own.contains(List.of(name, value)))
                .forEach(value -> servlet.addHeader(name, value)));
    }

    /** Spring Security forbids caching only where nobody has set {@code Cache-Control}, so ours must say that for it. */
    private static void beforeCommit(RingRequest ring, int status, HttpHeaders headers, HttpServletResponse servlet) {
        boolean unset = headers.getFirst(HttpHeaders.CACHE_CONTROL) == null;
        ring.beforeCommit(status, headers).join();
        if (unset && isSecured(servlet)) {
            RequestText.replace(
                    headers,
                    HttpHeaders.CACHE_CONTROL,
                    ours -> ours + ", no-cache, no-store, max-age=0, must-revalidate");
        }
    }

    private static boolean isSecured(ServletResponse response) {
        return response instanceof ServletResponseWrapper wrapper
                && (wrapper.getClass().getName().startsWith("org.springframework.security.")
                        || isSecured(wrapper.getResponse()));
    }

    /** Through {@code forEach}, because the bulk methods have another signature in each Spring line. */
    private static void copy(HttpHeaders from, HttpHeaders to) {
        from.forEach((name, values) -> values.forEach(value -> to.add(name, value)));
    }
}
