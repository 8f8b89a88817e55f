package dev.gatewaylb.ring.internal.http;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * A {@code Set-Cookie} line, as a browser reads it.
 *
 * @param attributes by name. Names and values are in lower case.
 */
public record SetCookie(String pair, Map<String, String> attributes) {

    /** The expiry of a cookie that ends with the browser's session. */
    public static final long SESSION = Long.MAX_VALUE;

    /** Browsers keep no cookie for longer. */
    private static final long MOST_SECONDS = Duration.ofDays(400).toSeconds();

    private static final Pattern SECONDS = Pattern.compile("-?\\d+");

    /** The three forms of an HTTP date: day, month and year before the time, or the year after it. */
    private static final Pattern DATE =
            Pattern.compile("(?:(\\d{1,2})[ -]([a-z]{3})[ -](\\d{4}|\\d{2})|([a-z]{3}) {1,2}(\\d{1,2}))"
                    + " (\\d{1,2}):(\\d{2}):(\\d{2})(?: (\\d{4}))?");

    private static final List<String> MONTHS =
            List.of("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec");

    public static List<SetCookie> in(HttpHeaders response) {
        return response.getFirst(HttpHeaders.SET_COOKIE) == null
                ? List.of()
                : RequestText.all(response, HttpHeaders.SET_COOKIE).stream()
                        .map(SetCookie::parse)
                        .toList();
    }

    static SetCookie parse(String line) {
        String[] parts = line.split(";", -1);
        Map<String, String> attributes = new HashMap<>();
        for (int i = 1; i < parts.length; i++) {
            String[] pair = parts[i].toLowerCase(Locale.ROOT).split("=", 2);
            attributes.put(pair[0].strip(), pair.length == 2 ? pair[1].strip() : "");
        }
        return new SetCookie(parts[0], attributes);
    }

    /** Null if the cookie has another name. */
    public @Nullable String valueOf(String name) {
        return RequestText.valueOf(pair, name);
    }

    /** Empty if it has none. */
    public String attribute(String name) {
        return attributes.getOrDefault(name, "");
    }

    public boolean has(String flag) {
        return attributes.containsKey(flag);
    }

    /** Two cookies of one name replace each other only if this is equal. */
    String scope() {
        return attribute("domain") + ';' + attribute("path") + ';' + has("partitioned");
    }

    /** {@code Max-Age} comes before {@code Expires}, and a malformed one counts as absent. */
    public long expiry(long now) {
        String maxAge = attribute("max-age");
        if (SECONDS.matcher(maxAge).matches()) {
            return now + 1000 * (long) Math.max(0, Math.min(Double.parseDouble(maxAge), (double) MOST_SECONDS));
        }
        Matcher date = DATE.matcher(attribute("expires"));
        if (!date.find()) {
            return SESSION;
        }
        boolean dayFirst = date.group(1) != null;
        String year = date.group(dayFirst ? 3 : 9);
        if (year == null) {
            return SESSION;
        }
        int years = Integer.parseInt(year);
        try {
            long time = LocalDateTime.of(
                            years < 70 ? years + 2000 : years < 100 ? years + 1900 : years,
                            MONTHS.indexOf(date.group(dayFirst ? 2 : 4)) + 1,
                            Integer.parseInt(date.group(dayFirst ? 1 : 5)),
                            Integer.parseInt(date.group(6)),
                            Integer.parseInt(date.group(7)),
                            Integer.parseInt(date.group(8)))
                    .toInstant(ZoneOffset.UTC)
                    .toEpochMilli();
            return Math.min(time, now + 1000 * MOST_SECONDS);
        } catch (DateTimeException impossible) {
            return SESSION;
        }
    }
}
