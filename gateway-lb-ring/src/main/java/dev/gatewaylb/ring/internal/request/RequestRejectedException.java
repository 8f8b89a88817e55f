package dev.gatewaylb.ring.internal.request;

import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/** A request that the ring will not send anywhere. The message is for the client, and never holds a key. */
public final class RequestRejectedException extends ResponseStatusException {

    private static final long serialVersionUID = 1;

    /** Seconds. The instance's return cannot be foreseen, so clients are asked back soon. */
    private static final String RETRY_AFTER = "1";

    private RequestRejectedException(HttpStatus status, String reason, @Nullable Throwable cause) {
        super(status, reason, cause);
    }

    static RequestRejectedException badRequest(String reason) {
        return new RequestRejectedException(HttpStatus.BAD_REQUEST, reason, null);
    }

    /** By its number, as the constant has another name in each Spring line. */
    static RequestRejectedException tooLarge(String reason) {
        return new RequestRejectedException(HttpStatus.valueOf(413), reason, null);
    }

    /** With the failed connect as its cause, by which the user's {@code Retry} knows it. */
    static RequestRejectedException unavailable(String reason, @Nullable Throwable cause) {
        return new RequestRejectedException(HttpStatus.SERVICE_UNAVAILABLE, reason, cause);
    }

    /** A 504. Its cause is a timeout, so that the user's {@code Retry} recognizes it. */
    static RequestRejectedException lost() {
        return new RequestRejectedException(
                HttpStatus.GATEWAY_TIMEOUT,
                "The instance has stopped answering.",
                new SocketTimeoutException("The instance is lost"));
    }

    /** Sets the headers of the response, and returns its body. */
    public byte[] render(HttpHeaders response) {
        byte[] body = (getReason() + "\n").getBytes(StandardCharsets.UTF_8);
        response.set(HttpHeaders.CONTENT_TYPE, "text/plain;charset=UTF-8");
        response.set(HttpHeaders.CONTENT_LENGTH, Integer.toString(body.length));
        response.set("X-Content-Type-Options", "nosniff");
        if (getStatusCode().is5xxServerError()) {
            response.set(HttpHeaders.RETRY_AFTER, RETRY_AFTER);
        }
        return body;
    }

    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
