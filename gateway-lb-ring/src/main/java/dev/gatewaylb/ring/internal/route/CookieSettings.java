package dev.gatewaylb.ring.internal.route;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseCookie;

/**
 * The properties of {@code sticky: cookie}.
 *
 * @param seal null without secrets
 * @param name the start of each group's cookie name
 * @param maxAge zero for a cookie that lasts as long as the browser's session
 * @param secure null for only on HTTPS
 */
public record CookieSettings(
        @Nullable CookieSeal seal,
        String name,
        String path,
        @Nullable String domain,
        Duration maxAge,
        boolean httpOnly,
        @Nullable Boolean secure,
        @Nullable String sameSite,
        boolean partitioned) {

    public static final String HOW_TO_MAKE_A_SECRET = "make one with: openssl rand -base64 32";

    /** The value of a {@code Set-Cookie} header. */
    String header(String cookieName, String value, boolean https) {
        return ResponseCookie.from(cookieName, value)
                .path(path)
                .domain(domain)
                .maxAge(maxAge.isZero() ? Duration.ofSeconds(-1) : maxAge)
                .httpOnly(httpOnly)
                .secure(secure == null ? https : secure)
                .sameSite(sameSite)
                .partitioned(partitioned)
                .build()
                .toString();
    }
}
