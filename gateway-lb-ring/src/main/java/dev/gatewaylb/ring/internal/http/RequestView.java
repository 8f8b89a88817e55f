package dev.gatewaylb.ring.internal.http;

import java.net.URI;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** A request as its HTTP stack shows it: what keys are read from, and what the stack can see of its fate. */
public interface RequestView {

    String method();

    HttpHeaders headers();

    /** The URI now, for its scheme, host and query. */
    URI uri();

    /** The path as the client sent it. */
    String originalPath();

    default @Nullable String pathVariable(String name) {
        return null;
    }

    /** As the server reports it. {@link Forwarding#ip} is the client's. */
    default @Nullable String remoteAddress() {
        return null;
    }

    default TrustedProxies trustedProxies() {
        return TrustedProxies.NONE;
    }

    /** Empty for an anonymous request. */
    default Mono<Principal> principal() {
        return Mono.empty();
    }

    /** What the application's resolver of this name says; empty for no key. */
    default Mono<String> bean(String name) {
        return Mono.empty();
    }

    /** The string or number at this JSON Pointer in the body; empty if there is none. */
    default Mono<String> body(String pointer) {
        return Mono.empty();
    }

    /** Whether the application itself makes it, so that its {@code Ring-Version} counts. */
    default boolean isOwnCall() {
        return false;
    }

    /** False where the stack cannot see the request end. It is then never counted in flight, since that would leak. */
    default boolean endIsSeen() {
        return true;
    }

    /** Whether the gateway accepts the client's WebSocket before it dials the backend. */
    default boolean isUpgrade() {
        return false;
    }

    /** For an upgrade, tests whether the instance accepts a connection. A refusal would come too late to fail over. */
    default Mono<Boolean> accepts(ServiceInstance instance) {
        return Mono.just(true);
    }

    /** Completes after a tenth of a second. */
    default CompletableFuture<?> pause() {
        return Mono.delay(Duration.ofMillis(100)).toFuture();
    }

    /** Breaks off the response or the WebSocket, so that the client reconnects. Any thread may call it. */
    default void disconnect() {}

    /** Where the request goes on after it has waited for a store or the registry, whose threads it must not keep. */
    default Scheduler scheduler() {
        return Schedulers.parallel();
    }

    /** The {@code Cookie} lines as the client sent them, whatever a filter has done since. */
    default List<String> originalCookies() {
        return List.of();
    }
}
