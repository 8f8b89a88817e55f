package dev.gatewaylb.ring.bytes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.util.Map;
import java.util.TreeMap;

/**
 * HTTP and WebSocket on a plain socket. No client library lets a test reset at a chosen byte, and with no Netty on
 * either side, every buffer in the JVM is the gateway's.
 */
final class Wire implements AutoCloseable {
    static final String FIRST_LINE = "";

    private static final int BINARY = 2;
    private static final int CLOSE = 8;

    private final Socket socket;
    private final DataInputStream in;
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private int taken;

    Wire(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout(30_000);
        socket.setTcpNoDelay(true);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    void send(String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
    }

    void sendChunk(byte[] bytes) throws IOException {
        send(Integer.toHexString(bytes.length) + "\r\n" + new String(bytes, ISO_8859_1) + "\r\n");
    }

    /** A client must mask its frames, and a mask of zeros leaves the bytes as they are. */
    void sendFrame(byte[] bytes, boolean masked) throws IOException {
        for (int from = 0; from < bytes.length; from += 30_000) {
            int length = Math.min(30_000, bytes.length - from);
            ByteArrayOutputStream frame = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(frame);
            out.write(0x80 | BINARY);
            out.write((masked ? 0x80 : 0) | Math.min(length, 126));
            if (length >= 126) {
                out.writeShort(length);
            }
            out.write(new byte[masked ? 4 : 0]);
            out.write(bytes, from, length);
            frame.writeTo(socket.getOutputStream());
        }
    }

    Map<String, String> readHead() throws IOException {
        body.reset();
        taken = 0;
        Map<String, String> head = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        head.put(FIRST_LINE, line());
        for (String line = line(); !line.isEmpty(); line = line()) {
            String[] parts = line.split(": ?", 2);
            head.merge(parts[0], parts[1], (one, other) -> one + "; " + other);
        }
        return head;
    }

    /** The next bytes of a chunked body, or of a socket's messages, however they were cut up on the way. */
    byte[] read(int count, boolean frames) throws IOException {
        while (body.size() - taken < count) {
            byte[] more = frames ? readFrame() : readChunk();
            if (more.length == 0) {
                throw new EOFException("The body ended early");
            }
            body.writeBytes(more);
        }
        taken += count;
        return body.toString(ISO_8859_1).substring(taken - count, taken).getBytes(ISO_8859_1);
    }

    /** What is left of a chunked body. */
    int readRest() throws IOException {
        for (byte[] more = readChunk(); more.length > 0; more = readChunk()) {
            body.writeBytes(more);
        }
        return body.size() - taken;
    }

    private byte[] readChunk() throws IOException {
        byte[] bytes = new byte[Integer.parseInt(line(), 16)];
        in.readFully(bytes);
        line();
        return bytes;
    }

    private byte[] readFrame() throws IOException {
        int type = in.readUnsignedByte() & 0xF;
        int second = in.readUnsignedByte();
        byte[] bytes = new byte[(second & 0x7F) == 126 ? in.readUnsignedShort() : second & 0x7F];
        byte[] mask = new byte[4];
        in.readFully(mask, 0, second >= 0x80 ? 4 : 0);
        in.readFully(bytes);
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] ^= mask[i % 4];
        }
        return type == CLOSE ? new byte[0] : bytes;
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.readUnsignedByte(); next != '\n'; next = in.readUnsignedByte()) {
            line.append((char) next);
        }
        return line.toString().strip();
    }

    /** Does what the fate says, and returns whether the connection is over. The pause is the input, not a wait. */
    boolean meets(Call.Fate fate, int dawdleMillis) throws IOException, InterruptedException {
        if (fate == Call.Fate.DAWDLES) {
            Thread.sleep(dawdleMillis);
        } else if (fate == Call.Fate.RESETS) {
            socket.setSoLinger(true, 0);
        }
        return fate.cuts();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
