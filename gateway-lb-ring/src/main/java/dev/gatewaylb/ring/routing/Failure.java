package dev.gatewaylb.ring.routing;

import dev.gatewaylb.ring.Internal;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLHandshakeException;

/** What an error says about the instance that a request was sent to. */
@Internal
public enum Failure {
    /** No connection was made, so nothing was sent. */
    CONNECT,
    /** The request may have reached the instance, which then reset the connection or took too long. */
    TRANSPORT,
    /** Nothing. */
    OTHER;

    private static final int DEEPEST_CAUSE = 8;

    public static Failure of(Throwable error) {
        Failure failure = OTHER;
        Throwable cause = error;
        for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++) {
            if (cause instanceof ConnectException
                    || cause instanceof NoRouteToHostException
                    || cause instanceof UnknownHostException
                    || cause instanceof SSLHandshakeException) {
                return CONNECT;
            }
            // By name, as only some stacks have Reactor Netty. An abort is the client's, and the pool is this
            // gateway's.
            String type = cause.getClass().getSimpleName();
            if (type.equals("AbortedException") || type.startsWith("PoolAcquire")) {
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
}
