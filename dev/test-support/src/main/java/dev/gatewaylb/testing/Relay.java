package dev.gatewaylb.testing;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** A loopback port that passes bytes to another, and can drop them all with no reset, as a host that vanishes does. */
public final class Relay implements AutoCloseable {

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicInteger connections = new AtomicInteger();

    private final Set<Integer> darkened = ConcurrentHashMap.newKeySet();

    /** The connections up to this number are dark. */
    private volatile int lastDark;

    private volatile boolean cut;

    /** Where a connection goes. {@code ended} runs when the server's side of it is over. */
    public record Target(int port, Runnable ended) {}

    private interface Chooser {
        Target choose(InputStream request, StringBuilder head) throws IOException;
    }

    public Relay(int target) throws IOException {
        accept((request, head) -> new Target(target, () -> {}));
    }

    /** Chooses each connection's target by the head of its first HTTP request. */
    public Relay(Function<String, Target> byHead) throws IOException {
        accept((request, head) -> {
            while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
                int next = request.read();
                if (next < 0) {
                    throw new EOFException();
                }
                head.append((char) next);
            }
            return byHead.apply(head.toString());
        });
    }

    private void accept(Chooser chooser) {
        threads.execute(() -> {
            try {
                while (true) {
                    Socket client = listener.accept();
                    sockets.add(client);
                    if (cut) {
                        client.close();
                    } else {
                        int number = connections.incrementAndGet();
                        threads.execute(() -> relay(client, chooser, number));
                    }
                }
            } catch (IOException closed) {
                threads.shutdownNow();
            }
        });
    }

    private void relay(Socket client, Chooser chooser, int number) {
        try {
            InputStream request = new BufferedInputStream(client.getInputStream());
            StringBuilder head = new StringBuilder();
            Target target = chooser.choose(request, head);
            try {
                Socket server = new Socket(InetAddress.getLoopbackAddress(), target.port());
                sockets.add(server);
                client.setTcpNoDelay(true);
                server.setTcpNoDelay(true);
                server.getOutputStream().write(head.toString().getBytes(StandardCharsets.ISO_8859_1));
                threads.execute(() -> copy(request, server, number));
                copy(server.getInputStream(), client, number);
            } finally {
                target.ended().run();
            }
        } catch (IOException | RejectedExecutionException e) {
            hangUp(client, number);
        }
    }

    private void copy(InputStream from, Socket to, int number) {
        byte[] buffer = new byte[8192];
        try {
            for (int read; (read = from.read(buffer)) >= 0; ) {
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
            hangUp(to, number);
        }
    }

    /** A dark connection does not even pass its end on. */
    private void hangUp(Socket socket, int number) {
        try {
            if (number > lastDark) {
                socket.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public URI uri() {
        return URI.create("http://127.0.0.1:" + port());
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
