package dev.gatewaylb.ring.internal.route;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** Each form works, or its error shows the right one. Routes go through Spring's own loader and binder. */
class TypedYamlTest {

    static final String VARIABLE = "SPRING_CLOUD_GATEWAY_SERVER_WEBFLUX_ROUTES_0_";

    /** The route's lines after its id. A backslash and an n stand for a line's end. */
    static StandardEnvironment environment(String route, Map<String, Object> variables) throws IOException {
        String yaml = TestGateway.ROUTES + "  - id: cart\n"
                + route.replace("\\n", "\n").indent(4);
        StandardEnvironment environment = new StandardEnvironment();
        new YamlPropertySourceLoader()
                .load("file", new ByteArrayResource(yaml.getBytes(StandardCharsets.UTF_8)))
                .forEach(environment.getPropertySources()::addLast);
        environment
                .getPropertySources()
                .replace("systemEnvironment", new SystemEnvironmentPropertySource("systemEnvironment", variables));
        ConfigurationPropertySources.attach(environment);
        return environment;
    }

    static RouteConfig read(StandardEnvironment environment) {
        FilterSyntax.check(environment, FilterSyntax.WEBFLUX);
        GatewayProperties gateway =
                Binder.get(environment).bindOrCreate(GatewayProperties.PREFIX, GatewayProperties.class);
        return RouteConfig.DEFAULT.with(
                gateway.getRoutes().get(0).getFilters().get(0).getArgs(), "");
    }

