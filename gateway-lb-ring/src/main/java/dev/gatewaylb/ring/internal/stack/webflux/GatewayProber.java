package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.request.HttpProber;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.http.HttpMethod;
import java.net.URI;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

/** Probes with the gateway's own client, and so with its certificates and its proxy. */
public final class GatewayProber extends HttpProber {

    private final Supplier<HttpClient> client;

    public GatewayProber(Supplier<HttpClient> client) {
        this.client = client;
    }

    @Override
    protected Mono<Integer> send(String method, URI uri) {
        return client.get()
                // An option of its own gives it a pool of its own: the requests' pool may be full, or full of dead
                // sockets.
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, Integer.MAX_VALUE)
                .keepAlive(false)
                .followRedirect(false)
                .request(HttpMethod.valueOf(method))
                .uri(uri)
                .response((response, body) -> Mono.just(response.status().code()))
                .next();
    }
}
