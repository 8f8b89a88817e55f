package dev.gatewaylb.ring.internal.request;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.function.SingletonSupplier;
import reactor.core.publisher.Mono;

/** Probes with the JDK's client, where the application's own cannot be had. */
public final class JdkProber extends HttpProber {

    /** Made at the first probe, as it has threads. */
    private final Supplier<HttpClient> client = SingletonSupplier.of(
            () -> HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build());

    /**
     * This client may lack the application's certificates. So a failed TLS handshake also shows that the instance is
     * alive.
     */
    @Override
    protected Mono<Integer> send(String method, URI uri) {
        HttpRequest request = HttpRequest.newBuilder(uri)
                .method(method, HttpRequest.BodyPublishers.noBody())
                .build();
        return Mono.fromFuture(client.get().sendAsync(request, HttpResponse.BodyHandlers.ofInputStream()))
                .flatMap(response -> Mono.using(response::body, unread -> Mono.just(response.statusCode())))
                .onErrorComplete(JdkProber::disputesCertificate);
    }

    private static boolean disputesCertificate(Throwable error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        return cause instanceof GeneralSecurityException
                || (cause instanceof SSLException
                        && String.valueOf(cause.getMessage()).contains("fatal alert"));
    }
}