    static RouteConfig shortcut(String text) {
        return RouteConfig.DEFAULT.with(new FilterDefinition("Ring=" + text).getArgs(), "");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '~', textBlock = """
            path:{id}                 ~ path:id
            header:T + path: {*rest}  ~ header:T+path:rest
            path:{id:.*}              ~ path:id
            query:user[id],query:$top ~ query:user[id],query:$top
            header:sticky,cookie:a|b  ~ header:sticky,cookie:a|b
            """)
    void aKeyThatCanMeanOneThingWorks(String typed, String key) {
        assertThat(shortcut(typed).key()).hasToString(key);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '~', quoteCharacter = '^', textBlock = """
            {id}                        ~ Write path:id
            path:/rooms/{id}            ~ Write path:id
            path=id                     ~ Write path:id
            header=X-User               ~ Write header:X-User
            header X-User               ~ Write header:X-User
            headers:X-User              ~ Write header:X-User
            header:{X-User}             ~ Write header:X-User
            header:'X-User'             ~ Write header:X-User
            "header:X-User"             ~ Write header:X-User
            query:"id"                  ~ Write query:id
            query:?id                   ~ Write query:id
            param:id                    ~ Write query:id
            $http_x_user_id             ~ Write header:x-user-id
            $cookie_uid                 ~ Write cookie:uid
            $remote_addr                ~ Write ip
            header:X|ip                 ~ Write header:X,ip
            query:a;cookie:b            ~ Write query:a,cookie:b
            header: X or cookie:b       ~ Write header:X,cookie:b
            X-User                      ~ as in header:X-User or cookie:X-User
            header:X-User, sticky=cookie       ~ { name: Ring, args: { key: "header:X-User", sticky: cookie } }
            header:X,ip,maxPins:5 ttl = 2h     ~ { name: Ring, args: { key: "header:X,ip", max-pins: 5, ttl: 2h } }
            key=header:X;learn=cookie:SID      ~ { name: Ring, args: { key: "header:X", learn: "cookie:SID" } }
            sticky=cookie                      ~ { name: Ring, args: { sticky: cookie } }
            """)
    void aWrongKeyShowsTheRightOne(String typed, String ending) {
        assertThatThrownBy(() -> shortcut(typed)).hasMessageEndingWith(ending);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '~', quoteCharacter = '^', textBlock = """
            filters: [ Ring=header:X,cookie:uid ]                        ~ write filters: [ "Ring=header:X,cookie:uid" ]
            filters: Ring=header:X, ip                                   ~ write filters: [ "Ring=header:X,ip" ]
            filters: [ Ring=header:X, sticky=cookie ]                    ~ args: { key: "header:X", sticky: cookie }
            filters: [ Ring=header:X, sticky: cookie ]                   ~ args: { key: "header:X", sticky: cookie }
            filters:\\n  - Ring=header: X-User                           ~ YAML reads it as a map
            filters:\\n  - Ring: header:X-User                           ~ YAML reads it as a map
            filters:\\n  - Ring:\\n      key: ip                         ~ YAML reads it as a map
            filters: [ ring=ip ]                                         ~ its name is 'ring', but must be Ring
            filters: [ Ring = ip ]                                       ~ its name is 'Ring ', but must be Ring
            filters: [ { name: Ring=ip } ]                               ~ its name is 'Ring=ip'
            filters: [ { name: Ring, args: { key: ip }, ttl: 2h } ]      ~ 'ttl' stands beside its name
            filters: [ { name: Ring, maxPins: 5 } ]                      ~ 'maxpins' stands beside its name
            filters: [ { name: Ring, max.pins: 5 } ]                     ~ 'max.pins' stands beside its name
            filters: [ { name: Ring, arguments: { key: ip } } ]          ~ 'arguments.key' stands beside its name
            filters: [ { name: Ring, args: ip } ]                        ~ its args are one text
            filter: [ Ring=ip ]                                          ~ under 'filter', but must stand under filters
            predicates: [ Path=/**, Ring=ip ]                            ~ under 'predicates'
            """)
    void aFilterThatYamlTakesApartNamesItsRouteAndTheRightForm(String route, String advice) {
        assertThatThrownBy(() -> read(environment(route, Map.of())))
                .hasMessageStartingWith("Ring on route 'cart' is wrong")
                .hasMessageContaining(advice);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '~', quoteCharacter = '^', textBlock = """
            key: header:X,cookie:uid  ~ quote a value that has commas
            key: ip, ttl:2h           ~ put a space after
            learn: JSESSIONID         ~ cookie:JSESSIONID
            learn: cookie=SID         ~ Write cookie:SID
            """)
    void aWrongArgumentInBracesShowsTheRightForm(String arguments, String advice) {
        assertThatThrownBy(
                        () -> read(environment("filters: [ { name: Ring, args: { " + arguments + " } } ]", Map.of())))
                .hasMessageContaining(advice);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "filters: [ Ring=ip, StripPrefix=1, { name: Retry, retries: 2 }, RingBuffer=1, Group=a ]",
                "filters: [ { name: Ring, args: { key: ip }, description: Keeps carts, order: 1 } ]",
                "filters: [ { name: Ring, args: {} } ]\\nmetadata: { name: Ring }"
            })
    void otherFiltersAndFieldsAreNotOursToJudge(String route) {
        assertThatCode(() -> FilterSyntax.check(environment(route, Map.of()), FilterSyntax.WEBFLUX))
                .doesNotThrowAnyException();
    }

    @ParameterizedTest
    @ValueSource(strings = {"GATEWAY_RING_ENABLED", "SPRING_CLOUD_GATEWAY_SERVER_WEBFLUX_FAILONROUTEDEFINITIONERROR"})
    void nothingStopsAGatewayThatIsSwitchedOffOrToldToCarryOn(String variable) throws IOException {
        StandardEnvironment environment = environment("filter: [ Ring=ip ]", Map.of(variable, "false"));
        assertThatCode(() -> FilterSyntax.check(environment, FilterSyntax.WEBFLUX))
                .doesNotThrowAnyException();
    }

    @Test
    void aRouteInTheEnvironmentMayPartAnArgumentsWordsAndReplacesTheFiles() throws IOException {
        RouteConfig config = read(environment(
                "filter: [ Ring=ip ]",
                Map.of(
                        VARIABLE + "FILTERS_0_NAME", "Ring",
                        VARIABLE + "FILTERS_0_ARGS_KEY_0", "header:X",
                        VARIABLE + "FILTERS_0_ARGS_KEY_1", "ip",
                        VARIABLE + "FILTERS_0_ARGS_ON_MISSING_KEY", "reject",
                        VARIABLE + "FILTERS_0_ARGS_MAX_PINS", "7",
                        VARIABLE + "FILTERS_0_ARGS_ONRETRY", "stay")));
        assertThat(config.key()).hasToString("header:X,ip");
        assertThat(config)
                .extracting("rejectMissingKey", "maxPins", "onRetry")
                .containsExactly(true, 7L, RouteConfig.OnRetry.STAY);
    }

    @Test
    void oneArgumentInTheEnvironmentCannotJoinARouteInAFile() {
        assertThatThrownBy(() -> read(environment(
                        "filters: [ { name: Ring, args: { key: ip } } ]",
                        Map.of(VARIABLE + "FILTERS_0_ARGS_ON_MISSING_KEY", "reject"))))
                .hasMessageContainingAll(
                        "args.on.missing.key", "whole list from one source", "${ON_MISSING_KEY:spread}");
    }

    @Test
    void aDefaultInTheEnvironmentReplacesTheFilesAndNoOther() throws IOException {
        StandardEnvironment environment =
                environment("order: 0", Map.of("GATEWAY_RING_DEFAULTS_ON_MISSING_KEY", "reject"));
        environment
                .getPropertySources()
                .addLast(new MapPropertySource(
                        "base",
                        Map.of(
                                "gateway.ring.defaults.on-missing-key",
                                "spread",
                                "gateway.ring.defaults.on-retry",
                                "stay")));
        assertThat(new LiveSettings(environment).get().defaults())
                .extracting("rejectMissingKey", "onRetry")
                .containsExactly(true, RouteConfig.OnRetry.STAY);
    }
}
