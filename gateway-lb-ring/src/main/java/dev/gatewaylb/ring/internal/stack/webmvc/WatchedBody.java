package dev.gatewaylb.ring.internal.stack.webmvc;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.function.ServerRequest;

/**
 * A request's body across failed connects. Most HTTP clients read none of it before they are connected, but Jetty's
 * reads a little and any client with an interceptor reads it all. So its start is kept, and a request of which more was
 * read does not fail over.
 *
 * <p>A client may still be reading for a connect that has failed. So all reads take turns, and whatever one takes from the
 * source is kept for the next connect's reader.
 */
final class WatchedBody {

    private static final int MOST_KEPT = 64 * 1024;

    private final ServerRequest request;
    private final Supplier<ServerRequest> sent;
    private @Nullable ServletInputStream source;

    /** All that was read; null once that is too much. */
    private volatile @Nullable ByteArrayOutputStream kept = new ByteArrayOutputStream(0);

    private volatile boolean failed;
    private final AtomicInteger connects = new AtomicInteger();
    private final Lock reading = new ReentrantLock();
    private final AtomicLong taken = new AtomicLong();

    /** {@code sent} is the request as the backend is to see it. */
    WatchedBody(ServerRequest request, Supplier<ServerRequest> sent) {
        this.request = request;
        this.sent = sent;
    }

    boolean replayable() {
        return kept != null;
    }

    /** Whether reading from the client failed, which says nothing of the instance. */
    boolean failed() {
        return failed;
    }

    /** The request for one connect. */
    ServerRequest fromTheStart() {
        int connect = connects.incrementAndGet();
        AtomicReference<@Nullable ServletInputStream> stream = new AtomicReference<>();
        return SwappedBody.in(request, sent, () -> {
            stream.compareAndSet(null, new Replay(connect, open()));
            return requireNonNull(stream.get());
        });
    }

    private synchronized ServletInputStream open() throws IOException {
        if (source == null) {
            source = request.servletRequest().getInputStream();
        }
        return source;
    }

    private final class Replay extends ServletInputStream {
        private final int connect;
        private final ServletInputStream rest;
        private long position;

        Replay(int connect, ServletInputStream rest) {
            this.connect = connect;
            this.rest = rest;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            reading.lock();
            try {
                ByteArrayOutputStream start = kept;
                if (connect != connects.get() || (position < taken.get() && start == null)) {
                    throw new IOException("The body has gone to another instance");
                }
                int count = position < taken.get() && start != null
                        ? new ByteArrayInputStream(start.toByteArray(), (int) position, start.size())
                                .read(bytes, offset, length)
                        : take(bytes, offset, length);
                position += Math.max(count, 0);
                return count;
            } finally {
                reading.unlock();
            }
        }

        private int take(byte[] bytes, int offset, int length) throws IOException {
            int count;
            try {
                count = rest.read(bytes, offset, length);
            } catch (IOException e) {
                failed = true;
                throw e;
            }
            ByteArrayOutputStream start = kept;
            if (start != null && (start.size() + count <= MOST_KEPT || connect != connects.get())) {
                start.write(bytes, offset, Math.max(count, 0));
            } else {
                kept = null;
            }
            taken.addAndGet(Math.max(count, 0));
            return count;
        }

        @Override
        public boolean isFinished() {
            return position == taken.get() && rest.isFinished();
        }

        @Override
        public boolean isReady() {
            return position < taken.get() || rest.isReady();
        }

        @Override
        public void setReadListener(ReadListener listener) {
            rest.setReadListener(listener);
        }
    }
}
