package dev.gatewaylb.ring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Allowed;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.http.ResponseCookie;
import org.springframework.util.StringUtils;

/**
 * The cookie of {@code sticky: cookie}. It refuses attributes with which browsers would drop the cookie.
 *
 * @param name The start of the cookie's name, to which each group adds its own ending.
 * @param path The cookie's Path.
 * @param domain The cookie's Domain. By default, the widest that the backend's cookies have; off for none.
 * @param maxAge The cookie's Max-Age, or off for a cookie that lasts as long as the browser's session. By default it lasts as long as the backend's cookies.
 * @param httpOnly Whether the cookie is HttpOnly.
 * @param secure Whether the cookie is Secure: true, false, or auto for only on HTTPS.
 * @param sameSite The cookie's SameSite: Lax, Strict, None, or off to leave it out. By default, the widest that the backend's cookies have, and at least Lax.
 * @param partitioned Whether the cookie is Partitioned. By default, if one of the backend's cookies is.
 */
public record CookieSettings(
        @DefaultValue("ring") @Allowed(pattern = "[\\w.-]+", expected = "letters, digits, _, . and -")
        String name,

        @DefaultValue("/") @Allowed(pattern = PATH, expected = "a path, such as /")
        String path,

        @Allowed(off = true, pattern = DOMAIN, expected = "a domain, such as example.com") @Nullable
        String domain,

        @Allowed(off = true, min = 1000, expected = "at least 1s, or off") @Nullable
        Duration maxAge,

        @DefaultValue("true") boolean httpOnly,
        @DefaultValue("auto") Secure secure,
        @Allowed(off = true) @Nullable SameSite sameSite,
        @Nullable Boolean partitioned) {

    public static final String HOW_TO_MAKE_A_SECRET = "make one with: openssl rand -base64 32";

    public static final String PATH = "/[!-:<-~]*";

    private static final String PREFIX = RingProperties.PREFIX + ".cookie.";
    private static final String DOMAIN = "(\\.?[A-Za-z0-9]+(([.]|-+)[A-Za-z0-9]+)*)?";

    public enum Secure {
        AUTO,
        TRUE,
        FALSE
    }

    public enum SameSite {
        LAX,
        STRICT,
        NONE,
        OFF
    }

    public CookieSettings {

        boolean hostOnly = hasPrefix(name, "__host-");
        if (hostOnly && domain != null && !domain.isEmpty()) {
            throw new Setting(PREFIX + "domain", domain).wrong("left out with a name that starts with __Host-");
        }
        if (hostOnly && !path.equals("/")) {
            throw new Setting(PREFIX + "path", path).wrong("/ with a name that starts with __Host-");
        }
        if (Boolean.TRUE.equals(partitioned) || sameSite == SameSite.NONE || hostOnly || hasPrefix(name, "__secure-")) {
            if (secure == Secure.FALSE) {
                throw new Setting(PREFIX + "secure", "false")
                        .wrong("true with same-site: None, partitioned or a name that starts with __");
            }
            secure = Secure.TRUE;
        }
    }

    /** Browsers match these prefixes in any case. The group's ending adds the hyphen to a bare __Host. */
    private static boolean hasPrefix(String name, String prefix) {
        return (name + '-').toLowerCase(Locale.ROOT).startsWith(prefix);
    }

    /** These settings, with the given attributes wherever nothing is set and nothing that is set forbids them. */
    public CookieSettings orElse(
            String otherDomain, Duration otherMaxAge, SameSite otherSameSite, boolean otherPartitioned) {
        boolean plain = secure == Secure.FALSE;
        return new CookieSettings(
                name,
                path,
                domain != null || hasPrefix(name, "__host-") ? domain : otherDomain,
                requireNonNullElse(maxAge, otherMaxAge),
                httpOnly,
                secure,
                requireNonNullElse(sameSite, plain && otherSameSite == SameSite.NONE ? SameSite.OFF : otherSameSite),
                requireNonNullElse(partitioned, otherPartitioned && !plain));
    }

    /** The value of a {@code Set-Cookie} header. */
    public String header(String cookieName, String value, boolean https) {
        return header(cookieName, value, https, maxAge == null || maxAge.isZero() ? Duration.ofSeconds(-1) : maxAge);
    }

    /** The {@code Set-Cookie} line that deletes the cookie. */
    public String deletion(String cookieName, boolean https) {
        return header(cookieName, "", https, Duration.ZERO);
    }

    private String header(String cookieName, String value, boolean https, Duration age) {
        return ResponseCookie.from(cookieName, value)
                .path(path)
                .domain(StringUtils.hasLength(domain) ? domain : null)
                .maxAge(age)
                .httpOnly(httpOnly)
                .secure(secure == Secure.AUTO ? https : secure == Secure.TRUE)
                .sameSite(
                        sameSite == null || sameSite == SameSite.OFF
                                ? null
                                : StringUtils.capitalize(sameSite.name().toLowerCase(Locale.ROOT)))
                .partitioned(Boolean.TRUE.equals(partitioned))
                .build()
                .toString();
    }

    /** These settings with a route's {@code cookie-path}. */
    public CookieSettings withPath(String own) {
        if (hasPrefix(name, "__host-") && !own.equals("/")) {
            throw new Setting("cookie-path", own).wrong("/ with a cookie whose name starts with __Host-");
        }
        return new CookieSettings(name, own, domain, maxAge, httpOnly, secure, sameSite, partitioned);
    }
}
