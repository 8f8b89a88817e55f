package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.request.RingRequest;
import io.netty.handler.codec.http.websocketx.WebSocketClientHandshakeException;
import java.util.Optional;
import org.springframework.cloud.gateway.config.HttpClientCustomizer;
import org.springframework.http.HttpStatus;
import reactor.netty.Connection;
import reactor.netty.ConnectionObserver;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientInfos;
import reactor.netty.http.client.HttpClientState;
import reactor.netty.http.websocket.WebsocketInbound;

/**
 * Tells a request about its WebSocket's handshake with the instance. That comes after the filter chain has ended, so only
 * the HTTP client sees it. The exchange is in the subscriber's context, under its class.
 */
public final class HandshakeWatch implements HttpClientCustomizer, ConnectionObserver {

    @Override
    public HttpClient customize(HttpClient client) {
        return client.observe(this);
    }

    @Override
    public void onStateChange(Connection connection, State state) {
        if (state == HttpClientState.REQUEST_PREPARED) {
            exchangeOf(connection).ifPresent(exchange -> {
                exchange.handshakeLoop = connection.channel().eventLoop();
                requireNonNull(exchange.request()).handshakeSent();
            });
        } else if (state == HttpClientState.RESPONSE_RECEIVED && connection instanceof WebsocketInbound) {
            requestOf(connection)
                    .ifPresent(request -> request.handshakeAnswered(HttpStatus.SWITCHING_PROTOCOLS.value()));
        }
    }

    @Override
    public void onUncaughtException(Connection connection, Throwable error) {
        if (error instanceof WebSocketClientHandshakeException refusal && refusal.response() != null) {
            int status = refusal.response().status().code();
            requestOf(connection).ifPresent(request -> request.handshakeAnswered(status));
        } else {
            requestOf(connection).ifPresent(RingRequest::handshakeBroke);
        }
    }

    private static Optional<RingRequest> requestOf(Connection connection) {
        return exchangeOf(connection).map(ReactiveExchange::request);
    }

    private static Optional<ReactiveExchange> exchangeOf(Connection connection) {
        return connection instanceof HttpClientInfos call
                ? call.currentContextView().getOrEmpty(ReactiveExchange.class)
                : Optional.empty();
    }
}
