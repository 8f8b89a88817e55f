package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.server.ServletServerHttpRequest;
import org.springframework.http.server.ServletServerHttpResponse;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;
import org.springframework.web.client.RestClient;
import org.springframework.web.socket.TextMessage;
import org.springframework.web.socket.WebSocketSession;
import org.springframework.web.socket.handler.TextWebSocketHandler;
import org.springframework.web.socket.sockjs.client.RestClientXhrTransport;
import org.springframework.web.socket.sockjs.client.SockJsClient;
import org.springframework.web.socket.sockjs.transport.TransportHandlingSockJsService;
import org.springframework.web.socket.sockjs.transport.handler.XhrPollingTransportHandler;
import org.springframework.web.socket.sockjs.transport.handler.XhrReceivingTransportHandler;
import org.springframework.web.socket.sockjs.transport.handler.XhrStreamingTransportHandler;

/** Spring's SockJS client and server with WebSockets turned off, behind config/sockjs.yml. */
class SockJsTest {

    enum Fallback {
        STREAMING,
        POLLING
    }

    /** Answers each message with its name. */
    static final class Chat extends HttpServlet {
        private final TransportHandlingSockJsService sockJs = new TransportHandlingSockJsService(
                scheduler,
                new XhrStreamingTransportHandler(),
                new XhrPollingTransportHandler(),
                new XhrReceivingTransportHandler());
        private final TextWebSocketHandler handler;

        Chat(String name) {
            sockJs.setWebSocketEnabled(false);
            handler = new TextWebSocketHandler() {
                @Override
                protected void handleTextMessage(WebSocketSession session, TextMessage message) throws IOException {
                    session.sendMessage(new TextMessage(name));
                }
            };
        }

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response) {
            sockJs.handleRequest(
                    new ServletServerHttpRequest(request),
                    new ServletServerHttpResponse(response),
                    request.getPathInfo(),
                    handler);
        }
    }

    static final class Chatter extends TextWebSocketHandler {
        final BlockingQueue<String> received = new LinkedBlockingQueue<>();
        WebSocketSession session;
        String home;

        @Override
        protected void handleTextMessage(WebSocketSession from, TextMessage message) {
            received.add(message.getPayload());
        }

        String ask() throws Exception {
            session.sendMessage(new TextMessage("Who is there?"));
            return received.poll(60, TimeUnit.SECONDS);
        }
    }

    @AutoClose
    static final SimpleAsyncTaskScheduler scheduler = new SimpleAsyncTaskScheduler();

    @AutoClose
    static final Server a = new Server("/chat/*", new Chat("A"));

    @AutoClose
    static final Server b = new Server("/chat/*", new Chat("B"));

    @AutoClose
    static final Deployment deployment = new Deployment(Config.read("sockjs.yml", "chat"), List.of(a));

    final List<WebSocketSession> sessions = new ArrayList<>();

    @AfterEach
    void closeSessions() throws IOException {
        for (WebSocketSession session : sessions) {
            session.close();
        }
    }

    Chatter connect(Fallback fallback) throws Exception {
        RestClientXhrTransport transport = new RestClientXhrTransport(RestClient.builder()
                .requestFactory(new SimpleClientHttpRequestFactory())
                .build());
        transport.setXhrStreamingDisabled(fallback == Fallback.POLLING);
        Chatter chatter = new Chatter();
        chatter.session = new SockJsClient(List.of(transport))
                .execute(chatter, deployment.gateway().uri("/chat").toString())
                .get(60, TimeUnit.SECONDS);
        sessions.add(chatter.session);
        return chatter;
    }

    /** The client draws the ids. Of 24, all fall to one of two instances once in millions of runs. */
    List<Chatter> chatters(Fallback fallback) throws Exception {
        List<Chatter> chatters = new ArrayList<>();
        while (chatters.size() < 24) {
            Chatter chatter = connect(fallback);
            chatter.home = chatter.ask();
            chatters.add(chatter);
        }
        return chatters;
    }

    static void allStayHome(List<Chatter> chatters) throws Exception {
        for (Chatter chatter : chatters) {
            assertThat(chatter.ask()).isEqualTo(chatter.home);
        }
    }

    @ParameterizedTest
    @EnumSource
    void sessionsLastThroughScaleOutAndDraining(Fallback fallback) throws Exception {
        deployment.serve(a);
        List<Chatter> first = chatters(fallback);
        assertThat(first).extracting(each -> each.home).containsOnly("A");

        deployment.serve(a, b);
        allStayHome(first);
        List<Chatter> second = chatters(fallback);
        assertThat(second).extracting(each -> each.home).containsOnly("A", "B");

        deployment.drain(List.of(a), b);
        allStayHome(first);
        allStayHome(second);
        assertThat(chatters(fallback)).extracting(each -> each.home).containsOnly("B");
    }

    @Test
    void withoutTheRingAMessageFindsNoSession() throws Exception {
        deployment.serveWithoutRing(a, b);
        Chatter chatter = connect(Fallback.STREAMING);
        // Round robin soon sends one to the other instance.
        assertThatThrownBy(() -> {
                    for (int i = 0; i < 20; i++) {
                        chatter.ask();
                    }
                })
                .hasStackTraceContaining("404");
    }
}
