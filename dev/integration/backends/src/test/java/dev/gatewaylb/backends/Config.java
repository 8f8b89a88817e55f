package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** One of the files in {@code config}, and the service that it routes to. */
record Config(String yaml, String service) {

    static Config read(String name, String service) {
        try {
            String yaml = Files.readString(Path.of("../../../config", name));
            assertThat(yaml).contains("discovery.client.simple.instances." + service + ":");
            return new Config(yaml, service);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The same file with another mode in place of {@code sealed-id}. */
    Config sticky(String mode) {
        assertThat(yaml).containsOnlyOnce("sticky: sealed-id");
        return new Config(yaml.replace("sticky: sealed-id", "sticky: " + mode), service);
    }
}
