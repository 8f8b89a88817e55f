package dev.gatewaylb.ring.internal.stack.webmvc;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.function.ServerRequest;

/**
 * A request's body across failed connects. Most HTTP clients read none of it before they are connected, but Jetty's
 * reads a little and any client with an interceptor reads it all. So its start is kept, and a request of which more was
 * read does not fail over.
 */
final class WatchedBody {

    private static final int MOST_KEPT = 64 * 1024;

    private final ServerRequest request;
    private final Supplier<ServerRequest> sent;
    private @Nullable ServletInputStream source;

    /** All that was read; null once that is too much. */
    private volatile @Nullable ByteArrayOutputStream kept = new ByteArrayOutputStream(0);

    private volatile boolean failed;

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

    /** The request for one connect. A proxy, because {@code ServerRequest} has other methods in each Spring line. */
    ServerRequest fromTheStart() {
        HttpServletRequest servlet = new HttpServletRequestWrapper(request.servletRequest()) {
            private @Nullable ServletInputStream stream;

            @Override
            public synchronized ServletInputStream getInputStream() throws IOException {
                if (stream == null) {
                    stream = open();
                }
                return stream;
            }
        };
        return (ServerRequest) Proxy.newProxyInstance(
                ServerRequest.class.getClassLoader(),
                new Class<?>[] {ServerRequest.class},
                (proxy, method, arguments) -> {
                    // A changed request has a copy of the attributes, but filters swap the response's body in the
                    // original's.
                    ServerRequest target = method.getName().startsWith("attribute") ? request : sent.get();
                    try {
                        return method.getName().equals("servletRequest") ? servlet : method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getTargetException();
                    }
                });
    }

    private synchronized ServletInputStream open() throws IOException {
        if (source == null) {
            source = request.servletRequest().getInputStream();
        }
        ByteArrayOutputStream start = kept;
        return new Replay(new ByteArrayInputStream(start == null ? new byte[0] : start.toByteArray()), source);
    }

    private void keep(byte[] bytes, int offset, int length) {
        ByteArrayOutputStream start = kept;
        if (start != null && start.size() + length <= MOST_KEPT) {
            start.write(bytes, offset, length);
        } else {
            kept = null;
        }
    }

    private final class Replay extends ServletInputStream {

        private final ByteArrayInputStream start;
        private final ServletInputStream rest;

        Replay(ByteArrayInputStream start, ServletInputStream rest) {
            this.start = start;
            this.rest = rest;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            if (start.available() > 0) {
                return start.read(bytes, offset, length);
            }
            try {
                int count = rest.read(bytes, offset, length);
                keep(bytes, offset, Math.max(count, 0));
                return count;
            } catch (IOException e) {
                failed = true;
                throw e;
            }
        }

        @Override
        public boolean isFinished() {
            return start.available() == 0 && rest.isFinished();
        }

        @Override
        public boolean isReady() {
            return start.available() > 0 || rest.isReady();
        }

        @Override
        public void setReadListener(ReadListener listener) {
            rest.setReadListener(listener);
        }
    }
}
