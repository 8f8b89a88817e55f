package dev.gatewaylb.ring.internal.actuate;

import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;

/** A run of the runbook's script. */
record DrainScript(Process process) implements AutoCloseable {

    static DrainScript start(Client gateway, String service, String instance, int seconds, int grace)
            throws IOException {
        Programs.require("curl", "apt-get install curl");
        String url = gateway.request("/actuator/ring").build().uri().toString();
        ProcessBuilder command =
                new ProcessBuilder("../config/drain.sh", service, instance, String.valueOf(seconds), url);
        command.environment().putAll(Map.of("PAUSE", "0", "GRACE", String.valueOf(grace), "no_proxy", "*"));
        return new DrainScript(command.redirectErrorStream(true).start());
    }

    /** Its exit code, and then what it printed. */
    String result() throws IOException {
        await().atMost(Duration.ofSeconds(60)).until(() -> !process.isAlive());
        return process.exitValue() + " " + new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    }

    @Override
    public void close() {
        process.destroy();
    }
}
