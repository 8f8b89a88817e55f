package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.http.Forwarding;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.SetCookie;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;

/**
 * Where the backend's cookies go and how long they last, at the widest. The gateway's cookie carries it, so that every
 * renewal keeps it.
 *
 * @param sameSite {@code LAX}, {@code OFF} or {@code NONE}
 * @param labels how many of the host's labels the {@code Domain} has; 0 for a cookie of the host alone
 * @param until when the last of them expires; 0 if all end with the browser's session
 */
record CookieReach(CookieSettings.SameSite sameSite, boolean partitioned, int labels, long until) {

    static final CookieReach LEAST = new CookieReach(CookieSettings.SameSite.LAX, false, 0, 0);
    static final int BYTES = 3 + Long.BYTES;

    /** From the narrowest to the widest. The index is a stored format. */
    private static final List<CookieSettings.SameSite> WIDTHS =
            List.of(CookieSettings.SameSite.LAX, CookieSettings.SameSite.OFF, CookieSettings.SameSite.NONE);

    /** Ours lasts longer by this fraction, so that a backend that extends its cookie each time does not renew ours too. */
    private static final int SPARE = 16;

    private static final Pattern DOMAIN = Pattern.compile("[a-z0-9]+(-+[a-z0-9]+)*(\\.[a-z0-9]+(-+[a-z0-9]+)*){1,9}");

    /** This, widened to the live cookies that a response sets. */
    CookieReach following(RequestView request, HttpHeaders response, long now) {
        List<SetCookie> live = SetCookie.in(response).stream()
                .filter(cookie -> cookie.expiry(now) > now)
                .toList();
        CookieReach reach = this;
        for (SetCookie cookie : live) {
            // A browser drops a Secure cookie that comes over plain HTTP, and sends that header only where it does not.
            boolean secure = cookie.has("secure")
                    && (Forwarding.isSecure(request)
                            || request.headers().getFirst("Sec-Fetch-Site") != null
                            || live.stream().allMatch(each -> each.has("secure")));
            reach = reach.widened(cookie, secure, Objects.toString(Forwarding.host(request), ""), now);
        }
        return reach;
    }

    private CookieReach widened(SetCookie cookie, boolean secure, String host, long now) {
        CookieSettings.SameSite theirs = switch (cookie.attribute("samesite")) {
            case "lax", "strict" -> CookieSettings.SameSite.LAX;
            case "none" -> secure ? CookieSettings.SameSite.NONE : CookieSettings.SameSite.OFF;
            default -> CookieSettings.SameSite.OFF;
        };
        String domain = StringUtils.trimLeadingCharacter(cookie.attribute("domain"), '.');
        int theirLabels =
                ('.' + host).endsWith('.' + domain) && DOMAIN.matcher(domain).matches()
                        ? StringUtils.countOccurrencesOf(domain, ".") + 1
                        : 0;
        long expiry = cookie.expiry(now);
        return new CookieReach(
                WIDTHS.indexOf(theirs) > WIDTHS.indexOf(sameSite) ? theirs : sameSite,
                partitioned || (secure && cookie.has("partitioned")),
                labels == 0 || (theirLabels > 0 && theirLabels < labels) ? theirLabels : labels,
                expiry != SetCookie.SESSION && expiry > until ? expiry + (expiry - now) / SPARE : until);
    }

    /** The settings, with this wherever they leave the choice. */
    CookieSettings fill(CookieSettings settings, RequestView request, long now) {
        String[] host = Objects.toString(Forwarding.host(request), "").split("\\.", -1);
        String domain = String.join(".", Arrays.copyOfRange(host, Math.max(0, host.length - labels), host.length));
        return settings.orElse(
                DOMAIN.matcher(domain).matches() ? domain : "",
                Duration.ofSeconds(Math.max(0, until - now) / 1000),
                sameSite,
                partitioned);
    }

    /** Writes the stored format. {@link #LEAST} is all zeros, so a cookie that has only padding here reads as that. */
    void write(ByteBuffer to) {
        to.put((byte) WIDTHS.indexOf(sameSite))
                .put((byte) (partitioned ? 1 : 0))
                .put((byte) labels)
                .putLong(until);
    }

    static CookieReach read(ByteBuffer from) {
        return new CookieReach(WIDTHS.get(from.get()), from.get() != 0, from.get(), from.getLong());
    }
}
