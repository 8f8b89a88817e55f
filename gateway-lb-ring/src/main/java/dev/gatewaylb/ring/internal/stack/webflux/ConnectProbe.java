package dev.gatewaylb.ring.internal.stack.webflux;

import io.netty.channel.ChannelOption;
import java.net.UnknownHostException;
import java.util.function.Function;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.RouteMetadataUtils;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.HttpResources;
import reactor.netty.http.client.HttpClient;
import reactor.netty.tcp.TcpClient;

/**
 * Tests whether an instance accepts a connection. The gateway accepts a client's WebSocket before it dials the backend,
 * so without this a refused connect would come too late to fail over.
 */
final class ConnectProbe {

    private final ObjectProvider<HttpClient> gatewayClient;
    private final ObjectProvider<HttpClientProperties> properties;

    ConnectProbe(BeanFactory beans) {
        this.gatewayClient = beans.getBeanProvider(HttpClient.class);
        this.properties = beans.getBeanProvider(HttpClientProperties.class);
    }

    Function<ServiceInstance, Mono<Void>> on(Route route) {
        HttpClient http = gatewayClient.getIfUnique();
        if (http == null || http.configuration().hasProxy()) {
            // A direct connection says nothing of the way that the socket will take.
            return instance -> Mono.empty();
        }
        HttpClientProperties defaults = properties.getIfUnique();
        Object timeout = route.getMetadata().get(RouteMetadataUtils.CONNECT_TIMEOUT_ATTR);
        Object millis = timeout != null || defaults == null ? timeout : defaults.getConnectTimeout();
        return instance -> Mono.defer(() -> {
                    TcpClient tcp = TcpClient.newConnection()
                            .runOn(HttpResources.get())
                            .host(instance.getHost())
                            .port(instance.getPort());
                    return (millis == null
                                    ? tcp
                                    : tcp.option(
                                            ChannelOption.CONNECT_TIMEOUT_MILLIS, Integer.valueOf(millis.toString())))
                            .connect();
                })
                .doOnNext(Connection::dispose)
                .then()
                // The gateway's client may resolve a name that this one cannot.
                .onErrorComplete(UnknownHostException.class);
    }
}
