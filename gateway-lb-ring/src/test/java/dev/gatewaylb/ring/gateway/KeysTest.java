package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.Client.keys;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.testing.TestGateway;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import reactor.core.publisher.Mono;

/** Every key source, and the ways in which people write them. All routes lead to one service, and keep no pins. */
class KeysTest {

    static final List<String> FORMS = List.of(
            "'Ring=header:X-User-Id,cookie:uid'",
            "'Ring= Header:x-user-id ,  COOKIE : uid, '",
            "{ name: Ring, args: { key: 'header:X-User-Id, cookie:uid', maxPins: 10, TTL: 2H, on_missing_key: Spread } }",
            "{ name: Ring, args: { key: ['header:X-User-Id', 'cookie:uid'], sticky: off, load-factor: off, ttl: 90 m } }",
            "{ name: Ring, args: { key: [{ header: X-User-Id }, { cookie: uid }], sticky: NONE, ttl: PT1H, learn: } }",
            "'Ring=header:X-User-Id,\u00a0cookie:uid\u00a0'",
            "Ring");

    static final List<LiveBackend> fleet = LiveBackend.fleet("node", 7);
    static final HashRing ring =
            HashRing.of(fleet.stream().map(backend -> backend.name).toList());

    @AutoClose
    static final TestGateway gateway = TestGateway.of("""
                    gateway.ring.defaults: { sticky: none, key: [{ header: X-User-Id }, 'cookie:uid'] }
                    server.max-http-request-header-size: 64KB
                    """
                    + ROUTES
                    + route("query", "/query", "Ring=query:user")
                    + route("variable", "/variable/{User}/**", "StripPrefix=2, 'Ring=path:user'")
                    + route("path", "/path/**", "StripPrefix=1, Ring=path")
                    + route("host", "/host", "Ring=host")
                    + route("ip", "/ip", "Ring=ip")
                    + route("bean", "/bean", "'Ring=principal,bean:tenant,bean:limiter'")
                    + route("joined", "/joined/{room}", "'Ring=header:X-Tenant+path:room,query:user'")
                    + route(
                            "added",
                            "/added",
                            "'AddRequestHeader=X-Inner,u-1', Ring=header:X-Inner, RemoveRequestHeader=X-Inner")
                    + route("strict", "/strict", "{ name: Ring, args: { on-missing-key: reject } }")
                    + IntStream.range(0, FORMS.size())
                            .mapToObj(i -> route("form" + i, "/form" + i, FORMS.get(i)))
                            .collect(Collectors.joining()))
            .bean(
                    "tenant",
                    RingKeyResolver.class,
                    exchange ->
                            Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Tenant")))
            .bean("limiter", KeyResolver.class, exchange -> Mono.just("u-2").delayElement(Duration.ofMillis(1)))
            .service("nodes", LiveBackend.instances(fleet))
            .start();

    static String route(String id, String path, String filters) {
        return "  - { id: %s, uri: 'lb://nodes', predicates: ['Path=%s'], filters: [%s] }\n"
                .formatted(id, path, filters);
    }

    @AfterAll
    static void stop() {
        fleet.forEach(LiveBackend::close);
    }

    static String asBytes(String text) {
        return new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"u", "Zoë", "用户", "🙂"})
    void aValueLandsOnItsOwnerFromAnySource(String prefix) {
        for (String user : keys(prefix, 8)) {
            String escaped = URLEncoder.encode(user, StandardCharsets.UTF_8);
            assertThat(List.of(
                            gateway.raw("/form0", USER + ": " + asBytes(user)),
                            gateway.raw("/form0", "Cookie: theme=dark; uid=" + asBytes(user)),
                            gateway.raw("/query?other=1&user=" + escaped),
                            gateway.raw("/variable/" + escaped + "/page")))
                    .containsOnly(ring.owner(user));
        }
    }

    @Test
    void everyWayOfWritingTheArgumentsMeansTheSame() {
        for (int form = 0; form < FORMS.size(); form++) {
            for (String user : keys("u", 8)) {
                assertThat(List.of(
                                gateway.raw("/form" + form, USER + ": " + user, "Cookie: uid=other"),
                                gateway.raw("/form" + form, USER + ":  ", "Cookie: uid=" + user)))
                        .as(FORMS.get(form))
                        .containsOnly(ring.owner(user));
            }
        }
    }

