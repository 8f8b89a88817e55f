package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.config.Setting;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Brings the many shapes in which YAML, properties and the shortcut deliver arguments to one text for each. */
public final class ArgumentNames {

    static final List<String> NAMES = List.of(
            "key",
            "sticky",
            "ttl",
            "max-pins",
            "group",
            "learn",
            "issued-in",
            "load-factor",
            "on-missing-key",
            "on-unavailable",
            "on-retry",
            "cookie-path",
            "rebalance");

    private static final Pattern SHORTCUT = Pattern.compile("_?genkey[_.\\[]?(\\d{1,6})]?");

    /** {@code key}, {@code key.0}, {@code key[0]}, and {@code key.0.header} from "- header: X" with its space. */
    private static final Pattern SHAPE = Pattern.compile("([^.\\[]+)(?:\\.(\\d{1,6})|\\[(\\d{1,6})])?(?:\\.(.+))?");

    private ArgumentNames() {}

    /** By their names in {@link #NAMES}. {@code prefix} goes before a name in errors. */
    static Map<String, Setting> read(Map<String, String> raw, String prefix) {
        Map<String, TreeMap<Integer, String>> parts = new HashMap<>();
        new TreeMap<>(raw).forEach((written, value) -> {
            Matcher shortcut = SHORTCUT.matcher(written);
            Matcher shape = SHAPE.matcher(shortcut.matches() ? "key." + shortcut.group(1) : hyphenated(written));
            String name = shape.matches() ? known(shape.group(1)) : null;
            boolean source = "key".equals(name) || "learn".equals(name) || "issued-in".equals(name);
            if (name == null || (shape.group(4) != null && !source)) {
                throw new IllegalArgumentException("the argument '" + prefix + Printable.of(written) + "' (with '"
                        + Printable.unlessSecret(written, value) + "') is unknown; the arguments are "
                        + String.join(", ", NAMES)
                        + (value == null || value.isEmpty()
                                ? ". Between { and }, put a space after each name's colon, and quote a value that has commas"
                                : ""));
            }
            String index = shape.group(2) != null ? shape.group(2) : shape.group(3);
            String text = Objects.toString(value, "");
            if (shape.group(4) != null) {
                text = text.isBlank() ? shape.group(4) : shape.group(4) + ':' + text;
            }
            String other = parts.computeIfAbsent(name, each -> new TreeMap<>())
                    .put(index == null ? -1 : Integer.parseInt(index), text);
            if (other != null && !other.equals(text)) {
                throw new IllegalArgumentException(prefix + name + " is given twice, as '" + Printable.of(other)
                        + "' and '" + Printable.of(text) + "'; give it once, and several sources as a list");
            }
        });
        Map<String, Setting> settings = new HashMap<>();
        parts.forEach((name, texts) ->
                settings.put(name, new Setting(prefix + name, String.join(",", texts.values()))));
        return settings;
    }

    /** The same for all spellings and parts of one argument. */
    public static String argumentOf(String written) {
        return Setting.loose(hyphenated(written).split("[.\\[]", 2)[0]);
    }

    /** The environment's {@code ON_MISSING_KEY} arrives as {@code on.missing.key}. */
    private static String hyphenated(String written) {
        return NAMES.stream()
                .filter(name -> name.replace('-', '.').equalsIgnoreCase(written))
                .findFirst()
                .orElse(written);
    }

    static @Nullable String known(String written) {
        return NAMES.stream()
                .filter(name -> Setting.loose(name).equals(Setting.loose(written)))
                .findFirst()
                .orElse(null);
    }
}
