package dev.gatewaylb.backends;

import static dev.gatewaylb.backends.Deployment.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.HttpServletSseServerTransportProvider;
import io.modelcontextprotocol.server.transport.HttpServletStreamableServerTransportProvider;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.net.URI;
import java.util.Map;

/** The official MCP SDK's client, and the servers that it talks to. */
@SuppressWarnings("deprecation") // The SSE transport, which many servers still use.
final class McpSession implements Session, AutoCloseable {

    private final McpSyncClient client;

    /** The client begins a new session when it loses one, so the id is what shows a break. */
    private final String instanceAndId;

    private McpSession(McpClientTransport transport) {
        client = McpClient.sync(transport)
                .initializationTimeout(PATIENCE)
                .requestTimeout(PATIENCE)
                .build();
        client.initialize();
        instanceAndId = whoami();
    }

    static McpSession streamable(URI base) {
        return new McpSession(HttpClientStreamableHttpTransport.builder(base.toString())
                .endpoint("/mcp")
                .build());
    }

    static McpSession sse(URI base) {
        return new McpSession(
                HttpClientSseClientTransport.builder(base.toString()).build());
    }

    static Server streamableServer(String name) {
        HttpServletStreamableServerTransportProvider servlet = HttpServletStreamableServerTransportProvider.builder()
                .mcpEndpoint("/mcp")
                .build();
        offerWhoami(McpServer.sync(servlet), name);
        return new Server("/mcp", servlet);
    }

    static Server sseServer(String name) {
        HttpServletSseServerTransportProvider servlet = HttpServletSseServerTransportProvider.builder()
                .messageEndpoint("/message")
                .build();
        offerWhoami(McpServer.sync(servlet), name);
        return new Server("/*", servlet);
    }

    private static void offerWhoami(McpServer.SyncSpecification<?> server, String name) {
        server.serverInfo(name, "1")
                .capabilities(ServerCapabilities.builder().tools(false).build())
                .toolCall(
                        Tool.builder("whoami", Map.of("type", "object")).build(),
                        (exchange, request) -> CallToolResult.builder()
                                .addTextContent(name + ' ' + exchange.sessionId())
                                .build())
                .build();
    }

    private String whoami() {
        CallToolResult result =
                client.callTool(CallToolRequest.builder("whoami").build());
        return ((TextContent) result.content().get(0)).text();
    }

    @Override
    public String instance() {
        return instanceAndId.substring(0, 1);
    }

    @Override
    public void goOn() {
        assertThat(whoami()).isEqualTo(instanceAndId);
    }

    @Override
    public void close() {
        client.closeGracefully();
    }
}
