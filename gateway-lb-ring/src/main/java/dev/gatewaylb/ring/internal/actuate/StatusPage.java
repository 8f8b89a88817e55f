package dev.gatewaylb.ring.internal.actuate;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.MimeType;

/** The page's three files. They lie outside the folders that Boot serves, so only the endpoint exposes them. */
final class StatusPage {

    private record File(String resource, String subtype) {}

    private static final Map<String, File> FILES = Map.of(
            "ui", new File("ui.html", "html"),
            "ui.css", new File("ui.css", "css"),
            "ui.js", new File("ui.js", "javascript"));

    private StatusPage() {}

    static WebEndpointResponse<Object> file(String name) {
        File file = FILES.get(name);
        if (file == null) {
            throw Problem.unknown("path", name, RingEndpoint.PATHS);
        }
        try {
            return new WebEndpointResponse<>(
                    new ClassPathResource(file.resource(), StatusPage.class).getContentAsByteArray(),
                    new MimeType("text", file.subtype(), StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
