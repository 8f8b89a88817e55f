package dev.gatewaylb.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** A loopback port that passes bytes to another, and can drop them all with no reset, as a host that vanishes does. */
public final class Relay implements AutoCloseable {

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final AtomicInteger connections = new AtomicInteger();

    private final Set<Integer> darkened = ConcurrentHashMap.newKeySet();

    /** The connections up to this number are dark. */
    private volatile int lastDark;

    private volatile boolean cut;

    public Relay(int target) throws IOException {
        threads.execute(() -> {
            try {
                while (true) {
                    Socket client = listener.accept();
                    if (cut) {
                        client.close();
                        continue;
                    }
                    Socket server = new Socket(InetAddress.getLoopbackAddress(), target);
                    sockets.addAll(List.of(client, server));
                    int number = connections.incrementAndGet();
                    threads.execute(() -> copy(client, server, number));
                    threads.execute(() -> copy(server, client, number));
                }
            } catch (IOException closed) {
                threads.shutdownNow();
            }
        });
    }

    private void copy(Socket from, Socket to, int number) {
        byte[] buffer = new byte[8192];
        try {
            for (int read; (read = from.getInputStream().read(buffer)) >= 0; ) {
                if (number > lastDark) {
                    to.getOutputStream().write(buffer, 0, read);
                } else {
                    darkened.add(number);
                }
            }
            if (number > lastDark) {
                to.shutdownOutput();
            }
        } catch (IOException closed) {
            // Its other end finds out by itself.
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    public int connections() {
        return connections.get();
    }

    /** How many connections have lost bytes. */
    public int darkened() {
        return darkened.size();
    }

    /** Nothing more passes, on any connection. */
    public void goDark() {
        lastDark = Integer.MAX_VALUE;
    }

    /** Only new connections work, as after a firewall has lost its table. */
    public void forgetConnections() {
        lastDark = connections.get();
    }

    /** Closes every connection, and each new one until {@link #mend}. */
    public void cut() throws IOException {
        cut = true;
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    public void mend() {
        cut = false;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }
}
