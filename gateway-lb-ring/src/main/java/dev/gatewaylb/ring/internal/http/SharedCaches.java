package dev.gatewaylb.ring.internal.http;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;

/** Keeps a response that has one client's cookie out of the caches that clients share. */
public final class SharedCaches {

    /** Directives that let a shared cache keep a response. Quoted lists of fields may hold commas. */
    private static final Pattern SHAREABLE =
            Pattern.compile("(?i)(?<![\\w-])(public|private|s-maxage)(=(\"[^\"]*\"|[^,\\s]*))?(?![\\w-])");

    /** What CDNs read in place of {@code Cache-Control}. */
    private static final List<String> CDN_HEADERS = List.of("CDN-Cache-Control", "Surrogate-Control");

    private SharedCaches() {}

    public static void forbid(HttpHeaders response) {
        response.set(HttpHeaders.CACHE_CONTROL, privately(RequestText.all(response, HttpHeaders.CACHE_CONTROL)));
        for (String header : CDN_HEADERS) {
            if (response.getFirst(header) != null) {
                response.set(header, "no-store");
            }
        }
    }

    /** The backend's directives, less any by which a shared cache could hand this cookie to another client. */
    public static String privately(List<String> cacheControl) {
        String kept = SHAREABLE.matcher(String.join(",", cacheControl)).replaceAll("");
        return Stream.concat(
                        Stream.of("private"),
                        Stream.of(kept.split(",", -1)).map(String::strip).filter(each -> !each.isEmpty()))
                .collect(Collectors.joining(", "));
    }
}
