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

/** A running program of {@code src/test/node} or {@code src/test/dotnet}, spoken to in lines. */
final class Program implements AutoCloseable {

    private static final Path SCRIPTS = Path.of("src/test/node");
    private static final Path LOG = Path.of("target/programs.log");

    /** Where .ci/tools.sh installs what they need. */
    private static final Path TOOLS = Path.of(
            System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"), "gateway-lb-ring");

    private final Process process;
    private final BufferedReader output;
    private final PrintWriter input;

    private Program(Path runtime, Path file, String... arguments) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(runtime.toString(), file.toString()).redirectError(Redirect.appendTo(LOG.toFile()));
        builder.command().addAll(List.of(arguments));
        builder.environment()
                .put("NODE_PATH", TOOLS.resolve("node/node_modules").toString());
        builder.environment().put("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        process = builder.start();
        output = process.inputReader(UTF_8);
        input = new PrintWriter(process.outputWriter(UTF_8), true);
    }

    static Program node(String script, String... arguments) throws IOException {
        Path node = Programs.require("node", "apt-get install nodejs npm");
        requireInstalled("node", SCRIPTS.resolve("package-lock.json"));
        return new Program(node, SCRIPTS.resolve(script), arguments);
    }

    static Program signalR(String name) throws IOException {
        requireInstalled("signalr", Path.of("src/test/dotnet/Hub.cs"));
        return new Program(TOOLS.resolve("dotnet/lib/dotnet/dotnet"), TOOLS.resolve("signalr/Hub.dll"), name);
    }

    private static void requireInstalled(String tool, Path source) throws IOException {
        Path installed = TOOLS.resolve(tool).resolve("installed");
        if (!Files.exists(installed) || Files.mismatch(installed, source) >= 0) {
            Programs.missing("What " + source
                    + " needs is missing. Install it, from the repository's root: bash -c 'source .ci/tools.sh && install_"
                    + tool + "'");
        }
    }

    String ask(String command) {
        input.println(command);
        return nextLine();
    }

    String nextLine() {
        String line = CompletableFuture.supplyAsync(this::read)
                .orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join();
        assertThat(line).withFailMessage("The program has ended: see %s", LOG).isNotNull();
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
