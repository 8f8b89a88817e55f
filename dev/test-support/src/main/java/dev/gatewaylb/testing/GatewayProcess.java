package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A {@link TestGateway} in a JVM of its own, which can be killed and paused. It ends with the test's JVM. */
public final class GatewayProcess extends Client implements AutoCloseable {

    private final Process process;

    private GatewayProcess(int port, Process process) {
        super(port);
        this.process = process;
    }

    /** Returns once the gateway reports ready. */
    public static GatewayProcess start(Path directory, String yaml, List<String> properties) {
        try {
            Path home = Files.createTempDirectory(directory, "gateway");
            List<String> command = new ArrayList<>(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-XX:+UseSerialGC",
                    "-Xmx400m",
                    "-cp",
                    System.getProperty("java.class.path")));
            Stream.ofNullable(System.getProperty("jdk.net.hosts.file"))
                    .forEach(file -> command.add("-Djdk.net.hosts.file=" + file));
            command.addAll(List.of(GatewayProcess.class.getName(), home.toString()));
            command.addAll(properties);
            Files.writeString(home.resolve("gateway.yml"), yaml);
            Process process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(home.resolve("log").toFile())
                    .start();
            await().atMost(Duration.ofMinutes(2)).until(() -> Files.exists(home.resolve("port")) || !process.isAlive());
            assertThat(process.isAlive())
                    .as(Files.readString(home.resolve("log")))
                    .isTrue();
            return new GatewayProcess(Integer.parseInt(Files.readString(home.resolve("port"))), process);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Takes the gateway's folder, and then its properties. It stops in order when its input ends. */
    public static void main(String[] arguments) throws IOException {
        Path home = Path.of(arguments[0]);
        try (TestGateway gateway = TestGateway.of(Files.readString(home.resolve("gateway.yml")))
                .withoutTestRegistry()
                .properties(Arrays.copyOfRange(arguments, 1, arguments.length))
                .start()) {
            Files.move(Files.writeString(home.resolve("next"), Integer.toString(gateway.port())), home.resolve("port"));
            System.in.readAllBytes();
        }
        System.exit(0);
    }

    public void stop() throws IOException {
        process.getOutputStream().close();
        process.onExit().orTimeout(1, TimeUnit.MINUTES).join();
    }

    public void pause() {
        Programs.signal(process, "STOP");
    }

    public void resume() {
        Programs.signal(process, "CONT");
    }

    /** As a crash would. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
