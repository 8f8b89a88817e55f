package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Allowed;
import dev.gatewaylb.ring.internal.Printable;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How gateways find each other, read once at start-up.
 *
 * @param service The service under which the registry lists the gateways. By default, spring.application.name.
 * @param port This gateway's port for its peers. By default, the first free one from 7800 to 7809.
 * @param addresses The peers, as HOST or HOST:PORT, for gateways that no registry lists. A DNS name stands for all its
 *     addresses.
 */
public record PeerSettings(
        @Nullable String service,
        @Allowed(min = 1, max = 65_535) @Nullable Integer port,
        @DefaultValue List<String> addresses) {

    private static final int DEFAULT_PORT = 7800;
    private static final int FURTHER_PORTS = 9;
    private static final Pattern ADDRESS = Pattern.compile("(?:([\\w.-]+)|\\[([\\p{XDigit}:.]+)])(?::(\\d{1,5}))?");

    public PeerSettings {
        service = service == null || service.isBlank() ? null : service.strip();
        addresses = addresses.stream()
                .map(String::strip)
                .filter(each -> !each.isEmpty())
                .toList();
        addresses.forEach(PeerSettings::parse);
    }

    /** The port is 0 if the address has none. */
    static InetSocketAddress parse(String address) {
        Matcher parts = ADDRESS.matcher(address);
        int port = !parts.matches() ? -1 : parts.group(3) == null ? 0 : Integer.parseInt(parts.group(3));
        if (port < 0 || port > 65_535 || (port == 0 && parts.group(3) != null)) {
            throw new IllegalArgumentException("gateway.ring.peers.addresses has '" + Printable.of(address)
                    + "', but each must be HOST or HOST:PORT, such as gateway-2, 10.0.0.2:7800 or [fd00::2]:7800");
        }
        return InetSocketAddress.createUnresolved(requireNonNullElse(parts.group(1), parts.group(2)), port);
    }

    int firstPort() {
        return port == null ? DEFAULT_PORT : port;
    }

    /** A port that is given is the only one. */
    int lastPort() {
        return port == null ? DEFAULT_PORT + FURTHER_PORTS : port;
    }
}
