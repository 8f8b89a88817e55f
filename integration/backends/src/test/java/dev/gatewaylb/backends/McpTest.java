package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.HttpServletStreamableServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The official MCP SDK's client and server over streamable HTTP, behind config/mcp.yml. */
class McpTest {

    static final Duration PATIENCE = Duration.ofSeconds(60);

    /** The client begins a new session when it loses one, so the id is what shows a break. */
    record Session(McpSyncClient client, String instanceAndId) {
        String instance() {
            return instanceAndId.substring(0, 1);
        }
    }

    @AutoClose
    static final Server a = server("A");

    @AutoClose
    static final Server b = server("B");

    @AutoClose
    static final Server c = server("C");

    @AutoClose
    static final Deployment deployment = new Deployment("mcp.yml", "tools", a);

    final List<McpSyncClient> clients = new ArrayList<>();

    static Server server(String name) {
        HttpServletStreamableServerTransportProvider servlet = HttpServletStreamableServerTransportProvider.builder()
                .mcpEndpoint("/mcp")
                .build();
        McpServer.sync(servlet)
                .serverInfo(name, "1")
                .capabilities(ServerCapabilities.builder().tools(false).build())
                .toolCall(
                        Tool.builder("whoami", Map.of("type", "object")).build(),
                        (exchange, request) -> CallToolResult.builder()
                                .addTextContent(name + ' ' + exchange.sessionId())
                                .build())
                .build();
        return new Server("/mcp", servlet);
    }

    static String whoami(McpSyncClient client) {
        CallToolResult result =
                client.callTool(CallToolRequest.builder("whoami").build());
        return ((TextContent) result.content().get(0)).text();
    }

    Session begin() {
        McpSyncClient client = McpClient.sync(HttpClientStreamableHttpTransport.builder(
                                deployment.gateway().uri("").toString())
                        .endpoint("/mcp")
                        .build())
                .initializationTimeout(PATIENCE)
                .requestTimeout(PATIENCE)
                .build();
        clients.add(client);
        client.initialize();
        return new Session(client, whoami(client));
    }

    List<Session> sessions() {
        return Stream.generate(this::begin).limit(6).toList();
    }

    static void allGoOn(List<Session> sessions) {
        assertThat(sessions)
                .allSatisfy(each -> assertThat(whoami(each.client())).isEqualTo(each.instanceAndId()));
    }

    @AfterEach
    void closeClients() {
        clients.forEach(McpSyncClient::closeGracefully);
    }

    @Test
    void sessionsLastThroughScaleOutAndDrainingAndTheirEndFreesTheirPins() {
        deployment.serve(a, b);
        List<Session> first = sessions();
        assertThat(first).extracting(Session::instance).containsOnly("A", "B");

        deployment.serve(a, b, c);
        allGoOn(first);
        List<Session> second = sessions();
        assertThat(second).extracting(Session::instance).containsOnly("A", "B", "C");

        deployment.drain(List.of(a), b, c);
        allGoOn(first);
        allGoOn(second);
        assertThat(sessions()).extracting(Session::instance).containsOnly("B", "C");

        assertThat(deployment.pins()).isEqualTo(clients.size());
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
