package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The example configurations, in {@code config}. */
public final class ConfigFiles {

    private ConfigFiles() {}

    /** Prometheus's own files are left out. */
    public static List<Path> all() {
        Path config = Stream.iterate(Path.of("").toAbsolutePath(), Objects::nonNull, Path::getParent)
                .map(folder -> folder.resolve("config"))
                .filter(folder -> Files.exists(folder.resolve("header.yml")))
                .findFirst()
                .orElseThrow();
        try (Stream<Path> files = Files.list(config)) {
            return files.filter(file -> file.getFileName().toString().matches("(?!prometheus).*\\.yml"))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Whether a test made this YAML from one of them. Tests change ports and modes, but keep the opening comment. */
    static boolean areSourceOf(String yaml) {
        return all().stream().anyMatch(file -> yaml.contains(firstLine(file)));
    }

    private static String firstLine(Path file) {
        try {
            String line = Files.readAllLines(file).get(0);
            assertThat(line).as("The opening comment of %s", file).startsWith("# ");
            return line;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
