package dev.gatewaylb.ring.internal.http;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** The headers by which the gateway and a backend speak of a session. Clients can neither send nor see them. */
public final class RingHeaders {

    private static final String PREVIOUS_INSTANCE = "Ring-Previous-Instance";
    public static final String VERSION = "Ring-Version";

    /** W3C's header, from which a backend's tracer would take a version as well. */
    public static final String BAGGAGE = "baggage";

    private static final Pattern VERSION_IN_BAGGAGE = Pattern.compile("(?is)\\s*" + VERSION + "\\s*(?:[=;].*)?");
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
            request.set(PREVIOUS_INSTANCE, escaped(previous));
        }
    }

    private static String escaped(String value) {
        return UNSAFE.matcher(value).replaceAll(text -> URLEncoder.encode(text.group(), StandardCharsets.UTF_8));
    }

    /** Whether a request names a version. */
    public static boolean namesVersion(@Nullable String version, List<String> baggage) {
        return version != null
                || (!baggage.isEmpty() && !withoutVersion(BAGGAGE, baggage).equals(baggage));
    }

    /** A client's values of any header, less what they say of a version. */
    public static List<String> withoutVersion(String name, List<String> values) {
        if (name.equalsIgnoreCase(BAGGAGE)) {
            return values.stream().flatMap(RingHeaders::withoutVersion).toList();
        }
        return name.equalsIgnoreCase(VERSION) ? List.of() : values;
    }

    /** The headers that a backend of this version gets. */
    public static HttpHeaders withVersion(HttpHeaders request, @Nullable String version) {
        if (version == null) {
            return request;
        }
        HttpHeaders headers = withoutVersion(request);
        headers.set(VERSION, escaped(version));
        return headers;
    }

    public static HttpHeaders withoutVersion(HttpHeaders request) {
        HttpHeaders headers = new HttpHeaders();
        request.forEach((name, values) -> withoutVersion(name, values).forEach(value -> headers.add(name, value)));
        return headers;
    }

    private static Stream<String> withoutVersion(String baggage) {
        return Stream.of(baggage.split(",", -1))
                .filter(member -> !VERSION_IN_BAGGAGE
                        .matcher(RequestText.unescape(member))
                        .matches())
                .reduce((first, next) -> first + ',' + next)
                .stream();
    }

    /** The version of the application's own call; null if it names none. */
    public static @Nullable String version(HttpHeaders call) {
        String version = RequestText.present(call.getFirst(VERSION));
        return version == null || version.indexOf('%') < 0 ? version : RequestText.unescape(version);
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
