package dev.gatewaylb.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;

/** A loopback port that a registry lists as secure, and on which no handshake succeeds. */
public final class BadTlsPort implements AutoCloseable {

    public enum Fault {
        CLOSES,
        RESETS,
        SPEAKS_PLAIN_TEXT,
        /** Under TLS 1.3 the client learns of that only after it has begun to send. */
        REJECTS_THE_CLIENT
    }

    private final ServerSocket listener;
    private final AtomicInteger connections = new AtomicInteger();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    public BadTlsPort(Fault fault) throws IOException, GeneralSecurityException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        listener = fault == Fault.REJECTS_THE_CLIENT
                ? tls().getServerSocketFactory().createServerSocket(0, 50, loopback)
                : new ServerSocket(0, 50, loopback);
        if (listener instanceof SSLServerSocket secure) {
            secure.setNeedClientAuth(true);
        }
        threads.execute(() -> {
            try {
                while (true) {
                    Socket socket = listener.accept();
                    connections.incrementAndGet();
                    threads.execute(() -> fail(socket, fault));
                }
            } catch (IOException closed) {
                threads.shutdownNow();
            }
        });
    }

    private static void fail(Socket socket, Fault fault) {
        try (socket) {
            if (socket.getInputStream().read(new byte[16 * 1024]) > 0 && fault == Fault.SPEAKS_PLAIN_TEXT) {
                socket.getOutputStream()
                        .write("HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n"
                                .getBytes(StandardCharsets.US_ASCII));
            }
            socket.setSoLinger(fault == Fault.RESETS, 0);
        } catch (IOException handshakeFailed) {
            // As intended.
        }
    }

    private static SSLContext tls() throws IOException, GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLSv1.3");
        context.init(new Certificate().keyManagers(), null, null);
        return context;
    }

    /** It is so heavy that every key goes to it first. */
    public ServiceInstance instance() {
        return new DefaultServiceInstance(
                "bad", "service", "127.0.0.1", listener.getLocalPort(), true, Map.of("weight", "1e9"));
    }

    public int connections() {
        return connections.get();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
