package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.backends.TwoGateways.Streams;
import dev.gatewaylb.testing.RedisServer;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Socket.IO's own server and client, behind config/socket-io.yml. The client keeps no cookies. */
class SocketIoTest {

    static final Config CONFIG = Config.read("socket-io.yml", "chat");

    static ServerProgram server(String name) throws IOException {
        return new ServerProgram(Program.node("socket.io-server.js", name));
    }

    /** @param answer the server's name, its id of the session, and the transport that it sees */
    record Chatter(Program clients, URI address, String answer) implements Session {

        /** Returns once the client is on the last of the transports. */
        static Chatter connect(Program clients, URI address, String... transports) {
            String answer = clients.ask("connect " + address + ' ' + String.join(" ", transports));
            assertThat(answer).matches("[ABC] \\S+ " + transports[transports.length - 1]);
            return new Chatter(clients, address, answer);
        }

        @Override
        public String instance() {
            return answer.substring(0, 1);
        }

        @Override
        public void goOn() {
            assertThat(clients.ask("whoami " + address)).isEqualTo(answer);
        }
    }

    @Test
    void noSessionIsLostWithSealedIds() throws IOException {
        loseNoSession(CONFIG);
    }

    @Test
    void noSessionIsLostWithPinsInRedis() throws IOException {
        try (RedisServer redis = RedisServer.start()) {
            loseNoSession(CONFIG.sticky("redis"), redis.properties());
        }
    }

    /** The server leaves a long poll open for 25 s, and never answers a request outside its own path. */
    @Test
    void anIdleClientKeepsItsSessionEvenWithTheDefaultProbe() throws IOException {
        String probe = "gateway.ring.services.chat.ejection.probe: /socket.io/";
        assertThat(CONFIG.yaml()).contains(probe);
        Config forgetful = new Config(CONFIG.yaml().replace(probe, ""), CONFIG.service());
        try (ServerProgram a = server("A");
                ServerProgram b = server("B");
                Deployment deployment = new Deployment(forgetful, List.of(a), "gateway.ring.ejection.grace=4s");
                Program clients = Program.node("socket.io-clients.js")) {
            Chatter idle = Chatter.connect(clients, deployment.gateway().uri(""), "polling");
            deployment.drain(List.of(a), b);
            Chatter busy = Chatter.connect(clients, deployment.gateway().uri("/"), "polling");

            await().during(Duration.ofSeconds(6)).atMost(Deployment.PATIENCE).untilAsserted(busy::goOn);
            idle.goOn();
            assertThat(deployment.gateway().get("/socket.io/").statusCode())
                    .as("the file's probe is answered")
                    .isEqualTo(400);
        }
    }

    static void loseNoSession(Config config, String... properties) throws IOException {
        try (ServerProgram a = server("A");
                ServerProgram b = server("B");
                ServerProgram c = server("C");
                TwoGateways gateways = new TwoGateways(config, a, b, c, properties);
                Program clients = Program.node("socket.io-clients.js")) {
            // Each shakes hands through the first gateway, and upgrades through the second.
            gateways.loseNoSession(
                    List.of(),
                    List.of(
                            () -> Chatter.connect(clients, gateways.address(Streams.KEPT), "polling"),
                            () -> Chatter.connect(clients, gateways.address(Streams.KEPT), "polling", "websocket")));
        }
    }
}
