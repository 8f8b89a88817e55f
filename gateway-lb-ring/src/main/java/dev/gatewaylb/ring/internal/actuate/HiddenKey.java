package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.http.RequestText;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.json.JsonParserFactory;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;

/**
 * A key that comes in a header or a POST's body, to stay out of access logs.
 *
 * <p>Boot shows an operation no headers, and takes every POST for a write, so explaining by POST would need the right
 * to drain. A filter for each HTTP stack therefore hands such a request to the read operation, as a GET with
 * parameters that are not in its URL. A DELETE gets its key in the same way, and stays a DELETE.
 */
final class HiddenKey {

    static final String KEY_HEADER = "Ring-Key";
    static final String COOKIE_HEADER = "Ring-Cookie";

    /** Holds the longest key with every byte escaped. */
    static final int LONGEST_BODY = 8 * RequestText.LONGEST_KEY;

    private static final List<String> NAMES = List.of("key", "cookie");

    /** Null if the endpoint is not exposed over HTTP. */
    private final @Nullable String root;

    HiddenKey(PathMappedEndpoints endpoints) {
        String path = endpoints.getPath(RingEndpoint.ID);
        this.root = path == null ? null : (path + "/").replaceAll("/+", "/");
    }

    boolean takesKey(String method, String path) {
        return isUnder("routes/", path) && List.of("GET", "POST", "DELETE").contains(method);
    }

    /** Whether the filter must check a {@link DrainBody}. */
    boolean drains(String method, String path) {
        return isUnder("services/", path) && method.equals("POST");
    }

    private boolean isUnder(String kind, String path) {
        String prefix = root + kind;
        return root != null
                && path.startsWith(prefix)
                && path.length() > prefix.length()
                && path.indexOf('/', prefix.length()) < 0;
    }

    /** The method under which a request that {@link #takesKey} goes on. */
    static String passedAs(String method) {
        return method.equals("POST") ? "GET" : method;
    }

    /**
     * The query's parameters with those of the headers and the body, which is JSON or a form.
     *
     * @throws Problem if the body is neither
     */
    static MultiValueMap<String, String> parameters(
            Map<String, List<String>> query, Function<String, @Nullable String> headers, byte[] body) {
        if (body.length > LONGEST_BODY) {
            throw tooLong();
        }
        MultiValueMap<String, String> all = new LinkedMultiValueMap<>();
        query.forEach(all::addAll);
        String key = headers.apply(KEY_HEADER);
        String cookie = headers.apply(COOKIE_HEADER);
        add(all, "key", key == null ? null : RequestText.decode(key));
        add(all, "cookie", cookie);
        String text = new String(body, StandardCharsets.UTF_8).strip();
        if (text.startsWith("{")) {
            Map<String, Object> json = json(text);
            NAMES.forEach(name -> add(all, name, scalar(json.get(name))));
        } else {
            String form = new String(body, StandardCharsets.ISO_8859_1);
            NAMES.forEach(name -> add(all, name, RequestText.query(form, name)));
        }
        return all;
    }

    static Map<String, Object> json(String text) {
        try {
            return JsonParserFactory.getJsonParser().parseMap(text);
        } catch (IllegalArgumentException e) {
            // The parser's message quotes the body.
            throw Problem.malformed("The body is not valid JSON.");
        }
    }

    /** A fraction has more than one spelling, and so is no key. */
    private static @Nullable String scalar(@Nullable Object value) {
        if (value == null || value instanceof String || value instanceof Integer || value instanceof Long) {
            return value == null ? null : value.toString();
        }
        throw Problem.malformed("In the body, 'key' and 'cookie' must be strings.");
    }

    private static void add(MultiValueMap<String, String> all, String name, @Nullable String value) {
        if (value != null) {
            all.add(name, value);
        }
    }

    static Problem tooLong() {
        return Problem.malformed("The body is longer than " + LONGEST_BODY + " bytes.");
    }

    /** Only for the filters' own problems, whose messages need no escaping. */
    static byte[] render(Problem problem) {
        return ("{\"status\":400,\"error\":\"Bad Request\",\"message\":\"" + problem.getMessage() + "\"}")
                .getBytes(StandardCharsets.UTF_8);
    }
}
