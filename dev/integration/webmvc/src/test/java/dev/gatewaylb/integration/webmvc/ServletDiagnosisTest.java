package dev.gatewaylb.integration.webmvc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.DiagnosisContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ServletDiagnosisTest extends DiagnosisContract {

    ServletDiagnosisTest() {
        super(Fleet.ROUTES);
    }

    @Test
    void theExampleRaisesNothing() throws IOException {
        String example = Files.readString(Path.of("../../../config/webmvc.yml"));
        load(example.substring(example.indexOf("            - id:"), example.indexOf("    # In place"))
                .indent(-10));
        for (String path : List.of("/cart/", "/rooms/7/")) {
            assertThat(gateway.backendsOf(path, Client.keys("user", 50)).values())
                    .isSubsetOf("A", "B");
        }
        assertThat(gateway.diagnoses()).isEmpty();
    }
}
