package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A request that the gateway answers itself leaves its connection in working order. */
class KeepAliveTest {

    @AutoClose
    static final LiveBackend backend = new LiveBackend("the-backend");

    @AutoClose
    static final TestGateway gateway = TestGateway.of(ROUTES
                    + route("well", ring())
                    + route("strict", ring("on-missing-key: reject"))
                    + route("empty", ring()))
            .service("well", backend.instance())
            .start();

    @ParameterizedTest
    @CsvSource({"/strict, 400, User-Id.", "/empty, 503, }"})
    void alsoIfItQueuedBehindAnother(String path, int status, String end) throws IOException {
        gateway.get(path);
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), gateway.port())) {
            socket.getOutputStream().write((get("/well") + get(path)).getBytes(US_ASCII));
            assertThat(TestGateway.readUntil(socket, end)).contains("the-backend", "HTTP/1.1 " + status);

            socket.getOutputStream().write(get("/well").getBytes(US_ASCII));
            assertThat(TestGateway.readUntil(socket, "the-backend")).contains("HTTP/1.1 200");
        }
    }

    static String get(String path) {
        return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
    }
}
