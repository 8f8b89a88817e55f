package dev.gatewaylb.backends;

import dev.gatewaylb.backends.TwoGateways.Streams;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The official MCP SDK's client and server, behind config/mcp.yml and config/mcp-sse.yml. */
class McpTwoGatewaysTest {

    @Test
    void noStreamableHttpSessionIsLost() throws Exception {
        try (Server a = McpSession.streamableServer("A");
                Server b = McpSession.streamableServer("B");
                Server c = McpSession.streamableServer("C");
                TwoGateways gateways = new TwoGateways(Config.read("mcp.yml", "tools"), a, b, c)) {
            gateways.<McpSession>loseNoSession(
                            List.of(), List.of(() -> McpSession.streamable(gateways.address(Streams.CUT))))
                    .forEach(McpSession::close);
        }
    }

    @Test
    void noSseSessionIsLost() throws Exception {
        try (Server a = McpSession.sseServer("A");
                Server b = McpSession.sseServer("B");
                Server c = McpSession.sseServer("C");
                TwoGateways gateways = new TwoGateways(Config.read("mcp-sse.yml", "tools"), a, b, c)) {
            gateways.<McpSession>loseNoSession(List.of(), List.of(() -> McpSession.sse(gateways.address(Streams.KEPT))))
                    .forEach(McpSession::close);
        }
    }
}
