package dev.gatewaylb.ring.bytes;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.gatewaylb.testing.TestRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.springframework.cloud.client.ServiceInstance;

/** Plays the backend's part of each {@link Call}. Every answer issues a session id, in each place that a route learns. */
final class ScriptedBackend implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 500, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final String name;
    private final Consumer<String> faults;

    ScriptedBackend(String name, Consumer<String> faults) throws IOException {
        this.name = name;
        this.faults = faults;
        threads.execute(this::accept);
    }

    ServiceInstance instance(boolean draining) {
        return TestRegistry.instance(server.getLocalPort(), "ring-id", name, "ring-draining", "" + draining);
    }

    private void accept() {
        try {
            while (true) {
                Socket socket = server.accept();
                threads.execute(() -> serve(socket));
            }
        } catch (IOException closed) {
            // The test is over.
        }
    }

    private void serve(Socket socket) {
        try (Wire wire = new Wire(socket)) {
            for (boolean open = true; open; ) {
                open = answer(wire, wire.readHead());
            }
        } catch (IOException | InterruptedException cut) {
            // The client's side of the call, or the test, ended it.
        } catch (GeneralSecurityException | RuntimeException e) {
            faults.accept(name + " got a malformed request: " + e);
        }
    }

    private boolean answer(Wire wire, Map<String, String> head)
            throws IOException, InterruptedException, GeneralSecurityException {
        if (head.get(Wire.FIRST_LINE).startsWith("OPTIONS / ")) {
            wire.send("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
            return false;
        }
        Call call = Call.of(Long.parseLong(head.get(Call.HEADER)));
        boolean socket = call.kind() == Call.Kind.SOCKET;
        if (call.kind() == Call.Kind.UPLOAD) {
            for (int piece = 0; piece < call.pieces(); piece++) {
                expect(wire, call, piece);
            }
            if (wire.readRest() > 0) {
                faults.accept(name + " got too long a body in " + call);
            }
        }
        if (socket) {
            byte[] key = (head.get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").getBytes(US_ASCII);
            wire.send("HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
                    + "Sec-WebSocket-Accept: "
                    + Base64.getEncoder()
                            .encodeToString(MessageDigest.getInstance("SHA-1").digest(key))
                    + "\r\n\r\n");
        } else {
            String id = "s" + call.id() + "." + name;
            String type = call.kind() == Call.Kind.EVENTS ? "text/event-stream" : "text/plain";
            wire.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Type: " + type + "\r\n" + Call.HEADER
                    + ": " + call.id() + "\r\nX-Session: " + id + "\r\nSet-Cookie: SID=" + id + "\r\n\r\n");
            wire.sendChunk(((call.kind() == Call.Kind.EVENTS ? "data: " : "") + "{\"id\":\"" + id
                            + "\",\"to\":\"/messages?sid=" + id + "\"}\n\n")
                    .getBytes(US_ASCII));
        }
        for (int piece = 0; piece < call.pieces(); piece++) {
            if (piece == call.cutAt() && wire.meets(call.backend(), call.dawdleMillis())) {
                return false;
            }
            Thread.sleep(call.pauseMillis());
            if (socket) {
                expect(wire, call, piece);
                wire.sendFrame(call.piece(piece), false);
            } else {
                wire.sendChunk(call.piece(piece));
            }
        }
        if (socket) {
            wire.read(1, true);
            faults.accept(name + " got one message too many in " + call);
        }
        wire.sendChunk(new byte[0]);
        return true;
    }

    private void expect(Wire wire, Call call, int piece) throws IOException {
        boolean socket = call.kind() == Call.Kind.SOCKET;
        byte[] due = socket ? call.piece(piece) : call.upload(piece);
        if (!Arrays.equals(wire.read(due.length, socket), due)) {
            faults.accept(name + " got wrong bytes in piece " + piece + " of " + call);
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        threads.shutdownNow();
    }
}
