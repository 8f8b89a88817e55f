package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import java.util.Collection;
import org.springframework.http.HttpStatus;

/** A request that the endpoint cannot answer. The message is for the operator, and never holds a key. */
final class Problem extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final HttpStatus status;

    Problem(HttpStatus status, String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static Problem malformed(String message) {
        return new Problem(HttpStatus.BAD_REQUEST, message);
    }

    static Problem unknown(String what, String name, Collection<String> known) {
        String some = known.isEmpty()
                ? "none"
                : Printable.list(known.stream().sorted().toList());
        return new Problem(
                HttpStatus.NOT_FOUND, "Unknown " + what + " '" + Printable.of(name) + "'. Known: " + some + ".");
    }

    HttpStatus status() {
        return status;
    }
}
