package dev.gatewaylb.ring.internal.route;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which requests one of the gateway's routes takes, as far as its predicates show. It need not have a {@code Ring}.
 *
 * @param ring null without one
 * @param paths a request must match one of these patterns
 * @param conditions all else that it must meet. Two are equal only if they are known to test the same.
 * @param discovered whether the discovery locator made the route
 */
public record RouteMatch(
        String name,
        @Nullable RouteConfig ring,
        List<Path> paths,
        Set<Object> conditions,
        @Nullable Weight weight,
        int order,
        boolean discovered) {

    /** For a route that has no {@code Path}, or whose predicates are too involved to show it. */
    public static final List<Path> ANY_PATH = List.of(Path.of("/**"));

    /** A {@code Weight} predicate. */
    public record Weight(String group, int weight) {}

    /** A pattern of a {@code Path} predicate. */
    public record Path(List<String> segments) {

        public static Path of(String pattern) {
            return new Path(List.of(pattern.split("/", -1)));
        }

        /** Whether this surely matches every path that the other does. Spring can only match a pattern to a path. */
        boolean covers(Path other) {
            for (int i = 0; i < segments.size(); i++) {
                String own = segments.get(i);
                if (isRest(own) && i == segments.size() - 1) {
                    return true;
                }
                if (i == other.segments.size() || !covers(own, other.segments.get(i))) {
                    return false;
                }
            }
            return segments.size() == other.segments.size();
        }

        private static boolean covers(String own, String other) {
            boolean any = own.equals("*") || (own.startsWith("{") && own.matches("\\{[\\w-]+}"));
            return own.equals(other) || (any && !other.isEmpty() && !isRest(other));
        }

        private static boolean isRest(String segment) {
            return segment.equals("**") || segment.startsWith("{*");
        }

        @Override
        public String toString() {
            return String.join("/", segments);
        }
    }

    boolean covers(Path path) {
        return paths.stream().anyMatch(own -> own.covers(path));
    }
}
