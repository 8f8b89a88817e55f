package dev.gatewaylb.ring.internal.stack.webmvc;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.TrustedProxies;
import dev.gatewaylb.ring.internal.request.HeldBody;
import dev.gatewaylb.ring.webmvc.ServletKeyResolver;
import java.net.URI;
import java.security.Principal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.web.servlet.function.ServerRequest;
import reactor.core.publisher.Mono;

/** A servlet request, as it is where {@code Ring} stands among the route's filters. */
record ServletView(
        ServerRequest request,
        Map<String, ServletKeyResolver> resolvers,
        TrustedProxies trustedProxies,
        Runnable breakOff,
        Callable<HeldBody> body)
        implements RequestView {

    @Override
    public String method() {
        return request.method().name();
    }

    @Override
    public HttpHeaders headers() {
        return request.headers().asHttpHeaders();
    }

    @Override
    public URI uri() {
        return request.uri();
    }

    /** Filters rewrite only the request that wraps the servlet's. */
    @Override
    public String originalPath() {
        return request.servletRequest().getRequestURI();
    }

    @Override
    public @Nullable String pathVariable(String name) {
        return Objects.toString(MvcUtils.getUriTemplateVariables(request).get(name), null);
    }

    @Override
    public @Nullable String remoteAddress() {
        return request.servletRequest().getRemoteAddr();
    }

    @Override
    public Mono<Principal> principal() {
        return Mono.defer(() -> Mono.justOrEmpty(request.principal()));
    }

    @Override
    public Mono<String> bean(String name) {
        return Mono.defer(
                () -> Mono.justOrEmpty(requireNonNull(resolvers.get(name)).resolve(request)));
    }

    @Override
    public Mono<String> body(String pointer) {
        return Mono.fromCallable(body).flatMap(held -> held.find(pointer));
    }

    @Override
    public List<String> originalCookies() {
        return Collections.list(request.servletRequest().getHeaders(HttpHeaders.COOKIE));
    }

    @Override
    public void disconnect() {
        breakOff.run();
    }
}
