package dev.gatewaylb.ring.internal.http;

import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads what a response says of the session id that a route learns. */
public final class IssuedId {

    /** What a response says when it ends the session. */
    public static final String DELETED = "";

    private static final Pattern SECONDS = Pattern.compile("-?\\d+");
    private static final Pattern NOT_POSITIVE = Pattern.compile("-\\d+|0+");

    /** The three forms of an HTTP date: day, month and year before the time, or the year after it. */
    private static final Pattern DATE =
            Pattern.compile("(?:(\\d{1,2})[ -]([a-z]{3})[ -](\\d{4}|\\d{2})|([a-z]{3}) {1,2}(\\d{1,2}))"
                    + " (\\d{1,2}):(\\d{2}):(\\d{2})(?: (\\d{4}))?");

    private static final List<String> MONTHS =
            List.of("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec");

    private IssuedId() {}

    /** The id, {@link #DELETED}, or null if the response says nothing of it. */
    public static @Nullable String in(HttpHeaders response, KeySource source, long now) {
        if (source.kind() == KeySource.Kind.QUERY) {
            return null;
        }
        if (source.kind() == KeySource.Kind.HEADER) {
            String value = RequestText.header(response, source.name());
            return value == null ? null : value.strip();
        }
        // A live cookie wins over a deletion of the same name, which is then for another path or domain.
        Map<String, String> byScope = new LinkedHashMap<>();
        for (String line : RequestText.all(response, HttpHeaders.SET_COOKIE)) {
            String[] parts = line.split(";", -1);
            String value = RequestText.valueOf(parts[0], source.name());
            if (value != null) {
                Map<String, String> attributes = attributes(parts);
                String scope = attributes.getOrDefault("domain", "") + ';' + attributes.getOrDefault("path", "");
                byScope.put(scope, expired(attributes, now) ? DELETED : value);
            }
        }
        return byScope.values().stream()
                .reduce((earlier, later) -> later.isEmpty() ? earlier : later)
                .orElse(null);
    }

    /**
     * Puts text in front of each live id in the response's headers, and changes nothing else.
     *
     * @param prefixOf gives an id's prefix, which may be empty
     */
    public static void prefix(HttpHeaders response, KeySource source, long now, UnaryOperator<String> prefixOf) {
        if (source.kind() == KeySource.Kind.HEADER) {
            RequestText.replace(
                    response,
                    source.name(),
                    value -> value.isBlank()
                            ? value
                            : prefixOf.apply(RequestText.decode(value).strip()) + value.strip());
        } else if (source.kind() == KeySource.Kind.COOKIE) {
            RequestText.replace(response, HttpHeaders.SET_COOKIE, line -> {
                String[] parts = line.split(";", -1);
                String id = RequestText.valueOf(parts[0], source.name());
                if (id == null || id.isEmpty() || expired(attributes(parts), now)) {
                    return line;
                }
                String value = parts[0].substring(parts[0].indexOf('=') + 1).stripLeading();
                String inner =
                        value.strip().matches("(?s)\".*\"") ? value.substring(1).stripLeading() : value;
                int start = parts[0].length() - inner.length();
                return line.substring(0, start) + prefixOf.apply(id) + line.substring(start);
            });
        }
    }

    private static Map<String, String> attributes(String[] parts) {
        Map<String, String> attributes = new HashMap<>();
        for (int i = 1; i < parts.length; i++) {
            String[] pair = parts[i].toLowerCase(Locale.ROOT).split("=", 2);
            attributes.put(pair[0].strip(), pair.length == 2 ? pair[1].strip() : "");
        }
        return attributes;
    }

    /** As a browser reads them: {@code Max-Age} before {@code Expires}, and a malformed one as absent. */
    private static boolean expired(Map<String, String> attributes, long now) {
        String maxAge = attributes.getOrDefault("max-age", "");
        if (SECONDS.matcher(maxAge).matches()) {
            return NOT_POSITIVE.matcher(maxAge).matches();
        }
        Matcher date = DATE.matcher(attributes.getOrDefault("expires", ""));
        if (!date.find()) {
            return false;
        }
        boolean dayFirst = date.group(1) != null;
        String year = date.group(dayFirst ? 3 : 9);
        if (year == null) {
            return false;
        }
        int years = Integer.parseInt(year);
        try {
            return LocalDateTime.of(
                                    years < 70 ? years + 2000 : years < 100 ? years + 1900 : years,
                                    MONTHS.indexOf(date.group(dayFirst ? 2 : 4)) + 1,
                                    Integer.parseInt(date.group(dayFirst ? 1 : 5)),
                                    Integer.parseInt(date.group(6)),
                                    Integer.parseInt(date.group(7)),
                                    Integer.parseInt(date.group(8)))
                            .toInstant(ZoneOffset.UTC)
                            .toEpochMilli()
                    <= now;
        } catch (DateTimeException impossible) {
            return false;
        }
    }
}
