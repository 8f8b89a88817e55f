package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import java.net.URI;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.web.util.UriComponentsBuilder;
import reactor.core.publisher.Mono;

/** Probes over HTTP. Any response is a sign of life. A stack supplies the client. */
public abstract class HttpProber implements Prober {

    /** Completes as the response's headers arrive. */
    protected abstract Mono<Void> send(String method, URI uri);

    @Override
    public final CompletableFuture<Outcome> probe(Service service, Member member) {
        Ejection ejection = service.settings().ejection();
        String path = ejection.probe();
        return Mono.defer(() -> send(path == null ? "OPTIONS" : "GET", uri(service, member, path == null ? "/" : path)))
                .timeout(ejection.probeTimeout())
                .<Outcome>thenReturn(new Outcome.Answered())
                .onErrorResume(error -> Mono.just(
                        Objects.requireNonNullElse(Failure.of(error).outcome(Sent.PERHAPS, 0), new Outcome.Unsent())))
                .toFuture();
    }

    private static URI uri(Service service, Member member, String path) {
        ServiceInstance instance = RegisteredInstance.sourceOf(member);
        boolean tls = service.forcesTls() || instance.isSecure() || "https".equals(instance.getScheme());
        URI base = URI.create((tls ? "https" : "http") + "://instance" + path);
        return UriComponentsBuilder.fromUri(base)
                .host(instance.getHost())
                .port(instance.getPort())
                .build(true)
                .toUri();
    }
}
