package dev.gatewaylb.ring.internal.http;

import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;

/** The one way in which the library takes over a pooled buffer. */
public final class Buffers {

    private Buffers() {}

    /** Copies the buffer and releases it. Call it in the call that delivers the buffer, so that only an array is ever held. */
    public static byte[] take(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        DataBufferUtils.release(buffer.read(bytes));
        return bytes;
    }
}
