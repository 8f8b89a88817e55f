package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.CookieSeal;
import dev.gatewaylb.ring.internal.route.CookieSettings;
import dev.gatewaylb.ring.internal.route.Setting;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checks {@code gateway.ring.cookie}, and refuses attributes with which browsers would drop the cookie. */
final class CookieReader {

    private static final Section COOKIE = Section.RING.under("cookie");
    private static final int SECRET_BYTES = 32;

    private CookieReader() {}

    static CookieSettings read(RingProperties.@Nullable Cookie written) {
        RingProperties.Cookie given = Objects.requireNonNullElse(
                written, new RingProperties.Cookie(null, null, null, null, null, null, null, null, null));
        String name = COOKIE.read(
                "name", given.name(), value -> value.matching("[\\w.-]+", "letters, digits, _, . and -"), "ring");
        String path =
                COOKIE.read("path", given.path(), value -> value.matching("/[!-:<-~]*", "a path, such as /"), "/");
        String domain = COOKIE.read("domain", given.domain(), CookieReader::domain, "");
        String sameSite = COOKIE.read("same-site", given.sameSite(), CookieReader::sameSite, "Lax");
        String secure = COOKIE.read("secure", given.secure(), value -> value.oneOf("auto", "true", "false"), "auto");
        boolean partitioned = Boolean.TRUE.equals(given.partitioned());

        // Browsers match these prefixes in any case. The group's ending adds the hyphen to a bare __Host.
        String start = name.toLowerCase(Locale.ROOT) + '-';
        boolean hostOnly = start.startsWith("__host-");
        if (hostOnly && !domain.isEmpty()) {
            throw COOKIE.setting("domain", domain).wrong("left out with a name that starts with __Host-");
        }
        if (hostOnly && !path.equals("/")) {
            throw COOKIE.setting("path", path).wrong("/ with a name that starts with __Host-");
        }
        boolean needsSecure = partitioned || sameSite.equals("None") || hostOnly || start.startsWith("__secure-");
        if (needsSecure && secure.equals("false")) {
            throw COOKIE.setting("secure", secure)
                    .wrong("true with same-site: None, partitioned or a name that starts with __");
        }
        return new CookieSettings(
                seal(Objects.requireNonNullElse(given.secrets(), List.of())),
                name,
                path,
                domain.isEmpty() ? null : domain,
                COOKIE.read("max-age", given.maxAge(), CookieReader::maxAge, Duration.ZERO),
                !Boolean.FALSE.equals(given.httpOnly()),
                (secure.equals("auto") && !needsSecure) ? null : !secure.equals("false"),
                sameSite.equals("off") ? null : sameSite,
                partitioned);
    }

    private static String domain(Setting value) {
        return value.off()
                ? ""
                : value.matching("(\\.?[A-Za-z0-9]+(([.]|-+)[A-Za-z0-9]+)*)?", "a domain, such as example.com");
    }

    private static String sameSite(Setting value) {
        return value.text().equals("false") ? "off" : value.oneOf("Lax", "Strict", "None", "off");
    }

    private static Duration maxAge(Setting value) {
        Duration maxAge = value.durationOrOff();
        if (!maxAge.isZero() && maxAge.toSeconds() == 0) {
            throw value.wrong("at least 1s, or off");
        }
        return maxAge;
    }

    private static @Nullable CookieSeal seal(List<String> written) {
        List<byte[]> secrets = IntStream.range(0, written.size())
                .filter(i -> !written.get(i).isBlank())
                .mapToObj(i -> secret(i, written.get(i)))
                .toList();
        return secrets.isEmpty() ? null : new CookieSeal(secrets);
    }

    /** Its errors never show the value. */
    private static byte[] secret(int index, String text) {
        String problem;
        try {
            byte[] secret =
                    Base64.getDecoder().decode(text.strip().replace('-', '+').replace('_', '/'));
            if (secret.length == SECRET_BYTES) {
                return secret;
            }
            problem = "has " + secret.length + " bytes";
        } catch (IllegalArgumentException e) {
            problem = text.contains("${") ? "is a placeholder that nothing fills" : "is not base64";
        }
        throw new IllegalArgumentException(COOKIE.prefix() + "secrets[" + index + "] " + problem + ", but must be "
                + SECRET_BYTES + " bytes in base64; " + CookieSettings.HOW_TO_MAKE_A_SECRET);
    }
}
