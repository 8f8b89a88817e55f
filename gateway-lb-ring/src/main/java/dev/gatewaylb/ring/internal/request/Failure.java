package dev.gatewaylb.ring.internal.request;

import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLHandshakeException;

/** What an error says about the instance that a request was sent to. */
enum Failure {
    /** No connection was made, so nothing was sent. */
    CONNECT,
    /** The request may have reached the instance, which then reset the connection or took too long. */
    TRANSPORT,
    /** Nothing. */
    OTHER;

    private static final int DEEPEST_CAUSE = 8;

    static Failure of(Throwable error) {
        Failure failure = OTHER;
        Throwable cause = error;
        for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++) {
            if (cause instanceof ConnectException
                    || cause instanceof NoRouteToHostException
                    || cause instanceof UnknownHostException
                    || cause instanceof SSLHandshakeException
                    || timedOutConnecting(cause)) {
                return CONNECT;
            }
            // By name, as each stack has its own HTTP client. An abort is the client's, while the pool and an
            // interrupt are this gateway's.
            String type = cause.getClass().getSimpleName();
            if (type.equals("AbortedException")
                    || type.startsWith("PoolAcquire")
                    || type.equals("ConnectionRequestTimeoutException")
                    || cause instanceof InterruptedException) {
                return OTHER;
            }
            if (cause instanceof IOException
                    || cause instanceof TimeoutException
                    || type.endsWith("TimeoutException")) {
                failure = TRANSPORT;
            }
            cause = cause.getCause();
        }
        return failure;
    }

    /** Blocking clients report it as any other timeout, but for the name or the message. */
    private static boolean timedOutConnecting(Throwable error) {
        return error.getClass().getSimpleName().endsWith("ConnectTimeoutException")
                || (error instanceof SocketTimeoutException
                        && "connect timed out".equalsIgnoreCase(error.getMessage()));
    }
}
