package dev.gatewaylb.ring.internal.stack.webflux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.route.RouteMatch;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.web.reactive.WebFluxProperties;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;

/** Java routes can join predicates in ways that YAML cannot. */
class ReactiveMatchesTest {

    static Predicate<ServerWebExchange> path(String pattern) {
        return new PathRoutePredicateFactory(new WebFluxProperties())
                .apply(new PathRoutePredicateFactory.Config().setPatterns(List.of(pattern)));
    }

    static RouteMatch match(AsyncPredicate<ServerWebExchange> predicate) {
        return ReactiveMatches.of(
                Route.async()
                        .id("id")
                        .uri("lb://cart")
                        .asyncPredicate(predicate)
                        .build(),
                null,
                false);
    }

    final AsyncPredicate<ServerWebExchange> cart = AsyncPredicate.from(path("/cart/**"));

    @Test
    void aPathAloneHasNoConditions() {
        assertThat(match(cart).paths()).hasToString("[/cart/**]");
        assertThat(match(cart).conditions()).isEmpty();
    }

    @Test
    void anApplicationsOwnPredicateIsACondition() {
        RouteMatch match = match(cart.and(AsyncPredicate.from(exchange -> false)));
        assertThat(match.paths()).hasToString("[/cart/**]");
        assertThat(match.conditions()).hasSize(1);
    }

    @Test
    void aPathUnderOrOrNotIsNotTheRoutesPath() {
        assertThat(List.of(
                        cart.negate(),
                        AsyncPredicate.from(path("/cart/**").negate()),
                        cart.or(AsyncPredicate.from(path("/b")))))
                .map(ReactiveMatchesTest::match)
                .allMatch(match -> match.paths().equals(RouteMatch.ANY_PATH)
                        && !match.conditions().isEmpty());
    }
}
