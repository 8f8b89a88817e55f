package dev.gatewaylb.ring.internal.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.testing.TestClock;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RouteTableCheckTest {

    final Warnings warnings = new Warnings(new TestClock());

    static RouteMatch route(
            String id, String service, Set<Object> conditions, RouteMatch.Weight weight, boolean discovered) {
        RouteConfig ring = service == null
                ? null
                : RouteConfig.DEFAULT
                        .with(Map.of("key", "ip", "group", "shop"), "")
                        .of(id, id, service, KeySourceCheck.NO_ROUTE);
        return new RouteMatch(id, ring, RouteMatch.ANY_PATH, conditions, weight, 0, discovered);
    }

    static RouteMatch weighted(String id, String service, String group) {
        return route(id, service, Set.of(), new RouteMatch.Weight(group, 1), false);
    }

    List<String> warned(RouteMatch... routes) {
        RouteTableCheck.review("stack", List.of(routes), true, warnings);
        return warnings.list().stream().map(Warnings.Warning::route).toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /**            | /                | true
            /a/**          | /a               | true
            /a/{*rest}     | /a/**            | true
            /{x}/*/c       | /a/{y:[0-9]+}/c  | true
            /a/*.js        | /a/*.js          | true
            /a/*           | /a/**            | false
            /a/{x}         | /a/{*rest}       | false
            /a/{x}         | /a/              | false
            /a/{x:[0-9]+}  | /a/{x}           | false
            /a/{x}.js      | /a/{x}           | false
            /a/**          | /ab/**           | false
            /a/b/**        | /a/**            | false
            /a             | /a/b             | false
            /a/b           | /a               | false
            /**/b          | /a/c             | false
            """)
    void aPatternCoversAnotherOnlyIfItMatchesAllOfItsPaths(String first, String second, boolean covers) {
        assertThat(RouteMatch.Path.of(first).covers(RouteMatch.Path.of(second))).isEqualTo(covers);
    }

    @Test
    void aRouteMayReplaceTheLocators() {
        RouteMatch own = route("own", "cart", Set.of(), null, false);
        RouteMatch located = route("located", "cart", Set.of(), null, true);
        assertThat(warned(own, located)).isEmpty();
        assertThat(warned(located, own)).containsExactly("own");
    }

    @Test
    void weightIsReportedOnlyWhereItChangesASessionsInstance() {
        assertThat(warned(weighted("a", "cart", "g"), weighted("b", null, "g"))).containsExactly("a");
        assertThat(warned(weighted("a", "cart", "g"), weighted("b", "cart", "g")))
                .isEmpty();
        assertThat(warned(weighted("a", "cart", "g"), weighted("b", "canary", "other")))
                .isEmpty();
    }

    @Test
    void weightMayPlaceFirstRequestsWhereAnEarlierRouteHoldsTheSessions() {
        RouteMatch held = route("held", "cart", Set.of("a cookie"), null, false);
        assertThat(warned(held, weighted("a", "cart", "g"), weighted("b", "canary", "g")))
                .containsExactly("b");
    }
}
