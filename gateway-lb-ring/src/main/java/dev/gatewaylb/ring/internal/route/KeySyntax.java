package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a key source as people type it, and shows the right form of one that is wrong. */
final class KeySyntax {

    private static final String KINDS =
            Stream.of(KeySource.Kind.values()).map(Enum::name).collect(Collectors.joining("|", "(?i:", ")"));
    private static final String QUOTE = "[\"'`\\u2018\\u2019\\u201c\\u201d]";

    /** As in a {@code Path} predicate. */
    private static final Pattern VARIABLE = Pattern.compile("\\{\\*?([\\w-]+)(?::[^{}]*)?}");

    /** A name may have these characters, but then it would match no request, and nothing would say so. */
    private static final Pattern NO_NAME =
            Pattern.compile("^(?:" + QUOTE + "|[{<?]|\\$\\{)|" + QUOTE + "$|[|;]" + KINDS + "(?::|$)");

    /** What people put between two sources in place of a comma. */
    private static final Pattern SEPARATOR = Pattern.compile(" ?(?:[|;]+|(?<!:) (?:or )?) ?(?=" + KINDS + "(?::|$))");

    /** Other words for the kinds, among them nginx's variables, and other marks than a colon. */
    private static final Pattern NAMED = Pattern.compile(
            "(?i)\\$?(?:(headers?|http)|(cookies?)|query|param(?:eter)?s?|args?)[ :=._(\\[{<?]+([\\w.-]+)[)\\]}>]?");

    /** A field as JSONPath or JavaScript would name it. */
    private static final Pattern FIELD = Pattern.compile("(?i)(?:body|json)[ :=.]+(?:\\$\\.|/+)?([\\w.\\[\\]/-]+)");

    private static final Pattern ADDRESS =
            Pattern.compile("(?i)\\$?(?:(?:remote|client|source)[-_ ]?(?:addr|address|ip)|ip[-_]hash)");

    private static final Pattern ARGUMENT = Pattern.compile("(?:^|[ ,;])([\\w-]+) ?[=:] ?([^ ,;]+)");

    /** A longer text is no slip of the hand, and its advice would bury the error. */
    private static final int LONGEST_MENDED = 120;

    private KeySyntax() {}

    /** Null if the text is no source. */
    static @Nullable KeySource parse(String text) {
        KeySource source = KeySource.parse(text);
        if (source != null && source.kind() == KeySource.Kind.PATH) {
            Matcher variable = VARIABLE.matcher(source.name());
            if (variable.matches()) {
                return new KeySource(source.kind(), variable.group(1));
            } else if (source.name().contains("/")) {
                return null;
            }
        }
        return source == null || NO_NAME.matcher(source.name()).find() ? null : source;
    }

    /** A sentence to end the error for a wrong part of a key; empty if nothing can be made of it. */
    static String adviceOnKey(String key, String part) {
        String longForm = key.length() > LONGEST_MENDED ? null : longForm(Printable.of(key));
        return longForm == null ? advice(part) : ". Arguments need the long form: " + longForm;
    }

    /** The same for one source. */
    static String advice(String source) {
        if (source.length() > LONGEST_MENDED) {
            return "";
        }
        String text =
                Printable.of(source).replaceAll(QUOTE, "").replaceAll(" +", " ").strip();
        List<String> meant = SEPARATOR.splitAsStream(text).map(KeySyntax::mend).toList();
        if (!text.isEmpty() && meant.stream().allMatch(each -> parse(each) != null)) {
            return meant.stream()
                    .map(each -> String.valueOf(parse(each)))
                    .collect(Collectors.joining(",", ". Write ", ""));
        }
        boolean bareName = text.matches("[\\w.-]+") && !text.matches(KINDS);
        return bareName ? ". Say where it is, as in header:" + text + " or cookie:" + text : "";
    }

    private static String mend(String text) {
        Matcher named = NAMED.matcher(text);
        Matcher variable = VARIABLE.matcher(text);
        if (named.matches()) {
            String kind = named.group(1) != null ? "header:" : named.group(2) != null ? "cookie:" : "query:";
            return kind + (text.startsWith("$http_") ? named.group(3).replace('_', '-') : named.group(3));
        } else if (text.matches("(?i)(path|[{/]).*") && variable.find()) {
            return "path:" + variable.group(1);
        }
        Matcher field = FIELD.matcher(text);
        if (field.matches()) {
            return "body:/" + field.group(1).replaceAll("\\[(\\d+)]", ".$1").replace('.', '/');
        }
        return ADDRESS.matcher(text).matches() ? "ip" : text.replaceFirst("^(" + KINDS + ")[ =]+", "$1:");
    }

    /** The {@code Ring} that a shortcut with arguments among its sources means; null if it has none. */
    static @Nullable String longForm(String shortcut) {
        List<String> arguments = new ArrayList<>();
        String rest = ARGUMENT.matcher(shortcut).replaceAll(found -> {
            String name = ArgumentNames.known(found.group(1));
            if (name == null || name.equals("key")) {
                return name == null ? "$0" : ",$2";
            }
            arguments.add(name + ": " + (found.group(2).contains(":") ? '"' + found.group(2) + '"' : found.group(2)));
            return "";
        });
        if (rest.equals(shortcut)) {
            return null;
        }
        String key = rest.replaceAll("^[ ,;]+|[ ,;]+$", "").replaceAll("[ ,]*,[ ,]*", ",");
        if (!key.isEmpty()) {
            arguments.add(0, "key: \"" + key + '"');
        }
        return "{ name: Ring, args: { " + String.join(", ", arguments) + " } }";
    }
}
