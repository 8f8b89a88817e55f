package dev.gatewaylb.testing;

import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@code ip} and {@code host} keys and the cookie's {@code Secure}, under each way to trust a proxy. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class ProxyContract {

    private static final String FOR = "X-Forwarded-For: ";
    private static final String HOST = "X-Forwarded-Host: ";
    private static final String HTTPS = "X-Forwarded-Proto: https";

    /** Two keys that differ have the same owner half the time, so each form is tried with this many clients. */
    private static final int CLIENTS = 8;

    @AutoClose
    private final Backend a = new Backend("A");

    @AutoClose
    private final Backend b = new Backend("B");

    private final String prefix;

    /** {@code stack} is {@code webflux} or {@code webmvc}. */
    protected ProxyContract(String stack) {
        this.prefix = "spring.cloud.gateway.server." + stack;
    }

    protected final TestGateway start(String... properties) {
        return TestGateway.of("gateway.ring: { defaults.sticky: none, secrets: " + SessionFixture.SECRET + " }\n"
                        + prefix + ".routes:\n"
                        + (route("ip", "Ring=ip")
                                        + route("host", "Ring=host")
                                        + route("key", "'Ring=header:" + Client.USER + "'")
                                        + route("cookie", "{ name: Ring, args: { sticky: cookie } }"))
                                .replaceAll("lb://\\w+", "lb://cart"))
                .properties(properties)
                .service("cart", a.instance("ring-id", "A"), b.instance("ring-id", "B"))
                .unobserved()
                .start();
    }

    private static List<String> answers(IntFunction<String> client) {
        return IntStream.rangeClosed(1, CLIENTS).mapToObj(client).toList();
    }

    /** Each client, whose number stands for the {@code #}, reaches the instance that owns its key. */
    protected static void assertKey(TestGateway gateway, String path, String key, String... headerLines) {
        List<String> owners = answers(i -> gateway.backendOf("/key", key.replace("#", "" + i)));
        assertThat(owners).containsOnly(key.contains("#") ? new String[] {"A", "B"} : new String[] {owners.get(0)});
        assertThat(answers(i -> gateway.raw(
                        path,
                        Arrays.stream(headerLines)
                                .map(line -> line.replace("#", "" + i))
                                .toArray(String[]::new))))
                .as("%s for %s", key, List.of(headerLines))
                .isEqualTo(owners);
    }

    private static String cookie(TestGateway gateway, String... headerLines) {
        List<String> headers = new ArrayList<>();
        Arrays.stream(headerLines).forEach(line -> headers.addAll(List.of(line.split(": ", 2))));
        return gateway.get("/cookie", headers.toArray(String[]::new))
                .headers()
                .firstValue("Set-Cookie")
                .orElseThrow();
    }

    protected static void assertBelieved(TestGateway gateway) {
        for (String form : List.of(
                "203.0.113.#",
                "203.0.113.#:512#",
                "::ffff:203.0.113.#",
                "[::ffff:203.0.113.#]:512#",
                "203.0.113.#, 127.0.0.1")) {
            assertKey(gateway, "/ip", "203.0.113.#", FOR + form);
        }
        for (String form : List.of("2001:db8::#", "[2001:db8::#]:400#", "2001:DB8:0:0:0:0:0:#")) {
            assertKey(gateway, "/ip", "2001:db8:0:0:0:0:0:#", FOR + form);
        }
        assertKey(gateway, "/ip", "127.0.0.1", "X-Other: #");

        assertKey(gateway, "/host", "shop#.example", FOR + "203.0.113.7", HOST + "Shop#.example.:8443");
        assertKey(gateway, "/host", "shop#.example", FOR + "203.0.113.7", "Host: shop#.example.");

        assertThat(cookie(gateway, FOR + "203.0.113.7", HTTPS)).contains("Secure");
        assertThat(cookie(gateway, FOR + "203.0.113.7")).doesNotContain("Secure");
    }

    protected static void assertStandardHeaderBelieved(TestGateway gateway) {
        String header = "Forwarded: for=\"203.0.113.#:512#\";host=shop#.example.;proto=https, for=127.0.0.1";
        assertKey(gateway, "/ip", "203.0.113.#", header);
        assertKey(gateway, "/host", "shop#.example", header);
        assertThat(cookie(gateway, header.replace("#", "1"))).contains("Secure");
    }

    protected static void assertIgnored(TestGateway gateway) {
        for (String[] forged : new String[][] {
            {FOR + "10.0.0.#", HOST + "shop#.example", HTTPS},
            {"Forwarded: for=10.0.0.#;host=shop#.example;proto=https"}
        }) {
            assertKey(gateway, "/ip", "127.0.0.1", forged);
            assertKey(gateway, "/host", "localhost", forged);
            assertThat(cookie(gateway, forged)).doesNotContain("Secure");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "10\\.0\\.0\\.\\d+"})
    void aClientThatIsNoTrustedProxyForgesNothing(String trusted) {
        try (TestGateway gateway = trusted.isEmpty() ? start() : start(prefix + ".trusted-proxies=" + trusted)) {
            assertIgnored(gateway);
        }
    }

    @Test
    void theGatewaysTrustedProxiesAreBelieved() {
        try (TestGateway gateway = start(prefix + ".trusted-proxies=127\\.0\\.0\\.1")) {
            assertBelieved(gateway);
            assertStandardHeaderBelieved(gateway);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"native", "framework"})
    void theServersStrategyIsFollowed(String strategy) {
        try (TestGateway gateway = start("server.forward-headers-strategy=" + strategy)) {
            assertBelieved(gateway);
        }
    }
}
