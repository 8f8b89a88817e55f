package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.cluster.Group;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.pin.Pin;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** One group's cookie: its name, its expiry, and when a response carries it. */
public final class PinCookie {

    /** A browser sends one for each path and domain that matches. */
    private static final int MOST_TRIED = 4;

    /** A cookie is renewed at a sixteenth of the ttl and honoured for an eighth past it; the rest is for clock skew. */
    private static final int RENEW_AT = 16;

    private static final int GRACE = 8;

    /** Directives that let a shared cache keep a response. Quoted lists of fields may hold commas. */
    private static final Pattern SHAREABLE =
            Pattern.compile("(?i)(?<![\\w-])(public|private|s-maxage)(=(\"[^\"]*\"|[^,\\s]*))?(?![\\w-])");

    /** What CDNs read in place of {@code Cache-Control}. */
    private static final List<String> CDN_HEADERS = List.of("CDN-Cache-Control", "Surrogate-Control");

    private final CookieSettings settings;
    private final CookieSeal seal;
    private final Group group;
    private final byte[] scope;
    private final String name;

    PinCookie(CookieSettings settings, CookieSeal seal, Group group) {
        this.settings = settings;
        this.seal = seal;
        this.group = group;
        this.scope = scope(group.service().id(), group.name());
        this.name = name(settings.name(), scope);
    }

    static byte[] scope(String service, String group) {
        return (service + '\0' + group).getBytes(StandardCharsets.UTF_8);
    }

    static String name(String prefix, byte[] scope) {
        try {
            return prefix
                    + '-'
                    + HexFormat.of()
                            .formatHex(MessageDigest.getInstance("SHA-256").digest(scope), 0, 5);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JDK has SHA-256", e);
        }
    }

    public String name() {
        return name;
    }

    /** The pin in a cookie's value; null if it is changed, foreign or expired. */
    public @Nullable Pin pinIn(String value, long now) {
        CookieSeal.Opened opened = open(value, now);
        return opened == null ? null : opened.pin();
    }

    CookieSeal.@Nullable Opened read(HttpHeaders request, long now) {
        CookieSeal.Opened newest = null;
        for (String value : RequestText.cookies(request, name, MOST_TRIED)) {
            CookieSeal.Opened opened = open(value, now);
            if (opened != null
                    && (newest == null || opened.pin().lastUsed() > newest.pin().lastUsed())) {
                newest = opened;
            }
        }
        return newest;
    }

    private CookieSeal.@Nullable Opened open(String value, long now) {
        CookieSeal.Opened opened = seal.open(value, scope);
        long ttl = group.ttl().toMillis();
        return opened != null && (now - opened.pin().lastUsed() <= ttl + ttl / GRACE || group.keptAlive(opened.pin()))
                ? opened
                : null;
    }

    /** Sets the cookie, unless the client's own says the same and is fresh. */
    void write(HttpHeaders response, Pin pin, CookieSeal.@Nullable Opened carried, boolean https, long now) {
        Duration life = settings.maxAge().isZero() || settings.maxAge().compareTo(group.ttl()) > 0
                ? group.ttl()
                : settings.maxAge();
        if (carried != null
                && carried.current()
                && carried.pin().equals(pin)
                && now - pin.lastUsed() < life.toMillis() / RENEW_AT) {
            return;
        }
        String value = seal.seal(new Pin(pin.instance(), pin.created(), now), scope);
        response.add(HttpHeaders.SET_COOKIE, settings.header(name, value, https));
        response.set(HttpHeaders.CACHE_CONTROL, privately(RequestText.all(response, HttpHeaders.CACHE_CONTROL)));
        for (String header : CDN_HEADERS) {
            if (response.getFirst(header) != null) {
                response.set(header, "no-store");
            }
        }
    }

    /** The backend's directives, less any by which a shared cache could hand this cookie to another client. */
    static String privately(List<String> cacheControl) {
        String kept = SHAREABLE.matcher(String.join(",", cacheControl)).replaceAll("");
        return Stream.concat(
                        Stream.of("private"),
                        Stream.of(kept.split(",", -1)).map(String::strip).filter(each -> !each.isEmpty()))
                .collect(Collectors.joining(", "));
    }
}
