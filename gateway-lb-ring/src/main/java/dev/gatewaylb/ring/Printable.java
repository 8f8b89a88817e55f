package dev.gatewaylb.ring;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Makes other people's text safe to put in a log line or an error message. */
@Internal
public final class Printable {

    private static final int LONGEST = 300;
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]");

    private Printable() {}

    /** The text on one line, and cut if it is long. */
    public static String of(@Nullable Object value) {
        String text = String.valueOf(value);
        String cut = text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text;
        return CONTROL.matcher(cut).replaceAll("?");
    }
}
