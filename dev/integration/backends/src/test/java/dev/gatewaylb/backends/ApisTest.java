package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.backends.TwoGateways.Streams;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real servers and their own clients, each behind its file in {@code config} with the default mode. */
class ApisTest {

    record Kept(Program clients, URI address, String instance) implements Session {

        static Kept begin(Program clients, URI address) {
            String instance = clients.ask("begin " + address);
            assertThat(instance).matches("[ABC]");
            return new Kept(clients, address, instance);
        }

        @Override
        public void goOn() {
            assertThat(clients.ask("go-on " + address)).isEqualTo(instance);
        }
    }

    @ParameterizedTest
    @CsvSource({"tus, tus.yml, uploads", "yjs, yjs.yml, docs", "mcp, mcp-tasks.yml, tools"})
    void noSessionIsLost(String software, String file, String service) throws IOException {
        try (ServerProgram a = new ServerProgram(Program.node(software + "-server.js", "A"));
                ServerProgram b = new ServerProgram(Program.node(software + "-server.js", "B"));
                ServerProgram c = new ServerProgram(Program.node(software + "-server.js", "C"));
                TwoGateways gateways = new TwoGateways(Config.read(file, service), a, b, c);
                Program clients = Program.node(software + "-clients.js")) {
            gateways.loseNoSession(List.of(), List.of(() -> Kept.begin(clients, gateways.address(Streams.BOTH))));
        }
    }

    /** Each negotiates through the first gateway, and connects through the second. */
    @Test
    void noSignalRConnectionIsLost() throws IOException {
        try (ServerProgram a = new ServerProgram(Program.signalR("A"));
                ServerProgram b = new ServerProgram(Program.signalR("B"));
                ServerProgram c = new ServerProgram(Program.signalR("C"));
                TwoGateways gateways = new TwoGateways(Config.read("signalr.yml", "hub"), a, b, c);
                Program sockets = Program.node("signalr-clients.js", "WebSockets");
                Program events = Program.node("signalr-clients.js", "ServerSentEvents")) {
            gateways.loseNoSession(
                    List.of(),
                    List.of(
                            () -> Kept.begin(sockets, gateways.address(Streams.KEPT)),
                            () -> Kept.begin(events, gateways.address(Streams.KEPT))));
        }
    }
}
