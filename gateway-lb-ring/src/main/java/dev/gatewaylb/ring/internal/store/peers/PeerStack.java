package dev.gatewaylb.ring.internal.store.peers;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import org.jgroups.Address;
import org.jgroups.JChannel;
import org.jgroups.PhysicalAddress;
import org.jgroups.View;
import org.jgroups.protocols.FD_ALL3;
import org.jgroups.protocols.MERGE3;
import org.jgroups.protocols.PerDestinationBundler;
import org.jgroups.protocols.TCPPING;
import org.jgroups.protocols.UNICAST3;
import org.jgroups.protocols.pbcast.GMS;
import org.jgroups.protocols.pbcast.NAKACK2;
import org.jgroups.protocols.pbcast.STABLE;
import org.jgroups.stack.IpAddress;
import org.jgroups.util.DefaultSocketFactory;
import org.jspecify.annotations.Nullable;

/** The JGroups protocols that peers run: TCP alone, with no multicast and no other port. */
final class PeerStack {

    /** The most of a report or a page of pins is far less. */
    private static final int LONGEST_MESSAGE = 16 << 20;

    private static final int JOIN_MILLIS = 2_000;

    private final PeerTransport tcp = new PeerTransport();
    private final TCPPING ping = new TCPPING();
    private final GMS gms = new GMS();
    private final Set<PhysicalAddress> hosts = new CopyOnWriteArraySet<>();
    private final JChannel channel;

    PeerStack(PeerSettings settings, GatewayList list, Supplier<PeerKeys> keys) throws Exception {
        InetAddress bound = list.bindAddress();
        InetAddress outside = bound != null ? bound : list.outsideAddress();
        tcp.setBindAddress(bound != null ? bound : new InetSocketAddress(0).getAddress());
        tcp.setExternalAddr(outside);
        tcp.setBindPort(settings.firstPort());
        tcp.setPortRange(settings.lastPort() - settings.firstPort());

        tcp.useVirtualThreads(false);
        tcp.getThreadPool().setMaxThreads(32).setKeepAliveTime(10_000);
        tcp.tcpNodelay(true).deferClientBindAddr(true).logDetails(false).setValue("max_length", LONGEST_MESSAGE);
        tcp.setSockConnTimeout(500);
        // A peer that is killed is found out at once, and one that hangs holds up no other.
        tcp.enableSuspectEvents(true);
        tcp.nonBlockingSends(true).maxSendQueue(256);
        tcp.setBundler(new PerDestinationBundler().useSingleSenderThread(false));

        // It ignores an empty list, and keeps any other as it is.
        hosts.add(new IpAddress(outside, settings.firstPort()));
        ping.setInitialHosts2(hosts);
        ping.setValue("async_discovery_use_separate_thread_per_request", true);
        hosts.clear();

        gms.printLocalAddress(false)
                .setMaxJoinAttempts(3)
                .setViewAckCollectionTimeout(1_000)
                .setLeaveTimeout(1_000);
        channel = new JChannel(
                tcp,
                ping,
                new MERGE3().setMinInterval(500).setMaxInterval(1_500),
                new FD_ALL3().<FD_ALL3>setTimeout(4_000).setInterval(1_000),
                new SuspectCheck().setTimeout(1_000),
                new NAKACK2().useMcastXmit(false).setXmitInterval(200).logDiscardMessages(false),
                new UNICAST3().setXmitInterval(200).setConnCloseTimeout(10_000).setMaxRetransmitTime(10_000),
                new STABLE().setDesiredAverageGossip(2_000).setMaxBytes(1_000_000),
                gms);
        tcp.setSocketFactory(new DefaultSocketFactory() {
            @Override
            public Socket createSocket(String name) throws IOException {
                return keys.get().clientSocket();
            }

            @Override
            public ServerSocket createServerSocket(String name) throws IOException {
                return new HandshakeGate(keys);
            }
        });
        tcp.getDiagnosticsHandler().setEnabled(false);
        channel.setDiscardOwnMessages(true);
    }

    JChannel channel() {
        return channel;
    }

    /** Opens the port, and blocks until it has joined those gateways or given up on them. */
    void connect(List<InetSocketAddress> others) throws Exception {
        seek(others);
        gms.setJoinTimeout(others.isEmpty() ? 1 : JOIN_MILLIS);
        channel.connect("ring");
    }

    /** Sets where to look for other clusters to merge with. An address that no list has any more is left alone. */
    void seek(List<InetSocketAddress> others) {
        Set<PhysicalAddress> next = new HashSet<>();
        others.forEach(address -> next.add(new IpAddress(address)));
        View view = channel.getView();
        if (view != null) {
            view.getMembers().stream()
                    .map(this::physical)
                    .filter(Objects::nonNull)
                    .forEach(next::add);
        }
        hosts.addAll(next);
        hosts.retainAll(next);
        ping.clearDynamicHostList();
    }

    @Nullable
    IpAddress physical(Address member) {
        return (IpAddress) tcp.getPhysicalAddressFromCache(member);
    }

    /** Has every peer prove a secret anew. */
    void reconnect() {
        tcp.closeConnections();
    }
}
