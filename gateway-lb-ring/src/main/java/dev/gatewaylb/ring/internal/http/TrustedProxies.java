package dev.gatewaylb.ring.internal.http;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The gateway's {@code trusted-proxies}: the senders whose forwarding headers it believes. */
public final class TrustedProxies {

    public static final TrustedProxies NONE = new TrustedProxies(null);

    private final @Nullable Pattern addresses;

    /** Takes the property's value, a regular expression. */
    public TrustedProxies(@Nullable String addresses) {
        this.addresses = addresses == null || addresses.isBlank() ? null : Pattern.compile(addresses);
    }

    boolean include(RequestView request) {
        if (addresses == null) {
            return false;
        }
        String sender = request.remoteAddress();
        return sender != null && addresses.matcher(sender).matches();
    }
}
