package dev.gatewaylb.ring.internal.http;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds every value that a request has for a session id or for the gateway's cookie. Any of them may be the live one. */
public final class CarriedValues {

    /** A browser sends a cookie once for each path and domain that matches. */
    private static final int MOST = 4;

    private CarriedValues() {}

    /** A servlet container's URL rewriting puts a cookie into the path, as {@code ;jsessionid=ID}. That comes last. */
    public static List<String> in(RequestView request, KeySource source) {
        String name = source.name();
        if (source.kind() == KeySource.Kind.PATH) {
            return Stream.ofNullable(source.read(request)).toList();
        }
        if (source.kind() == KeySource.Kind.QUERY) {
            return RequestText.parameters(request.uri().getRawQuery(), name, MOST);
        }
        if (source.kind() == KeySource.Kind.HEADER) {
            return namesNoTask(request, name)
                    ? List.of()
                    : RequestText.all(request.headers(), name).stream()
                            .map(value -> RequestText.decode(value).strip())
                            .filter(value -> !value.isEmpty())
                            .limit(MOST)
                            .toList();
        }
        List<String> sent = RequestText.cookies(request.originalCookies(), name, MOST);
        List<String> values = sent.isEmpty() ? RequestText.cookies(request.headers(), name, MOST) : sent;
        String inPath = inPath(request.originalPath(), name);
        return inPath == null || values.contains(inPath)
                ? values
                : Stream.concat(values.stream(), Stream.of(inPath)).toList();
    }

    /** MCP puts a task's id into this header, but for other calls the name of a tool, which is no session. */
    private static boolean namesNoTask(RequestView request, String header) {
        return header.equalsIgnoreCase("Mcp-Name")
                && !Objects.toString(request.headers().getFirst("Mcp-Method"), "")
                        .startsWith("tasks/");
    }

    private static @Nullable String inPath(String path, String name) {
        for (int at = path.indexOf(';'); at >= 0; at = path.indexOf(';', at + 1)) {
            int start = at + name.length() + 2;
            if (path.regionMatches(true, at + 1, name, 0, name.length()) && path.startsWith("=", start - 1)) {
                return RequestText.present(path.substring(start).split("[;/]", 2)[0]);
            }
        }
        return null;
    }
}
