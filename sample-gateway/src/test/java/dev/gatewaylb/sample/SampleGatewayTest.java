package dev.gatewaylb.sample;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.serviceUnavailable;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.context.ConfigurableApplicationContext;

class SampleGatewayTest {

    private static final WireMockServer backend =
            new WireMockServer(options().bindAddress("127.0.0.1").dynamicPort());

    @AutoClose
    private static final Backend sick = new Backend("sick");

    private static ServerSocketChannel redisPort;
    private static ConfigurableApplicationContext gateway;
    private static Visitor visitor;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        backend.start();
        backend.stubFor(get("/cart").willReturn(ok("a cart")));
        backend.stubFor(get("/checked").willReturn(ok("healthy")));
        backend.stubFor(get("/actuator/health").willReturn(ok()));
        sick.wireMock().stubFor(get("/actuator/health").willReturn(serviceUnavailable()));
        redisPort = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        redisPort.configureBlocking(false);
        Path yaml = Files.writeString(directory.resolve("gateway.yml"), """
                server: { address: 127.0.0.1, port: 0 }
                management.endpoints.web.exposure.include: health, prometheus
                spring.data.redis: { host: 127.0.0.1, port: %d }
                spring.cloud.discovery.client.simple.instances.cart: [ { uri: "http://127.0.0.1:%d" } ]
                spring.cloud.discovery.client.simple.instances.checked:
                  - { uri: "http://127.0.0.1:%2$d" }
                  - { uri: "http://127.0.0.1:%3$d" }
                gateway.ring.defaults.sticky: memory
                spring.cloud.loadbalancer.clients.checked.configurations: health-check
                spring.cloud.gateway.server.webflux.routes:
                  - { id: checked, uri: "lb://checked", predicates: [ "Path=/checked" ], filters: [ "Ring=header:X-User-Id" ] }
                  - { id: cart, uri: "lb://cart", predicates: [ "Path=/cart" ], filters: [ "Ring=header:X-User-Id" ] }
                """.formatted(
                        redisPort.socket().getLocalPort(), backend.port(), sick.port()));
        gateway = SampleGateway.start("--spring.config.location=" + yaml.toUri());
        visitor = new Visitor(gateway);
    }

    @AfterAll
    static void stop() throws IOException {
        gateway.close();
        redisPort.close();
        backend.stop();
    }

    @Test
    void routesByTheGivenYamlAndIsHealthyWithoutContactingRedis() throws IOException {
        assertThat(visitor.send("GET", "/cart", "X-User-Id", "u1").body()).isEqualTo("a cart");
        assertThat(visitor.send("GET", "/actuator/health").body()).contains("\"status\":\"UP\"");
        assertThat(redisPort.accept()).as("a connection to Redis").isNull();
    }

    @Test
    void runsSpringsHealthChecks() {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(Client.keys("user", 30))
                        .map(user -> visitor.send("GET", "/checked", "X-User-Id", user)
                                .body())
                        .containsOnly("healthy"));
    }

    @Test
    void servesPrometheusMetrics() {
        assertThat(visitor.send("GET", "/actuator/prometheus").body()).contains("jvm_memory_used_bytes");
    }

    @Test
    void hasNoDemoOutsideItsProfile() {
        assertThat(visitor.send("GET", "/demo/backends").statusCode()).isEqualTo(404);
        assertThat(visitor.send("GET", "/counter").statusCode()).isEqualTo(404);
    }
}
