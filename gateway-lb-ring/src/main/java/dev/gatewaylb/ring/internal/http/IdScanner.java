package dev.gatewaylb.ring.internal.http;

import java.util.concurrent.CompletableFuture;

/** Finds session ids in a response's body while that passes. An id goes on only once it has been dealt with. */
public interface IdScanner {

    /** Whether the response's headers must wait for the first bytes that this yields. */
    default boolean changesHeaders() {
        return false;
    }

    /** Whether the rest of the body passes as it is. */
    boolean isDone();

    /** Takes the body's next bytes, and yields those that may go on. Call it again only once that has completed. */
    CompletableFuture<byte[]> next(byte[] bytes);

    /** Yields what was held back when the body ended. */
    CompletableFuture<byte[]> end();
}
