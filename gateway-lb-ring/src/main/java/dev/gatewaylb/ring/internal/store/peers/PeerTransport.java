package dev.gatewaylb.ring.internal.store.peers;

import java.util.Arrays;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import org.jgroups.PhysicalAddress;
import org.jgroups.conf.ClassConfigurator;
import org.jgroups.protocols.TCP;

/**
 * TCP whose senders never wait for a connection to be made. One thread sends every broadcast, heartbeats included. If it
 * waited for the handshake of a peer that hangs, the healthy peers would take each other for dead.
 */
final class PeerTransport extends TCP {

    /** The protocols above send again whatever is dropped. */
    private static final int MOST_WAITING = 64;

    private final Map<PhysicalAddress, Queue<byte[]>> connecting = new ConcurrentHashMap<>();

    PeerTransport() {
        id = ClassConfigurator.getProtocolId(TCP.class);
    }

    @Override
    public void sendUnicast(PhysicalAddress peer, byte[] data, int offset, int length) throws Exception {
        if (srv.connectionEstablishedTo(peer) || peer.equals(srv.localAddress())) {
            super.sendUnicast(peer, data, offset, length);
            return;
        }
        Queue<byte[]> fresh = new ArrayBlockingQueue<>(MOST_WAITING);
        byte[] copy = Arrays.copyOfRange(data, offset, offset + length);
        fresh.add(copy);
        Queue<byte[]> waiting = connecting.putIfAbsent(peer, fresh);
        if (waiting != null) {
            waiting.offer(copy);
        } else if (!getThreadPool().execute(() -> connectAndSend(peer, fresh))) {
            connecting.remove(peer);
        }
    }

    /** One at a time, because {@link #clearConnections} forgets a connection made meanwhile and leaves it open. */
    void closeConnections() {
        srv.forAllConnections(srv::removeConnectionIfPresent);
    }

    private void connectAndSend(PhysicalAddress peer, Queue<byte[]> waiting) {
        try {
            for (byte[] next = waiting.poll(); next != null; next = waiting.poll()) {
                super.sendUnicast(peer, next, 0, next.length);
            }
        } catch (Exception e) {
            log.trace("%s: no connection to %s: %s", local_addr, peer, e);
        } finally {
            connecting.remove(peer);
        }
    }
}
