package dev.gatewaylb.ring.internal.route;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Checks a {@code path:VAR} against a route's path patterns. */
public final class PathVariables {

    private static final Pattern VARIABLE = Pattern.compile("\\{\\*?([^:{}]+)[:}]");

    private PathVariables() {}

    /**
     * The variable that is meant, as the patterns spell it.
     *
     * @throws IllegalArgumentException if they have none such
     */
    public static String find(String wanted, List<String> patterns) {
        Set<String> variables = new TreeSet<>();
        patterns.forEach(
                pattern -> VARIABLE.matcher(pattern).results().forEach(found -> variables.add(found.group(1))));
        List<String> alike = variables.stream().filter(wanted::equalsIgnoreCase).toList();
        if (variables.contains(wanted) || alike.size() == 1) {
            return variables.contains(wanted) ? wanted : alike.get(0);
        }
        throw new IllegalArgumentException("its key has path:" + wanted + ", but its Path predicate has "
                + (variables.isEmpty() ? "no variables" : "only " + String.join(", ", variables))
                + "; name one there, as in Path=/rooms/{" + wanted + "}/**");
    }
}
