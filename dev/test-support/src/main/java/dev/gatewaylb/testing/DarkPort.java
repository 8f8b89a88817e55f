package dev.gatewaylb.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import org.junit.jupiter.api.Assertions;

/** A loopback port where a connect times out: a listener that accepts nothing drops them once its backlog is full. */
public final class DarkPort implements AutoCloseable {

    private final ServerSocket full;
    private final Socket first;
    private final Socket second = new Socket();

    public DarkPort() throws IOException {
        this(0);
    }

    public DarkPort(int port) throws IOException {
        full = new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
        first = new Socket(full.getInetAddress(), full.getLocalPort());
        try {
            second.connect(full.getLocalSocketAddress(), 300);
        } catch (SocketTimeoutException alreadyFull) {
            Assertions.assertTrue(first.isConnected());
        }
    }

    public int port() {
        return full.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        second.close();
        first.close();
        full.close();
    }
}
