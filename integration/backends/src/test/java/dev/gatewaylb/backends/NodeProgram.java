package dev.gatewaylb.backends;

import static dev.gatewaylb.backends.Deployment.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Programs;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A running script of {@code src/test/socket.io}, spoken to in lines. */
final class NodeProgram implements AutoCloseable {

    private static final Path SCRIPTS = Path.of("src/test/socket.io");
    private static final Path LOG = Path.of("target/node.log");

    /** Where .ci/tools.sh installs them. */
    private static final Path PACKAGES = Path.of(
            System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"),
            "gateway-lb-ring/socket.io");

    private final Process process;
    private final BufferedReader output;
    private final PrintWriter input;

    NodeProgram(String script, String... arguments) throws IOException {
        Path node = Programs.require("node", "apt-get install nodejs npm");
        Path installed = PACKAGES.resolve("installed.json");
        if (!Files.exists(installed) || Files.mismatch(installed, SCRIPTS.resolve("package-lock.json")) >= 0) {
            Programs.missing("Socket.IO is missing, or at another version. Install it, from the repository's root: "
                    + "bash -c 'source .ci/tools.sh && install_socket_io'");
        }
        ProcessBuilder builder = new ProcessBuilder(
                        node.toString(), SCRIPTS.resolve(script).toString())
                .redirectError(Redirect.appendTo(LOG.toFile()));
        builder.command().addAll(List.of(arguments));
        builder.environment().put("NODE_PATH", PACKAGES.resolve("node_modules").toString());
        process = builder.start();
        output = process.inputReader(UTF_8);
        input = new PrintWriter(process.outputWriter(UTF_8), true);
    }

    String ask(String command) {
        input.println(command);
        return nextLine();
    }

    String nextLine() {
        String line = CompletableFuture.supplyAsync(this::read)
                .orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join();
        assertThat(line).withFailMessage("Node.js has ended: see %s", LOG).isNotNull();
        return line;
    }

    private String read() {
        try {
            return output.readLine();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.destroy();
    }
}
