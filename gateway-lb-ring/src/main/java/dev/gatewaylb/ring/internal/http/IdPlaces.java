package dev.gatewaylb.ring.internal.http;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.util.UriComponents;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.pattern.PathPattern;

/**
 * Where a session's id travels: {@code learn} and {@code issued-in}.
 *
 * @param sent where clients send it
 * @param issued where the backend issues it. A query parameter stands for a mention of its name in the body.
 * @param paths the route's {@code Path} patterns, by which an id is read from a URL
 */
public record IdPlaces(KeySource sent, KeySource issued, List<PathPattern> paths) {

    /** Whether the id comes in the URL of a {@code Location} header. */
    public boolean inLocation() {
        return issued.kind() == KeySource.Kind.HEADER
                && issued.name().equalsIgnoreCase(HttpHeaders.LOCATION)
                && !issued.equals(sent);
    }

    public boolean inBody() {
        return issued.kind() == KeySource.Kind.BODY || issued.kind() == KeySource.Kind.QUERY;
    }

    /** The id in a response's headers, {@link IssuedId#DELETED}, or null if they say nothing of it. */
    public @Nullable String issuedBy(RequestView request, HttpHeaders response, long now) {
        String value = IssuedId.in(response, issued, now);
        return value == null || !inLocation() ? value : inUrl(request, value);
    }

    private @Nullable String inUrl(RequestView request, String location) {
        try {
            UriComponents url = UriComponentsBuilder.fromUriString(location).build();
            if (sent.kind() == KeySource.Kind.QUERY) {
                return RequestText.query(url.getQuery(), sent.name());
            }
            String path = Objects.toString(url.getPath(), "");
            return path.isEmpty()
                    ? null
                    : inPath(StringUtils.cleanPath(
                            path.startsWith("/") ? path : StringUtils.applyRelativePath(request.originalPath(), path)));
        } catch (IllegalArgumentException malformed) {
            return null;
        }
    }

    /** The path may begin with what a base path or a proxy in front takes off before a route sees it. */
    private @Nullable String inPath(String path) {
        PathContainer whole = PathContainer.parsePath(path);
        for (int start = 0; start < whole.elements().size(); start += 2) {
            for (PathPattern pattern : paths) {
                PathPattern.PathMatchInfo match = pattern.matchAndExtract(whole.subPath(start));
                if (match != null) {
                    return RequestText.present(match.getUriVariables().get(sent.name()));
                }
            }
        }
        return null;
    }

    /** Whether the id that a response issues takes the place of the one that the client sent. */
    public boolean replaces(HttpHeaders response, String id) {
        // A cookie for a part of the site stands beside the one for all of it.
        return issued.equals(sent)
                && SetCookie.in(response).stream()
                        .noneMatch(cookie -> id.equals(cookie.valueOf(sent.name()))
                                && cookie.attribute("path").length() > 1);
    }

    /** Whether the answer to a request with these ids may have a new one in its body. */
    public boolean expectsInBody(String method, List<String> carried) {
        return inBody() && (carried.isEmpty() || (issued.kind() == KeySource.Kind.BODY && !method.equals("GET")));
    }

    /** {@code onId} takes an id, and yields the text to put in front of it. Only an id that is found by name can have any. */
    public IdScanner scanner(HttpHeaders response, Function<String, CompletableFuture<String>> onId) {
        return issued.kind() == KeySource.Kind.BODY
                ? new JsonIdScanner(issued.name(), response, onId)
                : new NamedIdScanner(issued.name(), response, onId);
    }
}
