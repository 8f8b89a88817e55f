package dev.gatewaylb.ring.internal.http;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.URLDecoder;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import reactor.core.Exceptions;

/** Reads values from what a client sent. Nothing here throws, however malformed that is. */
public final class RequestText {

    /** The longest key or learned id, in UTF-8 bytes. */
    public static final int LONGEST_KEY = 16 * 1024;

    /** {@code HttpHeaders.get}, which takes an Object in Spring 6 and a String in Spring 7. */
    private static final MethodHandle GET = findGet();

    private RequestText() {}

    private static MethodHandle findGet() {
        Class<?> name = Map.class.isAssignableFrom(HttpHeaders.class) ? Object.class : String.class;
        try {
            return MethodHandles.publicLookup()
                    .findVirtual(HttpHeaders.class, "get", MethodType.methodType(List.class, name))
                    .asType(MethodType.methodType(List.class, HttpHeaders.class, String.class));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("This version of Spring has no HttpHeaders.get", e);
        }
    }

    public static boolean anyTooLong(List<String> keys) {
        for (String key : keys) {
            if (tooLong(key)) {
                return true;
            }
        }
        return false;
    }

    public static @Nullable String present(@Nullable String value) {
        String stripped = value == null ? "" : value.strip();
        return stripped.isEmpty() ? null : stripped;
    }

    public static boolean tooLong(String key) {
        return key.length() > LONGEST_KEY / 3
                && (key.length() > LONGEST_KEY || key.getBytes(StandardCharsets.UTF_8).length > LONGEST_KEY);
    }

    /** Of a repeated header, the first value that is not blank. */
    public static @Nullable String header(HttpHeaders headers, String name) {
        String first = headers.getFirst(name);
        if (first != null && first.isBlank()) {
            first = all(headers, name).stream()
                    .filter(value -> !value.isBlank())
                    .findFirst()
                    .orElse(first);
        }
        return first == null ? null : decode(first);
    }

    /** Every value of a header, as it is now. */
    @SuppressWarnings("unchecked")
    public static List<String> all(HttpHeaders headers, String name) {
        try {
            List<String> values = (List<String>) GET.invokeExact(headers, name);
            return values == null ? List.of() : new ArrayList<>(values);
        } catch (Throwable e) {
            throw Exceptions.propagate(e);
        }
    }

    /** Changes each value of a header, and keeps their order. */
    public static void replace(HttpHeaders headers, String name, UnaryOperator<String> change) {
        List<String> before = all(headers, name);
        List<String> after = new ArrayList<>(before);
        after.replaceAll(change);
        if (!after.equals(before)) {
            headers.set(name, after.get(0));
            after.subList(1, after.size()).forEach(value -> headers.add(name, value));
        }
    }

    public static @Nullable String cookie(HttpHeaders headers, String name) {
        List<String> values = cookies(headers, name, 1);
        return values.isEmpty() ? null : values.get(0);
    }

    /** The first values that are not blank. Not every stack parses the header, and they differ on a malformed one. */
    public static List<String> cookies(HttpHeaders headers, String name, int most) {
        return cookies(all(headers, HttpHeaders.COOKIE), name, most);
    }

    static List<String> cookies(List<String> lines, String name, int most) {
        List<String> found = new ArrayList<>(1);
        for (String line : lines) {
            if (!line.contains(name)) {
                continue;
            }
            for (String pair : line.split(";", -1)) {
                String value = valueOf(pair, name);
                if (value != null && !value.isEmpty() && found.size() < most) {
                    found.add(value);
                }
            }
        }
        return found;
    }

    /** The value of a cookie's {@code name=value}, without its quotes; null if it has another name. */
    public static @Nullable String valueOf(String pair, String name) {
        int equals = pair.indexOf('=');
        if (equals < 0 || !pair.substring(0, equals).strip().equals(name)) {
            return null;
        }
        String value = pair.substring(equals + 1).strip();
        boolean quoted = value.length() >= 2 && value.startsWith("\"") && value.endsWith("\"");
        return decode(quoted ? value.substring(1, value.length() - 1) : value).strip();
    }

    public static @Nullable String query(@Nullable String rawQuery, String name) {
        List<String> values = parameters(rawQuery, name, 1);
        return values.isEmpty() ? null : values.get(0);
    }

    /** The first values of a query parameter that are not blank, decoded. */
    static List<String> parameters(@Nullable String rawQuery, String name, int most) {
        List<String> found = new ArrayList<>(1);
        for (String pair : Objects.toString(rawQuery, "").split("&", -1)) {
            int equals = pair.indexOf('=');
            if (equals > 0
                    && found.size() < most
                    && unescape(pair.substring(0, equals)).equals(name)) {
                String value = present(unescape(pair.substring(equals + 1)));
                if (value != null) {
                    found.add(value);
                }
            }
        }
        return found;
    }

    public static String unescape(String text) {
        try {
            return URLDecoder.decode(decode(text), StandardCharsets.UTF_8);
        } catch (IllegalArgumentException malformed) {
            return text;
        }
    }

    /** Servers give a header one character for each byte. If those are UTF-8, this is the text that a path would give. */
    public static String decode(String bytes) {
        boolean ascii = true;
        for (int i = 0; i < bytes.length(); i++) {
            if (bytes.charAt(i) > 0xFF) {
                return bytes;
            }
            ascii &= bytes.charAt(i) < 0x80;
        }
        try {
            return ascii
                    ? bytes
                    : StandardCharsets.UTF_8
                            .newDecoder()
                            .decode(StandardCharsets.ISO_8859_1.encode(bytes))
                            .toString();
        } catch (CharacterCodingException latin1) {
            return bytes;
        }
    }
}
