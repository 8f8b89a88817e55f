package dev.gatewaylb.ring.internal.http;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads what a response says of the session id that a route learns. */
public final class IssuedId {

    /** What a response says when it ends the session. */
    public static final String DELETED = "";

    private IssuedId() {}

    /** The id, {@link #DELETED}, or null if the response's headers say nothing of it. */
    public static @Nullable String in(HttpHeaders response, KeySource source, long now) {
        if (source.kind() == KeySource.Kind.HEADER) {
            String value = RequestText.header(response, source.name());
            return value == null ? null : value.strip();
        } else if (source.kind() != KeySource.Kind.COOKIE) {
            return null;
        }
        // A live cookie wins over a deletion of the same name, which is then for another path, domain or partition.
        Map<String, String> byScope = new LinkedHashMap<>();
        for (SetCookie cookie : SetCookie.in(response)) {
            String value = cookie.valueOf(source.name());
            if (value != null) {
                byScope.put(cookie.scope(), cookie.expiry(now) <= now ? DELETED : value);
            }
        }
        return byScope.values().stream()
                .reduce((earlier, later) -> later.isEmpty() ? earlier : later)
                .orElse(null);
    }

    /**
     * Puts text in front of each live id in the response's headers, and changes nothing else.
     *
     * @param prefixOf gives an id's prefix, which may be empty
     */
    public static void prefix(HttpHeaders response, KeySource source, long now, UnaryOperator<String> prefixOf) {
        if (source.kind() == KeySource.Kind.HEADER) {
            RequestText.replace(
                    response,
                    source.name(),
                    value -> value.isBlank()
                            ? value
                            : prefixOf.apply(RequestText.decode(value).strip()) + value.strip());
        } else if (source.kind() == KeySource.Kind.COOKIE) {
            RequestText.replace(response, HttpHeaders.SET_COOKIE, line -> {
                SetCookie cookie = SetCookie.parse(line);
                String pair = cookie.pair();
                String id = cookie.valueOf(source.name());
                if (id == null || id.isEmpty() || cookie.expiry(now) <= now) {
                    return line;
                }
                String value = pair.substring(pair.indexOf('=') + 1).stripLeading();
                String inner =
                        value.strip().matches("(?s)\".*\"") ? value.substring(1).stripLeading() : value;
                int start = pair.length() - inner.length();
                return line.substring(0, start) + prefixOf.apply(id) + line.substring(start);
            });
        }
    }
}
