package dev.gatewaylb.ring.internal.http;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** The headers by which the gateway and a backend speak of a session. Clients can neither send nor see them. */
public final class RingHeaders {

    private static final String PREVIOUS_INSTANCE = "Ring-Previous-Instance";
    private static final String RELEASE = "Ring-Release";

    /** A {@code ring-id} may hold what a header cannot. */
    private static final Pattern UNSAFE = Pattern.compile("[^ -~]+");

    private RingHeaders() {}

    /** Whether {@link #tell} would change these headers. */
    public static boolean mustTell(HttpHeaders request, @Nullable String previous) {
        return previous != null || request.getFirst(PREVIOUS_INSTANCE) != null;
    }

    /** Says which instance the session has left, if any, in place of whatever the client said. */
    public static void tell(HttpHeaders request, @Nullable String previous) {
        remove(request, PREVIOUS_INSTANCE);
        if (previous != null) {
            request.set(
                    PREVIOUS_INSTANCE,
                    UNSAFE.matcher(previous)
                            .replaceAll(text -> URLEncoder.encode(text.group(), StandardCharsets.UTF_8)));
        }
    }

    public static boolean releases(HttpHeaders response) {
        return "true".equalsIgnoreCase(response.getFirst(RELEASE));
    }

    public static void hideRelease(HttpHeaders response) {
        remove(response, RELEASE);
    }

    /** Not by {@code remove}, which has another signature in each Spring line. */
    private static void remove(HttpHeaders headers, String name) {
        if (headers.getFirst(name) != null) {
            headers.headerSet().removeIf(header -> header.getKey().equalsIgnoreCase(name));
        }
    }
}
