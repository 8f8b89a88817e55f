package dev.gatewaylb.ring.internal.actuate;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.MimeType;

/** The page's files. They lie outside the folders that Boot serves, so only the endpoint exposes them. */
final class StatusPage {

    /** Where {@link #slashedPath} leads. It is relative, so that it holds behind a proxy that rewrites paths. */
    static final String WITHOUT_SLASH = "../ui";

    private record File(String resource, String subtype) {}

    private static final List<String> MODULES =
            List.of("api", "circle", "dom", "forms", "instance", "service", "state", "stop", "table", "trouble");

    private static final Map<String, File> FILES = files();

    private StatusPage() {}

    private static Map<String, File> files() {
        Map<String, File> files = new HashMap<>();
        files.put("ui", new File("ui.html", "html"));
        files.put("ui.css", new File("ui.css", "css"));
        files.put("ui.js", new File("ui.js", "javascript"));
        MODULES.stream()
                .map(module -> "ui." + module + ".js")
                .forEach(name -> files.put(name, new File(name, "javascript")));
        return Map.copyOf(files);
    }

    /** The page's path with a slash at its end, which Boot maps to no operation. Null if it is not exposed. */
    static @Nullable String slashedPath(PathMappedEndpoints endpoints) {
        String path = endpoints.getPath(RingEndpoint.ID);
        return path == null ? null : (path + "/ui/").replaceAll("/+", "/");
    }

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
