package dev.gatewaylb.ring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gatewaylb.ring.internal.actuate.SecretMask;
import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.config.RingProperties;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.route.Matches;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.endpoint.SanitizableData;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

class SettingsTest {

    static final String SECRET = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

    /** Each is a file's text under {@code gateway.ring}, and overrides those before it. */
    static StandardEnvironment environment(String... files) throws IOException {
        StandardEnvironment environment = new StandardEnvironment();
        for (String underRing : files) {
            byte[] yaml = ("gateway.ring: { " + underRing + " }").getBytes(StandardCharsets.UTF_8);
            new YamlPropertySourceLoader()
                    .load(underRing + ".yml", new ByteArrayResource(yaml))
                    .forEach(environment.getPropertySources()::addFirst);
        }
        ConfigurationPropertySources.attach(environment);
        return environment;
    }

    static RingSettings read(String... files) throws IOException {
        return new LiveSettings(environment(files)).get();
    }

    static RedisSettings redis(String underRing) throws IOException {
        return read(underRing).redis();
    }

    @ParameterizedTest
    @ValueSource(strings = {"['header:C']", "'header:C'", "[{ header: C }]"})
    void aProfileReplacesAListOfKeysWhole(String key) throws IOException {
        RingSettings settings = read("defaults: { key: ['header:A', 'cookie:b'], ttl: 1h }", "defaults.key: " + key);

        assertThat(settings.defaults().key()).hasToString("header:C");
        assertThat(settings.defaults().ttl()).isEqualTo(Duration.ofHours(1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"500ms", "500 ms"})
    void redisTakesItsTimeoutAsPeopleTypeIt(String timeout) throws IOException {
        assertThat(redis("redis.timeout: " + timeout).timeout()).isEqualTo(Duration.ofMillis(500));
    }

    @ParameterizedTest
    @ValueSource(strings = {"GATEWAY_RING_COOKIE_SECRETS", "GATEWAY_RING_COOKIE_SECRETS_0"})
    void secretsUnderCookieAreRefusedEvenFromAnEnvironmentVariable(String variable) throws IOException {
        StandardEnvironment environment = environment("secrets: " + SECRET);
        String name = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        environment
                .getPropertySources()
                .replace(name, new SystemEnvironmentPropertySource(name, Map.of(variable, SECRET)));

        assertThatThrownBy(() -> new LiveSettings(environment))
                .hasMessage("gateway.ring.cookie.secrets is unknown; put the same secrets in gateway.ring.secrets")
                .hasNoCause();
    }

    @Test
    void secretsThatARefreshRefusedAreStillMasked() throws IOException {
        SecretMask mask = new SecretMask(environment("cookie.secrets: " + SECRET));

        for (String property : List.of("gateway.ring.cookie.secrets", "PLACEHOLDER")) {
            assertThat(mask.apply(new SanitizableData(null, property, SECRET)).getValue())
                    .isEqualTo(SanitizableData.SANITIZED_VALUE);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "split.match: { v2: 'header:X=ann,bob', v1.2: [ 'ip=::1', 'claim:a.b=c' ] }",
                "split: { match: { v2: [ 'Header: X = ann , bob,' ], '[v1.2]': [ 'ip=0:0:0:0:0:0:0:1', 'claim:a.b=c' ], v3: off } }",
                "services.cart.split.match: { v2: 'header:X=bob,ann', v1.2: [ 'ip=[::1]', 'claim:a.b=c' ] }, split.match.v9: 'ip=::2'"
            })
    void aMatchReadsTheSameInEveryShape(String yaml) throws IOException {
        RingSettings settings = read(yaml, "services.cart.linger: 1m");

        assertThat(Matches.parse("", settings.service("cart").split().match()).rules())
                .containsExactly(
                        new Matches.Rule("v1.2", KeySource.parse("ip"), Set.of("0:0:0:0:0:0:0:1")),
                        new Matches.Rule("v1.2", KeySource.parse("claim:a.b"), Set.of("c")),
                        new Matches.Rule("v2", KeySource.parse("header:X"), Set.of("ann", "bob")));
        assertThat(read(yaml, "services.other.split.match: off")
                        .service("other")
                        .split()
                        .match())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        { v2: header:X=ann,bob }          | match.bob is '', but must be a key source and its values, in quotes
        { v2: 'X-User=ann' }              | as in header:X-User
        { v2: 'header:X' }                | a key source and its values
        { v2: 'header:X=a,cookie:c=b' }   | give several as a list
        [ 'header:X=a' ]                  | match is 'a list', but must be the requests for each version
        'header:X=a'                      | but must be the requests for each version
        """)
    void aWrongMatchIsRefused(String match, String error) {
        assertThatThrownBy(() -> read("split.match: " + match)).hasMessageContaining(error);
    }

    @Test
    void aCookiesDomainCanBeOff() throws IOException {
        assertThat(read("cookie.domain: example.com", "cookie.domain: off")
                        .cookie()
                        .domain())
                .isEmpty();
    }

    @Test
    void aServiceOverridesOnlyWhatItNames() throws IOException {
        RingSettings settings = read("""
                virtualNodes: 64, warm-up: 1M, linger: 2h, empty-grace: 0, ejection: { failures: 3, max-percent: 30% , statuses: '502, 503' },
                services: { Cart: { warm-up: off, ejection.duration: 10m } }""");

        assertThat(settings.service("cart"))
                .isEqualTo(new ServiceSettings(
                        ServiceSettings.Algorithm.RING,
                        0,
                        64,
                        Duration.ofSeconds(5),
                        Duration.ZERO,
                        Duration.ZERO,
                        Duration.ZERO,
                        Duration.ofHours(2),
                        Duration.ZERO,
                        new Ejection(
                                3,
                                Duration.ofMinutes(10),
                                Duration.ofMinutes(10),
                                30,
                                Set.of(502, 503),
                                Duration.ofSeconds(10),
                                null),
                        Split.OFF));
        assertThat(settings.service("other").warmUp()).isEqualTo(Duration.ofMinutes(1));
    }

    @Test
    void aServicesSharesReplaceThoseOfAllServices() throws IOException {
        RingSettings settings = read("""
                split: { by: track, shares: { v1: 90%, 1.2.0: '10', v3: off }, recall: 'v4, v5' },
                services: { a.split: { shares: { v9: 0.5 }, recall: [] }, b.linger: 1m, c.split: { shares: off, recall: off } }""");

        Split all = new Split("track", Map.of("v1", 90.0, "1.2.0", 10.0, "v3", 0.0), Set.of("v4", "v5"), Map.of());
        assertThat(settings.service("b").split()).isEqualTo(all);
        assertThat(settings.service("a").split()).isEqualTo(new Split("track", Map.of("v9", 0.5), Set.of(), Map.of()));
        assertThat(settings.service("c").split().isOn()).isFalse();
        assertThat(read("split: { shares: , recall: }").everyService().split()).isEqualTo(Split.OFF);
    }

    @Test
    void theDefaultsInCodeAreThoseThatAreBound() throws IOException {
        assertThat(read("").everyService()).isEqualTo(ServiceSettings.DEFAULT);
    }

    @Test
    void anEmptyVariableIsAMissingOne() throws IOException {
        StandardEnvironment environment = environment("virtual-nodes: 64");
        Map<String, Object> empty = Map.of(
                "GATEWAY_RING_ENABLED", "", "GATEWAY_RING_SHARDS", "", "GATEWAY_RING_SERVICES_CART_VIRTUALNODES", "");
        environment.getPropertySources().addFirst(new SystemEnvironmentPropertySource("test-systemEnvironment", empty));

        RingSettings settings = new LiveSettings(environment).get();

        assertThat(settings.enabled()).isTrue();
        assertThat(settings.shards()).isEqualTo(read("").shards());
        assertThat(settings.service("cart").virtualNodes()).isEqualTo(64);
    }

    @Test
    void aServiceInheritsWhatItCouldNotSetItself() throws IOException {
        RingSettings settings = read("""
                virtual-nodes: 64, ejection: { duration: 10m, statuses: [502, 503] },
                services: { a: { placement: nginx, ejection.duration: 1s }, b.ejection: { duration: 1h, statuses: [] } }""");

        assertThat(settings.service("a").nginx()).isTrue();
        assertThat(settings.service("a").ejection())
                .isEqualTo(new Ejection(
                        5,
                        Duration.ofSeconds(1),
                        Duration.ofMinutes(10),
                        50,
                        Set.of(502, 503),
                        Duration.ofSeconds(10),
                        null));
        assertThat(settings.service("b").ejection())
                .isEqualTo(new Ejection(
                        5, Duration.ofHours(1), Duration.ofHours(1), 50, Set.of(), Duration.ofSeconds(10), null));
    }

    @Test
    void environmentVariablesBindAndThoseThatKubernetesMakesUpAreLeftAlone() {
        StandardEnvironment environment = new StandardEnvironment();
        environment
                .getPropertySources()
                .addFirst(new SystemEnvironmentPropertySource(
                        "test-systemEnvironment",
                        Map.of(
                                "GATEWAY_RING_SECRETS",
                                SECRET + ", " + SECRET,
                                "GATEWAY_RING_DEFAULTS_MAXPINS",
                                "7",
                                "GATEWAY_RING_SERVICES_USERSERVICE_LINGER",
                                "5m",
                                "GATEWAY_RING_PORT",
                                "80")));

        RingSettings settings = new LiveSettings(environment).get();

        assertThat(settings.seal()).isNotNull();
        assertThat(settings.defaults().maxPins()).isEqualTo(7);
        assertThat(settings.service("user-service").linger()).isEqualTo(Duration.ofMinutes(5));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            warmup-time: 1m                       | gateway.ring.warmup-time is unknown; the properties there are enabled, defaults
            services.cart.lingr: 1m               | gateway.ring.services.cart.lingr is unknown; the properties there are placement
            services.cart.ejection.failure: 1     | the properties there are failures, duration, max-duration
            defaults.stikcy: none                 | 'gateway.ring.defaults.stikcy' (with 'none') is unknown
            defaults.ttl: 5                       | gateway.ring.defaults.ttl is '5', but must be a duration
            virtual-nodes: 0                      | gateway.ring.virtual-nodes is '0', but must be a whole number from 1 to 16777216
            services.cart.virtual-nodes: 16777217 | gateway.ring.services.cart.virtual-nodes is '16777217'
            shards: -1                            | gateway.ring.shards is '-1'
            split.shares: { v1: -1 }              | gateway.ring.split.shares.v1 is '-1', but must be a number of 0 or more
            split.shares: { v1: 0, v2: 0 }        | above 0 for at least one version
            split.shares: v1=90                   | gateway.ring.split.shares is 'v1=90', but must be a share for each version
            split.shares: [ 90, 10 ]              | must be a share for each version
            split.shares: [ v1: 90 ]              | must be a share for each version
            split: { v1: 90 }                     | gateway.ring.split.v1 is unknown; the properties there are by, shares, recall
            redis.timeout: 500                    | gateway.ring.redis.timeout is '500', but must be a duration above zero with its unit
            drain-timeout: 600                    | gateway.ring.drain-timeout is '600'
            placement: maglev                     | must be one of ring, least-sessions, nginx
            placement: nginx, warm-up: 1m         | off with placement: nginx
            placement: nginx, virtual-nodes: 10   | left out with placement: nginx
            refresh-interval: off                 | gateway.ring.refresh-interval is 'false'
            ejection.statuses: [200]              | from 400 to 599
            ejection.statuses: 5xx                | gateway.ring.ejection.statuses is '5xx', but must be a whole number
            ejection.probe: ping                  | a path, such as /ping, or off
            ejection.grace: 10                    | gateway.ring.ejection.grace is '10'
            defaults.on-retry: home               | one of stay, next
            services.a.ejection.max-duration: 1s  | gateway.ring.services.a.ejection.max-duration is '1s'
            placement: nginx, services.a.virtual-nodes: 1024 | gateway.ring.services.a.virtual-nodes is '1024'
            linger.time: 1m                       | gateway.ring.linger.time is unknown
            services.cart: [linger=5m]            | gateway.ring.services.cart[0] is unknown
            services.cart.ejection: off           | gateway.ring.services.cart.ejection
            shards: many                          | gateway.ring.shards is 'many', but must be a whole number from 0 to 1024
            ejection.max-percent: 0.5             | from 0 to 100
            ejection.max-duration: 1s             | at least the duration
            cookie.name: 'a b'                    | gateway.ring.cookie.name is 'a b'
            cookie.path: '/; Secure'              | a path, such as /
            cookie.domain: 'a..b'                 | a domain, such as example.com
            cookie: { name: __Host-a, domain: a.b } | gateway.ring.cookie.domain is 'a.b', but must be left out
            cookie: { name: __host, path: /a }    | gateway.ring.cookie.path is '/a', but must be /
            cookie.max-age: 10ms                  | at least 1s
            cookie.same-site: None, cookie.secure: false | gateway.ring.cookie.secure is 'false', but must be true
            """)
    void aBadPropertyIsNamed(String yaml, String message) {
        assertThatThrownBy(() -> read(yaml)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            secrets: [aHVudGVyMg==]        | gateway.ring.secrets[0] has 7 bytes
            secrets: aHVudGVyMg!           | gateway.ring.secrets[0] is not base64
            cookie.secrets: [aHVudGVyMg==] | gateway.ring.cookie.secrets is unknown; put the same secrets in gateway.ring.secrets
            cookie.secrets: aHVudGVyMg==   | gateway.ring.cookie.secrets is unknown; put the same secrets in gateway.ring.secrets
            secret: aHVudGVyMg==           | gateway.ring.secret is unknown; the properties there are enabled
            redis.password: aHVudGVyMg==   | gateway.ring.redis.password is unknown; the properties there are timeout
            defaults.cookie.secrets: [aHVudGVyMg==] | defaults.cookie.secrets
            """)
    void aBadSecretIsNotShown(String yaml, String message) {
        assertThatThrownBy(() -> read(yaml))
                .hasMessageContaining(message)
                .hasMessageNotContaining("aHVudGVy")
                .hasNoCause();
    }

    @Test
    void editorsCanCompleteAndExplainEveryPropertyWithItsTrueDefault() throws IOException {
        Map<String, JsonNode> described = new HashMap<>();
        new ObjectMapper()
                .readTree(Path.of("target/classes/META-INF/spring-configuration-metadata.json")
                        .toFile())
                .get("properties")
                .forEach(property ->
                        described.put(property.get("name").asText().replace("gateway.ring.", ""), property));
        described.keySet().removeIf(name -> name.startsWith("management."));

        assertThat(described)
                .allSatisfy((name, property) -> assertThat(
                                property.path("description").asText())
                        .as(name)
                        .endsWith("."));
        assertThat(described.keySet())
                .containsAll(names(RingProperties.class, ""))
                .containsAll(names(ServiceSettings.class, ""))
                .containsAll(Stream.of(
                                "key",
                                "sticky",
                                "ttl",
                                "max-pins",
                                "group",
                                "learn",
                                "load-factor",
                                "on-missing-key",
                                "on-unavailable")
                        .map(name -> "defaults." + name)
                        .toList());
        String defaults = described.entrySet().stream()
                .filter(entry -> entry.getValue().has("defaultValue"))
                .map(entry -> entry.getKey() + ": " + entry.getValue().get("defaultValue"))
                .collect(Collectors.joining(", "));
        assertThat(defaults).contains("defaults.ttl", "virtual-nodes", "cookie.secure", "redis.timeout");
        assertThat(redis(defaults)).isEqualTo(redis(""));
        assertThat(read(defaults)).isEqualTo(read(""));
    }

    private static List<String> names(Class<?> type, String prefix) {
        List<String> names = new ArrayList<>();
        for (RecordComponent component : type.getRecordComponents()) {
            String name =
                    prefix + component.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
            names.addAll(component.getType().isRecord() ? names(component.getType(), name + '.') : List.of(name));
        }
        return names;
    }
}
