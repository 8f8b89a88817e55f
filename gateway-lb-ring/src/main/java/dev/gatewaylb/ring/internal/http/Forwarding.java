package dev.gatewaylb.ring.internal.http;

import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * The client's address, and the host and scheme that it asked for. They are the server's, unless the request comes from
 * one of the gateway's {@code trusted-proxies}: most Gateway versions do not tell the server about those.
 *
 * <p>The headers are read as Reactor Netty reads them, so it makes no difference whether it has done so already.
 */
public final class Forwarding {

    private enum Part {
        FOR("X-Forwarded-For"),
        HOST("X-Forwarded-Host"),
        PROTO("X-Forwarded-Proto");

        final String header;
        final Pattern parameter = Pattern.compile("(?i)(?:^|;) *" + name() + "=\"?([^;\"]+)");

        Part(String header) {
            this.header = header;
        }
    }

    private static final Pattern PORT = Pattern.compile(":\\d*$");

    private Forwarding() {}

    /** Null where the stack has no client. */
    public static @Nullable String ip(RequestView request) {
        String forwarded = forwarded(request, Part.FOR);
        String address = forwarded == null ? request.remoteAddress() : forwarded;
        return address == null ? null : Addresses.key(address);
    }

    /** In lower case, without the port and without a trailing dot. */
    public static @Nullable String host(RequestView request) {
        String forwarded = forwarded(request, Part.HOST);
        String host = forwarded == null ? request.uri().getHost() : null;
        if (host == null) {
            // URI has no host for a name with an underscore.
            String authority = forwarded == null ? request.uri().getAuthority() : forwarded;
            if (authority == null) {
                return null;
            }
            host = PORT.matcher(authority).replaceFirst("");
        }
        return (host.endsWith(".") ? host.substring(0, host.length() - 1) : host).toLowerCase(Locale.ROOT);
    }

    public static boolean isSecure(RequestView request) {
        String scheme =
                Objects.toString(forwarded(request, Part.PROTO), request.uri().getScheme());
        return "https".equalsIgnoreCase(scheme) || "wss".equalsIgnoreCase(scheme);
    }

    /** What the proxy nearest to the client wrote; null if that is nothing, or the sender is not trusted. */
    private static @Nullable String forwarded(RequestView request, Part part) {
        if (!request.trustedProxies().include(request)) {
            return null;
        }
        HttpHeaders headers = request.headers();
        String standard = headers.getFirst("Forwarded");
        if (standard == null) {
            return RequestText.present(first(Objects.toString(headers.getFirst(part.header), "")));
        }
        Matcher parameter = part.parameter.matcher(first(standard));
        return parameter.find() ? RequestText.present(parameter.group(1)) : null;
    }

    private static String first(String list) {
        int comma = list.indexOf(',');
        return comma < 0 ? list : list.substring(0, comma);
    }
}
