package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The official MCP SDK's client and server over streamable HTTP, behind config/mcp.yml with its pins in memory. */
class McpTest {

    @AutoClose
    static final Server a = McpSession.streamableServer("A");

    @AutoClose
    static final Server b = McpSession.streamableServer("B");

    @AutoClose
    static final Server c = McpSession.streamableServer("C");

    @AutoClose
    static final Deployment deployment =
            new Deployment(Config.read("mcp.yml", "tools").sticky("memory"), List.of(a));

    final List<McpSession> begun = new ArrayList<>();

    List<McpSession> sessions() {
        List<McpSession> sessions = Stream.generate(
                        () -> McpSession.streamable(deployment.gateway().uri("")))
                .limit(6)
                .toList();
        begun.addAll(sessions);
        return sessions;
    }

    static void allGoOn(List<McpSession> sessions) {
        sessions.forEach(Session::goOn);
    }

    @AfterEach
    void closeClients() {
        begun.forEach(McpSession::close);
    }

    @Test
    void sessionsLastThroughScaleOutAndDrainingAndTheirEndFreesTheirPins() {
        deployment.serve(a, b);
        List<McpSession> first = sessions();
        assertThat(first).extracting(Session::instance).containsOnly("A", "B");

        deployment.serve(a, b, c);
        allGoOn(first);
        List<McpSession> second = sessions();
        assertThat(second).extracting(Session::instance).containsOnly("A", "B", "C");

        deployment.drain(List.of(a), b, c);
        allGoOn(first);
        allGoOn(second);
        assertThat(sessions()).extracting(Session::instance).containsOnly("B", "C");

        assertThat(deployment.pins()).isEqualTo(begun.size());
        closeClients();
        await().until(() -> deployment.pins() == 0);
    }

    @Test
    void withoutTheRingASessionIsNotFound() {
        deployment.serveWithoutRing(a, b);
        // Not the SDK's client: it races to begin a new session at a 404, and may go on doing so in the next test.
        String initialize = """
                {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
                 {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}
                """;
        String id = post(initialize).headers().firstValue("Mcp-Session-Id").orElseThrow();

        String initialized = "{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}";
        assertThat(Stream.of(1, 2, 3, 4))
                .map(turn -> post(initialized, "Mcp-Session-Id", id).statusCode())
                .containsOnly(202, 404);
    }

    static HttpResponse<String> post(String json, String... headers) {
        return deployment
                .gateway()
                .send(deployment
                        .gateway()
                        .request("/mcp", headers)
                        .header("Content-Type", "application/json")
                        .header("Accept", "application/json, text/event-stream")
                        .POST(BodyPublishers.ofString(json)));
    }
}
