package dev.gatewaylb.registries;

import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** A server in a process of its own, which can be killed as a crash would. */
final class Server {

    private final ProcessBuilder builder;
    private final Path log;
    private Process process;

    Server(Path directory, List<String> command) throws IOException {
        log = Files.createTempFile(directory, "server", ".log");
        builder = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        // These servers take settings from the environment, and must have only those given here.
        builder.environment().clear();
        start();
    }

    /** Also starts it again after {@link #kill}. */
    void start() throws IOException {
        process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    }

    void awaitReady(Callable<Boolean> ready) throws IOException {
        try {
            await().atMost(Duration.ofMinutes(2))
                    .failFast(() -> !process.isAlive())
                    .ignoreExceptions()
                    .until(ready);
        } catch (RuntimeException e) {
            kill();
            throw new IllegalStateException("The server did not start:\n" + Files.readString(log), e);
        }
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }
}
