package dev.gatewaylb.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Ports that stay a test's own while its server is down, though several JVMs run tests at once. They lie below those that
 * the system hands out. A JVM takes a block of them by holding the block's first port.
 */
final class Ports {

    private static final int FIRST = 20_000;
    private static final int END = 32_000;
    private static final int BLOCK = 100;

    /** Kept reachable, so that they stay open until the JVM ends. */
    private static final List<ServerSocket> blocks = new ArrayList<>();

    private static int next = FIRST;

    private Ports() {}

    static synchronized int next() {
        while (next < END) {
            int port = next++;
            Optional<ServerSocket> socket = bind(port);
            if (port % BLOCK == 0) {
                socket.ifPresentOrElse(blocks::add, () -> next = port + BLOCK);
            } else if (socket.isPresent()) {
                try {
                    socket.get().close();
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
                return port;
            }
        }
        throw new IllegalStateException("No port from " + FIRST + " to " + END + " is left");
    }

    private static Optional<ServerSocket> bind(int port) {
        try {
            return Optional.of(new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
        } catch (IOException taken) {
            return Optional.empty();
        }
    }
}
