package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Checks the fields of a drain's body. Boot drops those that an operation does not name, so a filter must look first. */
final class DrainBody {
    private static final List<String> FIELDS = List.of("instance", "drain", "deadline");

    private DrainBody() {}

    /** @throws Problem if a field is unknown, or has no plain value */
    static void check(byte[] body) {
        if (body.length > HiddenKey.LONGEST_BODY) {
            throw HiddenKey.tooLong();
        }
        String text = new String(body, StandardCharsets.UTF_8).strip();
        if (text.startsWith("{")) {
            HiddenKey.json(text).forEach((field, value) -> {
                // Nothing is left in it that JSON would need escaped.
                String name = Printable.of(field).replaceAll("[^\\w .-]", "?");
                if (!FIELDS.contains(field)) {
                    throw Problem.malformed("Unknown field '" + name + "'. Known: " + String.join(", ", FIELDS) + ".");
                }
                if (value instanceof Map || value instanceof Collection) {
                    throw Problem.malformed("'" + name + "' takes one plain value.");
                }
            });
        }
    }
}
