package dev.gatewaylb.backends;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** A loopback port that passes each connection on, byte for byte, to a port chosen by the head of its request. */
final class Relay implements AutoCloseable {

    /** @param ended runs when the connection is over */
    record Target(int port, Runnable ended) {}

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Function<String, Target> chooser;
    private final ServerSocket listener;

    Relay(Function<String, Target> chooser) {
        this.chooser = chooser;
        try {
            this.listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        threads.execute(this::accept);
    }

    URI uri() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    private void accept() {
        try {
            while (true) {
                Socket client = listener.accept();
                threads.execute(() -> relay(client));
            }
        } catch (IOException closed) {
            threads.shutdown();
        }
    }

    private void relay(Socket client) {
        try (client) {
            InputStream request = new BufferedInputStream(client.getInputStream());
            String head = head(request);
            Target target = chooser.apply(head);
            try (Socket server = new Socket(InetAddress.getLoopbackAddress(), target.port())) {
                client.setTcpNoDelay(true);
                server.setTcpNoDelay(true);
                server.getOutputStream().write(head.getBytes(ISO_8859_1));
                threads.execute(() -> copy(request, server));
                copy(server.getInputStream(), client);
            } finally {
                target.ended().run();
            }
        } catch (IOException e) {
            // The client sees its connection close, and is the judge of that.
        }
    }

    private static String head(InputStream request) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
            int next = request.read();
            if (next < 0) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        return head.toString();
    }

    private static void copy(InputStream from, Socket to) {
        try (to) {
            from.transferTo(to.getOutputStream());
        } catch (IOException e) {
            // One side has gone, and closing tells the other.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