    @Test
    void theWholePathIsTheOneThatTheClientSent() {
        for (String page : keys("/path/a%20page", 12)) {
            assertThat(gateway.raw(page + "?ignored=" + page.hashCode())).isEqualTo(ring.owner(page));
        }
    }

    @Test
    void aHostIsReadWithoutItsCaseAndPort() {
        for (String host : keys("tenant", 8)) {
            assertThat(gateway.raw("/host", "Host: " + host.toUpperCase(Locale.ROOT) + ".example.com:8443"))
                    .isEqualTo(ring.owner(host + ".example.com"));
        }
    }

    @Test
    void anAddressIgnoresForwardingHeadersThatTheGatewayDoesNotTrust() {
        for (int i = 0; i < 8; i++) {
            assertThat(gateway.raw("/ip", "X-Forwarded-For: 192.0.2." + i)).isEqualTo(ring.owner("127.0.0.1"));
        }
    }

    @Test
    void resolversAreAskedInOrder() {
        for (String tenant : keys("tenant", 8)) {
            assertThat(gateway.raw("/bean", "X-Tenant: " + tenant)).isEqualTo(ring.owner(tenant));
            assertThat(gateway.raw("/bean", "X-Tenant: ")).isEqualTo(ring.owner("u-2"));
        }
    }

    @Test
    void aJoinedKeyNeedsAllItsParts() {
        for (String room : keys("room", 8)) {
            assertThat(gateway.raw("/joined/" + room + "?user=u", "X-Tenant: acme"))
                    .isEqualTo(ring.owner("acme+" + room));
            assertThat(gateway.raw("/joined/" + room, "X-Tenant: a+b\\")).isEqualTo(ring.owner("a\\+b\\\\+" + room));
            assertThat(gateway.raw("/joined/" + room + "?user=u")).isEqualTo(ring.owner("u"));
        }
    }

    @Test
    void theKeyIsReadWhereRingStandsAmongTheFilters() {
        assertThat(Stream.generate(() -> gateway.raw("/added")).limit(5)).containsOnly(ring.owner("u-1"));
    }

    @Test
    void aMissingKeyCanBeRejected() {
        HttpResponse<String> response = gateway.get("/strict", USER, " ");
        assertThat(response.statusCode()).isEqualTo(400);
        assertThat(response.body()).contains("header:X-User-Id,cookie:uid");
        assertThat(gateway.backendOf("/strict", "u")).isEqualTo(ring.owner("u"));
    }

    @Test
    void aKeyPastTheLimitIsRejectedAndNotRepeated() {
        String longest = "k".repeat(16 * 1024);
        assertThat(gateway.backendOf("/form0", longest)).isEqualTo(ring.owner(longest));

        HttpResponse<String> response = gateway.get("/form0", USER, longest + "k");
        assertThat(response.statusCode()).isEqualTo(400);
        assertThat(response.body()).contains("16384 bytes").doesNotContain("kkk");
        assertThat(gateway.raw("/form0", USER + ": " + asBytes("用".repeat(5462))))
                .isEqualTo("400");
    }

    @Test
    void ofRepeatedValuesTheFirstThatIsNotBlankCounts() {
        for (String user : keys("u", 8)) {
            assertThat(List.of(
                            gateway.raw("/form0", USER + ": ", "x-user-id: " + user, USER + ": other"),
                            gateway.raw(
                                    "/form0", "Cookie: uid=; =; \"; xuid=1", "Cookie: uid=\"" + user + "\";;uid=other"),
                            gateway.raw("/query?user&user=&user=" + user + "&user=other")))
                    .containsOnly(ring.owner(user));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Cookie: =",
                "Cookie: ;;;",
                "Cookie: uid",
                "Cookie: uid=\"",
                "Cookie: uid=a=b, c d",
                "Cookie: uid=\u00ff\u00c3",
                "X-User-Id: \u00ff\u00fe%zz"
            })
    void aMalformedValueIsStillServed(String header) {
        assertThat(gateway.raw("/form0", header)).startsWith("node-");
    }
}
