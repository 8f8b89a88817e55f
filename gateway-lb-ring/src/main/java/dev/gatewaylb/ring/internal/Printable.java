package dev.gatewaylb.ring.internal;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes other people's text safe to put in a log line or an error message. */
public final class Printable {

    private static final int LONGEST = 300;
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]");
    private static final int LISTED = 10;
    private static final Pattern SECRET_NAME = Pattern.compile("(?i)pass|secret|token|key|credential|auth");

    private Printable() {}

    /** The same as {@link #of}, but hidden if its name suggests a secret. */
    public static String unlessSecret(@Nullable Object name, @Nullable Object value) {
        return SECRET_NAME.matcher(String.valueOf(name)).find() ? "******" : of(value);
    }

    /** The first few names, and how many more there are. */
    public static String list(List<String> names) {
        String some = names.stream().limit(LISTED).map(Printable::of).collect(Collectors.joining(", "));
        return names.size() > LISTED ? some + " and " + (names.size() - LISTED) + " more" : some;
    }

    /** The text on one line, and cut if it is long. */
    public static String of(@Nullable Object value) {
        String text = String.valueOf(value);
        String cut = text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text;
        return CONTROL.matcher(cut).replaceAll("?");
    }
}
