package dev.gatewaylb.ring.internal.config;

import dev.gatewaylb.ring.internal.Allowed;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.http.ResponseCookie;
import org.springframework.util.StringUtils;

/**
 * The cookie of {@code sticky: cookie}. It refuses attributes with which browsers would drop the cookie.
 *
 * @param secrets Keys of 32 bytes in base64, the same on every gateway. The first seals, and all open.
 * @param name The start of the cookie's name, to which each group adds its own ending.
 * @param path The cookie's Path.
 * @param domain The cookie's Domain. By default it has none.
 * @param maxAge The cookie's Max-Age, or off for a cookie that lasts as long as the browser's session.
 * @param httpOnly Whether the cookie is HttpOnly.
 * @param secure Whether the cookie is Secure: true, false, or auto for only on HTTPS.
 * @param sameSite The cookie's SameSite: Lax, Strict, None, or off to leave it out.
 * @param partitioned Whether the cookie is Partitioned.
 */
public record CookieSettings(
        @DefaultValue List<String> secrets,

        @DefaultValue("ring") @Allowed(pattern = "[\\w.-]+", expected = "letters, digits, _, . and -")
        String name,

        @DefaultValue("/") @Allowed(pattern = "/[!-:<-~]*", expected = "a path, such as /")
        String path,

        @Allowed(off = true, pattern = DOMAIN, expected = "a domain, such as example.com") @Nullable
        String domain,

        @DefaultValue("0s") @Allowed(off = true, min = 1000, expected = "at least 1s, or off")
        Duration maxAge,

        @DefaultValue("true") boolean httpOnly,
        @DefaultValue("auto") Secure secure,
        @DefaultValue("Lax") @Allowed(off = true) SameSite sameSite,
        @DefaultValue("false") boolean partitioned) {

    public static final String HOW_TO_MAKE_A_SECRET = "make one with: openssl rand -base64 32";

    private static final String PREFIX = RingProperties.PREFIX + ".cookie.";
    private static final String DOMAIN = "(\\.?[A-Za-z0-9]+(([.]|-+)[A-Za-z0-9]+)*)?";
    private static final int SECRET_BYTES = 32;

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
        domain = StringUtils.hasLength(domain) ? domain : null;
        // Browsers match these prefixes in any case. The group's ending adds the hyphen to a bare __Host.
        String start = name.toLowerCase(Locale.ROOT) + '-';
        boolean hostOnly = start.startsWith("__host-");
        if (hostOnly && domain != null) {
            throw new Setting(PREFIX + "domain", domain).wrong("left out with a name that starts with __Host-");
        }
        if (hostOnly && !path.equals("/")) {
            throw new Setting(PREFIX + "path", path).wrong("/ with a name that starts with __Host-");
        }
        if (partitioned || sameSite == SameSite.NONE || hostOnly || start.startsWith("__secure-")) {
            if (secure == Secure.FALSE) {
                throw new Setting(PREFIX + "secure", "false")
                        .wrong("true with same-site: None, partitioned or a name that starts with __");
            }
            secure = Secure.TRUE;
        }
    }

    /** The value of a {@code Set-Cookie} header. */
    public String header(String cookieName, String value, boolean https) {
        return ResponseCookie.from(cookieName, value)
                .path(path)
                .domain(domain)
                .maxAge(maxAge.isZero() ? Duration.ofSeconds(-1) : maxAge)
                .httpOnly(httpOnly)
                .secure(secure == Secure.AUTO ? https : secure == Secure.TRUE)
                .sameSite(
                        sameSite == SameSite.OFF
                                ? null
                                : StringUtils.capitalize(sameSite.name().toLowerCase(Locale.ROOT)))
                .partitioned(partitioned)
                .build()
                .toString();
    }

    /** The secrets that are not blank, decoded. Its errors never show a value. */
    public List<byte[]> keys() {
        return IntStream.range(0, secrets.size())
                .filter(i -> !secrets.get(i).isBlank())
                .mapToObj(i -> key(i, secrets.get(i)))
                .toList();
    }

    private static byte[] key(int index, String text) {
        String problem;
        try {
            byte[] key =
                    Base64.getDecoder().decode(text.strip().replace('-', '+').replace('_', '/'));
            if (key.length == SECRET_BYTES) {
                return key;
            }
            problem = "has " + key.length + " bytes";
        } catch (IllegalArgumentException e) {
            problem = text.contains("${") ? "is a placeholder that nothing fills" : "is not base64";
        }
        throw new IllegalArgumentException(PREFIX + "secrets[" + index + "] " + problem + ", but must be "
                + SECRET_BYTES + " bytes in base64; " + HOW_TO_MAKE_A_SECRET);
    }

    @Override
    public String toString() {
        return "CookieSettings[name=" + name + "]";
    }
}
