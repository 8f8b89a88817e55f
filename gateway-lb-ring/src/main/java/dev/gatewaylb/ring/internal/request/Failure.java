package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.Outcome;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** What an error says about the instance that a request was sent to. */
public enum Failure {
    /** No connection was made, so nothing was sent. */
    CONNECT,
    /** The same, for want of an answer rather than by a refusal. */
    CONNECT_TIMEOUT,
    TIMEOUT,
    /** The connection broke. */
    TRANSPORT,
    /** Nothing. */
    OTHER;

    private static final int DEEPEST_CAUSE = 8;

    /** What the JDK and Netty say of a port that speaks plain text. */
    private static final Pattern NOT_TLS = Pattern.compile("unrecognized ssl message|not an ssl/tls record");

    private static final Pattern CONNECTING = Pattern.compile(
            "sun\\.nio\\.ch\\.Net\\.(connect|pollConnect)|java\\.net\\.Socket\\.connect|sun\\.security\\.ssl\\.SSLSocketImpl\\.startHandshake");

    public static Failure of(Throwable error) {
        Failure failure = OTHER;
        Throwable cause = error;
        for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++) {
            // By name, as each stack has its own HTTP client. An abort is the client's, while the pool and an
            // interrupt are this gateway's.
            String type = cause.getClass().getSimpleName();
            String message = String.valueOf(cause.getMessage()).toLowerCase(Locale.ROOT);
            if (type.equals("AbortedException")
                    || type.startsWith("PoolAcquire")
                    || type.equals("ConnectionRequestTimeoutException")
                    || cause instanceof InterruptedException) {
                return OTHER;
            }
            boolean timeout = type.endsWith("TimeoutException")
                    || (cause instanceof IOException && message.contains("timed out"));
            if (type.endsWith("ConnectTimeoutException") || whileConnecting(cause, message)) {
                return timeout ? CONNECT_TIMEOUT : CONNECT;
            }
            if (timeout || (cause instanceof IOException && failure == OTHER)) {
                failure = timeout ? TIMEOUT : TRANSPORT;
            }
            cause = cause.getCause();
        }
        return failure;
    }

    private static boolean whileConnecting(Throwable error, String message) {
        return error instanceof ConnectException
                || error instanceof NoRouteToHostException
                || error instanceof UnknownHostException
                || error instanceof SSLHandshakeException
                || (error instanceof SSLException && NOT_TLS.matcher(message).find())
                // The JDK throws a plain SocketException for an unreachable network, or a reset in the handshake.
                || (error instanceof IOException
                        && Stream.of(error.getStackTrace()).anyMatch(Failure::connects));
    }

    private static boolean connects(StackTraceElement frame) {
        return CONNECTING
                .matcher(frame.getClassName() + '.' + frame.getMethodName())
                .matches();
    }

    /** What it says of the instance, given how far the request got; null for nothing. */
    public @Nullable Outcome outcome(Sent sent, int client) {
        return switch (this) {
            case CONNECT -> new Outcome.Refused();
            case CONNECT_TIMEOUT -> new Outcome.Unsent();
            case TIMEOUT -> sent == Sent.NOTHING ? new Outcome.Unsent() : null;
            case TRANSPORT ->
                sent == Sent.NOTHING
                        ? new Outcome.Refused()
                        : sent == Sent.NOT_YET ? new Outcome.Unsent() : new Outcome.Reset(client);
            case OTHER -> null;
        };
    }
}
