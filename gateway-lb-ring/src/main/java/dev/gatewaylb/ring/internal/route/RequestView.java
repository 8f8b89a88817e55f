package dev.gatewaylb.ring.internal.route;

import java.net.URI;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;

/** What keys are read from, whichever HTTP stack the request came by. */
public interface RequestView {

    String method();

    HttpHeaders headers();

    /** The URI now, for its scheme, host and query. */
    URI uri();

    /** The path as the client sent it. */
    String originalPath();

    @Nullable
    String pathVariable(String name);

    @Nullable
    String ip();

    /** Empty for an anonymous request. */
    Mono<String> principal();

    /** What the application's resolver of this name says; empty for no key. */
    Mono<String> bean(String name);
}
