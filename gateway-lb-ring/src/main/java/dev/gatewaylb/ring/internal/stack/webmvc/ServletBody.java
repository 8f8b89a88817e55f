package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.http.BodyBudget;
import dev.gatewaylb.ring.internal.request.HeldBody;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.springframework.web.servlet.function.ServerRequest;
import reactor.core.publisher.Mono;

/** Reads a request's body for a {@link HeldBody}, and then gives it out from the start. */
final class ServletBody extends ServletInputStream {

    private static final int PART = 8 * 1024;

    final HeldBody held;

    private final ServletInputStream source;
    private ByteArrayInputStream part = new ByteArrayInputStream(new byte[0]);
    private boolean pastHeld;

    ServletBody(ServletInputStream source, BodyBudget budget) {
        this.source = source;
        this.held = new HeldBody(
                Mono.fromCallable(() -> {
                    byte[] bytes = new byte[PART];
                    int count = source.read(bytes);
                    return count < 0 ? null : Arrays.copyOf(bytes, count);
                }),
                budget);
    }

    /** The request with its body from the start. */
    ServerRequest restore(ServerRequest request) {
        return held.isBegun() ? request : SwappedBody.in(request, () -> request, () -> this);
    }

    private InputStream current() {
        if (!pastHeld && part.available() == 0) {
            byte[] bytes = held.poll();
            pastHeld = bytes == null;
            part = bytes == null ? part : new ByteArrayInputStream(bytes);
        }
        return pastHeld ? source : part;
    }

    @Override
    public int read() throws IOException {
        return current().read();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        return current().read(bytes, offset, length);
    }

    @Override
    public boolean isFinished() {
        return current().equals(source) && source.isFinished();
    }

    @Override
    public boolean isReady() {
        return !current().equals(source) || source.isReady();
    }

    @Override
    public void setReadListener(ReadListener listener) {
        source.setReadListener(listener);
    }
}
