package dev.gatewaylb.ring.internal.config;

import dev.gatewaylb.ring.internal.Printable;
import java.time.Duration;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.util.unit.DataSize;

/** One value as a user typed it. Each reader's error names the setting, the value and what would be right. */
public record Setting(String name, String text) {

    /** Long enough for any use, and short enough to add to a time in nanoseconds. */
    private static final Duration LONGEST = Duration.ofDays(3650);

    private static final int LONGEST_MATCH = 255;

    private static final Pattern DECIMAL = Pattern.compile("\\+?\\d{1,12}(\\.\\d+)?");

    public Setting {
        // Text that is pasted from a web page has no-break spaces.
        text = text.replaceAll("\\h", " ").strip();
    }

    /** A name without its case and separators, so that {@code maxPins} is {@code max-pins}. */
    public static String loose(String name) {
        return name.strip().toLowerCase(Locale.ROOT).replace("-", "").replace("_", "");
    }

    /** YAML turns {@code off} and {@code no} into {@code false}. */
    public boolean off() {
        return Set.of("off", "false", "no", "none").contains(loose(text));
    }

    /** One of the choices, as it is spelt there. */
    public String oneOf(String... choices) {
        return Stream.of(choices)
                .filter(choice -> loose(choice).equals(loose(text)))
                .findFirst()
                .orElseThrow(() -> wrong("one of " + String.join(", ", choices)));
    }

    /** The text, if it fits the pattern. */
    public String matching(String pattern, String right) {
        if (text.length() > LONGEST_MATCH || !text.matches(pattern)) {
            throw wrong(right);
        }
        return text;
    }

    /** A duration above zero. A bare number is refused: people mean seconds by it, and Spring milliseconds. */
    public Duration duration() {
        Duration duration = parseDuration();
        if (duration == null || duration.toMillis() <= 0) {
            throw wrong("a duration above zero with its unit, such as 500ms, 30s, 30m, 2h or 1d, and at most 3650d");
        }
        return duration;
    }

    /** A duration, or zero for off. */
    public Duration durationOrOff() {
        return off() || text.equals("0") || Duration.ZERO.equals(parseDuration()) ? Duration.ZERO : duration();
    }

    private @Nullable Duration parseDuration() {
        String compact = text.replace(" ", "");
        if (compact.isEmpty() || Character.isDigit(compact.charAt(compact.length() - 1))) {
            return null;
        }
        try {
            Duration duration = DurationStyle.detectAndParse(compact.toUpperCase(Locale.ROOT));
            return duration.abs().compareTo(LONGEST) > 0 ? null : duration;
        } catch (IllegalArgumentException | ArithmeticException e) {
            return null;
        }
    }

    /** As people write one, with or without the B. */
    public DataSize size() {
        String compact = text.replace(" ", "").toUpperCase(Locale.ROOT).replaceFirst("(?<=[KM])(IB)?$", "B");
        DataSize size = compact.matches("\\d{1,9}[KM]?B") ? DataSize.parse(compact) : DataSize.ofBytes(0);
        if (size.toKilobytes() < 1 || size.compareTo(DataSize.ofMegabytes(1024)) > 0) {
            throw wrong("a size from 1KB to 1024MB with its unit, such as 512KB or 4MB");
        }
        return size;
    }

    public long whole(long least, long most) {
        double number = number(text.replace("_", ""));
        if (number != Math.rint(number) || number < (double) least || number > (double) most) {
            throw wrong("a whole number from " + least + " to " + most);
        }
        return (long) number;
    }

    /** NaN if the text is not a plain decimal number. */
    public double number() {
        return number(text);
    }

    private static double number(String text) {
        return DECIMAL.matcher(text).matches() ? Double.parseDouble(text) : Double.NaN;
    }

    public IllegalArgumentException wrong(String right) {
        return new IllegalArgumentException(name + " is '" + Printable.of(text) + "', but must be " + right);
    }
}
