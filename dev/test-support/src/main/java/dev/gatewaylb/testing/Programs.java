package dev.gatewaylb.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Assumptions;

/** Outside programs that tests run. */
public final class Programs {

    private Programs() {}

    /** Finds a program on the PATH. Without it the test is skipped, or fails under {@code CI=true}. */
    public static Path require(String program, String howToInstall) {
        String path = System.getenv().getOrDefault("PATH", "") + File.pathSeparator + "/usr/sbin";
        Optional<Path> found = Stream.of(path.split(File.pathSeparator, -1))
                .map(directory -> Path.of(directory, program))
                .filter(Files::isExecutable)
                .findFirst();
        return found.orElseGet(() -> missing(program + " is missing. Install it: " + howToInstall));
    }

    /** Skips the test, or fails it under {@code CI=true}. */
    @SuppressWarnings("TypeParameterUnusedInFormals") // It never returns.
    public static <T> T missing(String message) {
        return "true".equals(System.getenv("CI")) ? Assertions.fail(message) : Assumptions.abort(message);
    }

    /** A loopback port that nothing listens on, and that no other test is given. */
    public static int freePort() {
        return Ports.next();
    }

    /** Sends a signal, such as STOP, to a process that the test has started. */
    static void signal(Process process, String name) {
        try {
            Process kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start();
            if (kill.onExit().join().exitValue() != 0) {
                throw new IllegalStateException("Could not send " + name + " to process " + process.pid());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
