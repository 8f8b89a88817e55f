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

/** Probes over HTTP. Any response but a 502, 503 or 504 is a sign of life. A stack supplies the client. */
public abstract class HttpProber implements Prober {

    /** Gives the status as the response's headers arrive, or nothing for a sign of life that has none. */
    protected abstract Mono<Integer> send(String method, URI uri);

    @Override
    public final CompletableFuture<Outcome> probe(Service service, Member member) {
        Ejection ejection = service.settings().ejection();
        String path = ejection.probe();
        return Mono.defer(() -> send(path == null ? "OPTIONS" : "GET", uri(service, member, path == null ? "/" : path)))
                .timeout(ejection.probeTimeout())
                .map(Outcome::ofStatus)
                .defaultIfEmpty(Outcome.ANSWERED)
                .onErrorResume(error ->
                        Mono.just(Objects.requireNonNullElse(Failure.of(error).outcome(Sent.PERHAPS), Outcome.RESET)))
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
