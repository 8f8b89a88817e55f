package dev.gatewaylb.ring.internal.store.peers;

import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the application and its registry know of the gateways. Its methods may block. */
public interface GatewayList {

    /** A registry's entry. {@code peerPort} is null unless its metadata has one. */
    record Listed(String host, int port, @Nullable Integer peerPort) {}

    /** Empty if the gateways' service has no name. */
    String service();

    /** Whether this gateway registers itself. */
    boolean registers();

    /** It throws if the registry fails. */
    List<Listed> read();

    /** The {@code server.address}; null for all addresses. */
    @Nullable
    InetAddress bindAddress();

    /** The address at which other hosts reach this one. */
    InetAddress outsideAddress();

    /** The port on which this gateway serves; 0 until it does. */
    int webPort();

    /** As this gateway registers itself; null if it does not. */
    @Nullable
    Listed registration();
}
