package dev.gatewaylb.ring.internal.http;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Makes a key of a client's address, so that one client has one key however a proxy or a server spells it. The port goes,
 * an IPv4 address that is mapped into IPv6 is IPv4 again, and IPv6 is written in full, as for a direct connection. Part of
 * key placement, and so a stored format. Text that is no address stays as it is.
 */
final class Addresses {

    /** Spring Framework 7 puts brackets around anything with a colon, the port included. */
    private static final Pattern IPV4_AND_PORT = Pattern.compile("(?i)\\[?(?:::ffff:)?(\\d+(?:\\.\\d+){3}):\\d+]?");

    private static final Pattern BRACKETS_AND_PORT = Pattern.compile("(\\[[^]]+]):\\d+");
    private static final Pattern IPV6 = Pattern.compile("\\[?(\\p{XDigit}*:[\\p{XDigit}:.]+)]?");

    private Addresses() {}

    static String key(String text) {
        if (text.indexOf(':') < 0) {
            return text;
        }
        String address = withoutPort(text);
        InetAddress parsed = parseIpv6(address);
        return parsed == null ? address : parsed.getHostAddress();
    }

    private static String withoutPort(String text) {
        Matcher address = IPV4_AND_PORT.matcher(text);
        return address.matches() || address.usePattern(BRACKETS_AND_PORT).matches() ? address.group(1) : text;
    }

    private static @Nullable InetAddress parseIpv6(String text) {
        Matcher literal = IPV6.matcher(text);
        try {
            // In brackets it is only parsed, and never looked up.
            return literal.matches() ? InetAddress.getAllByName('[' + literal.group(1) + ']')[0] : null;
        } catch (UnknownHostException malformed) {
            return null;
        }
    }
}
