package dev.gatewaylb.ring.internal.http;

import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;

/** What browsers do with a {@code SameSite} cookie on a request from another site. */
public final class CrossSite {

    private static final Set<String> SAFE = Set.of("GET", "HEAD", "OPTIONS", "TRACE");

    /** The last two labels. Where that is only a public suffix, a request passes for one from the same site. */
    private static final Pattern SITE = Pattern.compile("([^./:]+(\\.[^./:]+)?)\\.?(:\\d+)?$");

    private CrossSite() {}

    /** Whether a browser would have left a {@code Lax} cookie, or a {@code Strict} one, out of this request. */
    public static boolean withholds(RequestView request, boolean strict) {
        if (!strict && SAFE.contains(request.method())) {
            return false;
        }
        String site = request.headers().getFirst("Sec-Fetch-Site");
        if (site != null) {
            return site.equals("cross-site");
        }
        // Browsers send that header only over HTTPS.
        String origin = request.headers().getFirst(HttpHeaders.ORIGIN);
        return origin != null
                && origin.length() < 300
                && !siteOf(origin).equalsIgnoreCase(siteOf(Objects.toString(Forwarding.host(request), "")));
    }

    private static String siteOf(String host) {
        Matcher site = SITE.matcher(host);
        return site.find() ? site.group(1) : "";
    }
}
