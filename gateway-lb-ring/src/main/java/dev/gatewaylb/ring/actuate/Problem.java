package dev.gatewaylb.ring.actuate;

import dev.gatewaylb.ring.Printable;
import java.util.Collection;
import java.util.stream.Collectors;
import org.springframework.http.HttpStatus;

/** A request that the endpoint cannot answer. The message is for the operator, and never holds a key. */
final class Problem extends RuntimeException {

    private static final long serialVersionUID = 1;
    private static final int NAMED = 10;

    private final HttpStatus status;

    Problem(HttpStatus status, String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static Problem malformed(String message) {
        return new Problem(HttpStatus.BAD_REQUEST, message);
    }

    static Problem unknown(String what, String name, Collection<String> known) {
        String some = known.stream().sorted().limit(NAMED).map(Printable::of).collect(Collectors.joining(", "));
        String more = known.size() > NAMED ? " and " + (known.size() - NAMED) + " more" : "";
        return new Problem(
                HttpStatus.NOT_FOUND,
                "Unknown " + what + " '" + Printable.of(name) + "'. Known: " + (some.isEmpty() ? "none" : some) + more
                        + ".");
    }

    HttpStatus status() {
        return status;
    }
}
