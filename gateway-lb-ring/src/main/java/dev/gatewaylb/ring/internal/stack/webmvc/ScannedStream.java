package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.http.IdScanner;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/** A response's body on its way through an {@link IdScanner}. */
final class ScannedStream extends InputStream {

    private static final int PART = 8 * 1024;

    private final InputStream body;
    private final IdScanner scanner;
    private boolean ended;
    private ByteArrayInputStream passed = new ByteArrayInputStream(new byte[0]);

    ScannedStream(InputStream body, IdScanner scanner) {
        this.body = body;
        this.scanner = scanner;
    }

    /** Reads until the scanner lets something pass, or has seen enough. */
    void fill() throws IOException {
        while (passed.available() == 0 && !scanner.isDone() && !ended) {
            byte[] bytes = new byte[PART];
            int count = body.read(bytes);
            ended = count < 0;
            passed = new ByteArrayInputStream(
                    (ended ? scanner.end() : scanner.next(Arrays.copyOf(bytes, count))).join());
        }
    }

    @Override
    public int read() throws IOException {
        fill();
        return passed.available() > 0 ? passed.read() : body.read();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        fill();
        return passed.available() > 0 ? passed.read(bytes, offset, length) : body.read(bytes, offset, length);
    }

    @Override
    public void close() throws IOException {
        body.close();
    }
}
