package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.springframework.util.ClassUtils;

/**
 * Checks a key source against what its route has, and returns it as the gateway will read it.
 *
 * @param paths the patterns of the route's path predicates
 * @param beans takes the name in a {@code bean:NAME}, and throws unless that is one of the gateway's resolvers
 */
public record KeySourceCheck(List<String> paths, Consumer<String> beans) {

    /** For calls that have no route. */
    public static final KeySourceCheck NO_ROUTE = new KeySourceCheck(List.of(), bean -> {});

    private static final Pattern VARIABLE = Pattern.compile("\\{\\*?([^:{}]+)[:}]");

    private static final boolean HAS_OAUTH2 = ClassUtils.isPresent(
            "org.springframework.security.oauth2.core.ClaimAccessor", KeySourceCheck.class.getClassLoader());

    /** {@code argument} names the source in errors. */
    KeySource check(String argument, KeySource source) {
        if (source.kind() == KeySource.Kind.BEAN) {
            beans.accept(source.name());
        }
        if (source.kind() == KeySource.Kind.CLAIM && !HAS_OAUTH2) {
            throw new IllegalArgumentException(
                    "its " + argument + " has " + source + ", but nothing here verifies tokens; add Spring"
                            + " Security's OAuth2 resource server or client, as with spring-boot-starter-oauth2-resource-server");
        }
        return source.kind() == KeySource.Kind.PATH && !source.name().isEmpty()
                ? new KeySource(source.kind(), variable(argument, source.name()))
                : source;
    }

    private Set<String> variables() {
        Set<String> variables = new TreeSet<>();
        paths.forEach(path -> VARIABLE.matcher(path).results().forEach(found -> variables.add(found.group(1))));
        return variables;
    }

    boolean hasVariable(String name) {
        return variables().stream().anyMatch(name::equalsIgnoreCase);
    }

    /** The variable that is meant, as the patterns spell it. */
    private String variable(String argument, String wanted) {
        Set<String> variables = variables();
        List<String> alike = variables.stream().filter(wanted::equalsIgnoreCase).toList();
        if (variables.contains(wanted) || alike.size() == 1) {
            return variables.contains(wanted) ? wanted : alike.get(0);
        }
        throw new IllegalArgumentException("its " + argument + " has path:" + wanted + ", but its Path predicate has "
                + (variables.isEmpty() ? "no variables" : "only " + String.join(", ", variables))
                + "; name one there, as in Path=/rooms/{" + wanted + "}/**");
    }
}
