package dev.gatewaylb.ring.internal.store.peers;

import dev.gatewaylb.ring.internal.Printable;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import javax.net.ssl.SSLSocket;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jgroups.util.Util;

/**
 * The peers' port. It hands on only the connections that have proved a secret, so JGroups never reads a stranger's byte.
 * Handshakes run side by side, and the oldest makes room for a new one: strangers that stall hold up nobody, and cost a
 * bounded number of threads.
 */
final class HandshakeGate extends ServerSocket {

    private static final Log LOG = LogFactory.getLog(HandshakeGate.class);
    private static final int MOST_HANDSHAKES = 24;

    private final Supplier<PeerKeys> keys;
    private final Queue<Socket> pending = new ConcurrentLinkedQueue<>();
    private final BlockingQueue<Socket> admitted = new ArrayBlockingQueue<>(MOST_HANDSHAKES);
    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            0,
            2 * MOST_HANDSHAKES,
            10,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            PeerChannel.threads("ring-peers-port-"));
    private boolean listening;

    HandshakeGate(Supplier<PeerKeys> keys) throws IOException {
        this.keys = keys;
    }

    /** For one thread only, which JGroups interrupts as it closes the port. */
    @Override
    public Socket accept() throws IOException {
        if (!listening) {
            listening = true;
            threads.execute(this::listen);
        }
        try {
            return admitted.take();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SocketException("The port is closed");
        }
    }

    private void listen() {
        while (!isClosed()) {
            try {
                begin(super.accept());
            } catch (IOException e) {
                // Such as for want of descriptors, which trying again at once would not mend.
                LOG.debug("A peer's connection could not be accepted", e);
                LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
            }
        }
    }

    private void begin(Socket socket) {
        pending.add(socket);
        if (pending.size() > MOST_HANDSHAKES) {
            Util.close(pending.poll());
        }
        try {
            threads.execute(() -> shakeHands(socket));
        } catch (RejectedExecutionException e) {
            pending.remove(socket);
            Util.close(socket);
        }
    }

    private void shakeHands(Socket socket) {
        try {
            SSLSocket secure = keys.get().serverSocket(socket);
            secure.startHandshake();
            if (pending.remove(socket) && admitted.offer(secure)) {
                return;
            }
        } catch (IOException | RuntimeException e) {
            LOG.debug("A connection to the peers' port is refused: " + Printable.of(e));
        }
        pending.remove(socket);
        Util.close(socket);
    }

    @Override
    public void close() throws IOException {
        super.close();
        threads.shutdownNow();
        pending.forEach(Util::close);
        admitted.forEach(Util::close);
    }
}
