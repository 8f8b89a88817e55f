package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.cluster.Outcome;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** What an error says about the instance that a request was sent to. */
public enum Failure {
    /** No connection was made, so nothing was sent. */
    CONNECT,
    /** No connection was made, because connecting timed out. */
    CONNECT_TIMEOUT,
    TIMEOUT,
    /** The connection broke. */
    TRANSPORT,
    /** A connection was closed under a write: the client's, unless nothing had been sent. */
    ABORT,
    /** The gateway is out of descriptors, ports or pooled connections, or its name server does not answer. */
    OWN,
    /** The error says nothing about the instance. */
    OTHER;

    private static final int DEEPEST_CAUSE = 8;

    /** What the JDK and Netty say of a port that speaks plain text. */
    private static final Pattern NOT_TLS = Pattern.compile("unrecognized ssl message|not an ssl/tls record");

    private static final Pattern CONNECTING = Pattern.compile(
            "sun\\.nio\\.ch\\.Net\\.(connect|pollConnect)|java\\.net\\.Socket\\.connect|sun\\.security\\.ssl\\.SSLSocketImpl\\.startHandshake");

    private static final Pattern OWN_TYPES =
            Pattern.compile("PoolAcquire.*|(ConnectionRequestTimeout|DnsNameResolver(Timeout)?|Bind|Channel)Exception");

    private static final Pattern OWN_MESSAGES = Pattern.compile("too many open files|assign requested address"
            + "|no buffer space|cannot allocate memory|temporary failure in name resolution|servfail");

    /** Classifies an error. It goes by class names, because each stack has its own HTTP client. */
    public static Failure of(Throwable error) {
        List<Throwable> causes = Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(DEEPEST_CAUSE)
                .toList();
        if (causes.stream().anyMatch(Failure::isOwn)) {
            return OWN;
        }
        Failure failure = OTHER;
        for (Throwable cause : causes) {
            String type = cause.getClass().getSimpleName();
            String message = message(cause);
            if (type.equals("AbortedException") || cause instanceof InterruptedException) {
                return cause instanceof InterruptedException ? OTHER : ABORT;
            }
            boolean timeout = type.endsWith("TimeoutException")
                    || (cause instanceof IOException && message.contains("timed out"));
            if (type.endsWith("ConnectTimeoutException") || whileConnecting(cause, message)) {
                return timeout ? CONNECT_TIMEOUT : CONNECT;
            }
            if (timeout || (cause instanceof IOException && failure == OTHER)) {
                failure = timeout ? TIMEOUT : TRANSPORT;
            }
        }
        return failure;
    }

    /** Only the message of an I/O error or a root cause is read, since a wrapper's may repeat the client's URL. */
    private static boolean isOwn(Throwable error) {
        return OWN_TYPES.matcher(error.getClass().getSimpleName()).matches()
                || ((error instanceof IOException || error.getCause() == null)
                        && OWN_MESSAGES.matcher(message(error)).find());
    }

    private static String message(Throwable error) {
        return String.valueOf(error.getMessage()).toLowerCase(Locale.ROOT);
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
    public @Nullable Outcome outcome(Sent sent) {
        boolean unsent = sent == Sent.NOTHING || sent == Sent.NOT_YET;
        return switch (this) {
            case CONNECT -> Outcome.REFUSED;
            case CONNECT_TIMEOUT -> Outcome.UNSENT;
            case TIMEOUT -> unsent ? Outcome.UNSENT : Outcome.ABANDONED;
            case TRANSPORT -> unsent ? Outcome.REFUSED : Outcome.RESET;
            case ABORT -> unsent ? Outcome.REFUSED : null;
            case OWN -> Outcome.OWN_FAULT;
            case OTHER -> null;
        };
    }
}
