package dev.gatewaylb.ring.internal.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Programs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AlertRulesTest {

    static final Path RULES = Path.of("../config/prometheus-alerts.yml");
    static final Path CASES =
            Path.of("src/test/resources/dev/gatewaylb/ring/internal/actuate/prometheus-alerts-test.yml");

    @Test
    void eachAlertFiresOnItsFaultAndNotOnANearMiss(@TempDir Path directory) throws Exception {
        assertPass(Files.readString(CASES), directory);
    }

    /** The Operator gives every series a {@code service} label, and Prometheus renames the one that was there. */
    @Test
    void theSameHoldsUnderThePrometheusOperator(@TempDir Path directory) throws Exception {
        String cases = Files.readString(CASES)
                .replace("service=\"", "service=\"gateway\",exported_service=\"")
                .replace("service: ", "service: gateway, exported_service: ");

        assertThat(cases).contains("exported_service=\"cart\"");
        assertPass(cases, directory);
    }

    private static void assertPass(String tests, Path directory) throws Exception {
        Path promtool = Programs.require("promtool", "apt-get install prometheus");
        Files.copy(RULES, directory.resolve(RULES.getFileName()));
        Path cases = Files.writeString(directory.resolve(CASES.getFileName()), tests);

        Process process = new ProcessBuilder(promtool.toString(), "test", "rules", cases.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);

        assertThat(process.waitFor()).as(output).isZero();
    }

    @Test
    void eachAlertHasACaseAndAnEntryInTheRunbook() throws IOException {
        List<String> alerts = Pattern.compile("alert: (\\w+)")
                .matcher(Files.readString(RULES))
                .results()
                .map(alert -> alert.group(1))
                .toList();

        assertThat(Files.readString(CASES)).contains(alerts);
        assertThat(Files.readString(Path.of("../docs/runbook.md"))).contains(alerts);
    }
}
