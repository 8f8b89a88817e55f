package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.route.RouteConfig;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.core.io.Resource;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.RequestPredicate;
import org.springframework.web.servlet.function.RequestPredicates;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerRequest;

/**
 * A {@link RingHandler} as it was found in the application's routes.
 *
 * @param paths the patterns of its path predicates
 */
record FoundHandler(String id, List<String> paths, RingHandler handler) {

    static List<FoundHandler> in(RouterFunction<?> routes) {
        Search search = new Search();
        routes.accept(search);
        return List.copyOf(search.found);
    }

    private static final class Search implements RouterFunctions.Visitor {

        private final List<FoundHandler> found = new ArrayList<>();
        private final Deque<RequestPredicate> nests = new ArrayDeque<>();
        private @Nullable String id;

        @Override
        public void attributes(Map<String, Object> attributes) {
            if (attributes.get(MvcUtils.GATEWAY_ROUTE_ID_ATTR) instanceof String given) {
                id = given;
            }
        }

        @Override
        public void route(RequestPredicate predicate, HandlerFunction<?> handler) {
            if (handler instanceof RingHandler ring) {
                List<String> paths = Stream.concat(nests.stream(), Stream.of(predicate))
                        .flatMap(each -> paths(each).stream())
                        .toList();
                found.add(
                        new FoundHandler(id != null ? id : RouteConfig.madeUpName(ring.service(), paths), paths, ring));
            }
        }

        @Override
        public void startNested(RequestPredicate predicate) {
            nests.addLast(predicate);
        }

        @Override
        public void endNested(RequestPredicate predicate) {
            nests.removeLast();
        }

        @Override
        public void resources(Function<ServerRequest, Optional<Resource>> lookup) {}

        @Override
        public void unknown(RouterFunction<?> routes) {}
    }

    private static List<String> paths(RequestPredicate predicate) {
        List<String> patterns = new ArrayList<>();
        visit(predicate, (method, arguments) -> {
            if (method.equals("path")) {
                patterns.add((String) arguments.get(0));
            }
        });
        return patterns;
    }

    /** Reports each call of a visitor. Through a proxy, because the visitor has other methods in each Spring line. */
    static void visit(RequestPredicate predicate, BiConsumer<String, List<Object>> calls) {
        Class<RequestPredicates.Visitor> type = RequestPredicates.Visitor.class;
        predicate.accept(type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    calls.accept(method.getName(), arguments == null ? List.of() : Arrays.asList(arguments));
                    return null;
                })));
    }
}
