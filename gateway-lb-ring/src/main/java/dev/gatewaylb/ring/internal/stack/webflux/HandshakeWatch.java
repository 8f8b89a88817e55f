package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.request.RingRequest;
import io.netty.handler.codec.http.websocketx.WebSocketClientHandshakeException;
import org.springframework.cloud.gateway.config.HttpClientCustomizer;
import org.springframework.http.HttpStatus;
import reactor.netty.Connection;
import reactor.netty.ConnectionObserver;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientInfos;
import reactor.netty.http.client.HttpClientState;
import reactor.netty.http.websocket.WebsocketInbound;

/**
 * Tells a request how its instance answered a WebSocket's handshake. That comes after the filter chain has ended, so only
 * the HTTP client sees it. The request is in the subscriber's context, under its class.
 */
public final class HandshakeWatch implements HttpClientCustomizer, ConnectionObserver {

    @Override
    public HttpClient customize(HttpClient client) {
        return client.observe(this);
    }

    @Override
    public void onStateChange(Connection connection, State state) {
        if (state == HttpClientState.RESPONSE_RECEIVED && connection instanceof WebsocketInbound) {
            tell(connection, HttpStatus.SWITCHING_PROTOCOLS.value());
        }
    }

    @Override
    public void onUncaughtException(Connection connection, Throwable error) {
        if (error instanceof WebSocketClientHandshakeException refusal && refusal.response() != null) {
            tell(connection, refusal.response().status().code());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // No response is left to wait for it.
    private static void tell(Connection connection, int status) {
        if (connection instanceof HttpClientInfos call
                && call.currentContextView().hasKey(RingRequest.class)) {
            call.currentContextView().get(RingRequest.class).judged(status);
        }
    }
}
