package dev.gatewaylb.ring.internal.stack.webmvc;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.ReflectionUtils;
import reactor.core.scheduler.Schedulers;

/** A response's body that another thread can break off. It then fails, as a clean end would pass it off as whole. */
final class BreakableStream extends FilterInputStream {

    private static final Log LOG = LogFactory.getLog(BreakableStream.class);

    private volatile boolean broken;

    BreakableStream(InputStream body) {
        super(body);
    }

    /** Wakes the thread that waits in a read. */
    void breakOff() {
        broken = true;
        Schedulers.boundedElastic().schedule(() -> {
            // Apache's client would read an endless body to its end in close.
            Method abort = ReflectionUtils.findMethod(in.getClass(), "abort");
            try {
                if (abort != null) {
                    abort.invoke(in);
                } else {
                    in.close();
                }
            } catch (IOException | ReflectiveOperationException e) {
                LOG.debug("The stream ends at its next bytes", e);
            }
        });
    }

    @Override
    public int read() throws IOException {
        return unlessBroken(super.read());
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        return unlessBroken(super.read(bytes, offset, length));
    }

    private int unlessBroken(int result) throws IOException {
        if (broken) {
            throw new IOException("The stream is closed so that its client reconnects to another instance");
        }
        return result;
    }
}
