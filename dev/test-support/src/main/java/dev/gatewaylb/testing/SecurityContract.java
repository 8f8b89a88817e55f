package dev.gatewaylb.testing;

import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.SpringBootVersion;

/** config/security.yml with its Java file, as a user copies them: claims as keys, and who may use the endpoint. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SecurityContract {

    private static final Path CONFIG = Path.of("../../../config");
    private static final String AUTHORIZATION = "Authorization";
    private static final String OPERATOR = basic("operator:secret");
    private static final String CART = "/actuator/ring/services/cart";
    private static final List<String> NAMES = Client.keys("n", 16);

    @AutoClose
    private final Backend a = new Backend("A");

    @AutoClose
    private final Backend b = new Backend("B");

    @AutoClose
    private final TokenIssuer issuer = new TokenIssuer();

    @AutoClose
    private final URLClassLoader recipes;

    @AutoClose
    private final TestGateway gateway;

    /**
     * @param stack {@code webflux} or {@code webmvc}
     * @param recipe the name of the class in {@code config}
     * @param open lets anyone use {@code /open/**}, and looks at no token there
     */
    protected SecurityContract(String stack, String recipe, Class<?> open) throws Exception {
        String yaml = Files.readString(CONFIG.resolve("security.yml"));
        String routes = route("open", "{ name: Ring, args: { key: 'claim:sub', on-missing-key: reject } }")
                + route("key", "'Ring=header:" + Client.USER + "'");
        String testers = route("testers", "'Ring=claim:sub'")
                + "gateway.ring.services.testers.split.match.v2: claim:groups=qa\n";
        recipes = compile(recipe);
        gateway = TestGateway.of(
                        yaml.substring(0, yaml.indexOf("# Stands in")).replace("webflux.routes", stack + ".routes")
                                + routes.replaceAll("lb://\\w+", "lb://cart")
                                + testers)
                .withSecurity()
                .sources(recipes.loadClass("com.example.gateway." + recipe), open)
                .properties(
                        "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuer.uri(),
                        "OPERATOR_PASSWORD={noop}secret")
                .service("testers", a.instance(), b.instance("version", "v2"))
                .service("cart", a.instance("ring-id", "A"), b.instance("ring-id", "B"))
                .start();
    }

    private static URLClassLoader compile(String name) throws IOException {
        String source = Files.readString(CONFIG.resolve(name + ".java"));
        if (SpringBootVersion.getVersion().startsWith("3.")) {
            source = source.replaceFirst("// On Boot 3.5: (.*)\n.*", "import $1;");
        }
        Path directory = Files.createDirectories(Path.of("target/recipes"));
        Path file = Files.writeString(directory.resolve(name + ".java"), source);
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-proc:none", "-d", directory.toString(), file.toString()))
                .isZero();
        return new URLClassLoader(new URL[] {directory.toUri().toURL()}, SecurityContract.class.getClassLoader());
    }

    private static String basic(String credentials) {
        return "Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(StandardCharsets.UTF_8));
    }

    private String bearer(String claims) {
        return "Bearer " + issuer.sign(claims);
    }

    private int drain(boolean drain, String... headers) {
        return gateway.send(gateway.request(CART, headers)
                        .header("Content-Type", "application/json")
                        .POST(BodyPublishers.ofString("{\"instance\": \"A\", \"drain\": " + drain + "}")))
                .statusCode();
    }

    /** As the docs tell a script to. */
    private int drainWithCsrfToken(boolean drain, String authorization) {
        return drain(drain, AUTHORIZATION, authorization, "Cookie", "XSRF-TOKEN=t", "X-XSRF-TOKEN", "t");
    }

    /** The backends that take new sessions. */
    private List<String> takingNewSessions(String prefix) {
        String token = bearer("'sub':'ada'");
        return Client.keys(prefix, 16).stream()
                .map(user -> Client.answer(gateway.get("/key", AUTHORIZATION, token, Client.USER, user)))
                .distinct()
                .sorted()
                .toList();
    }

    @BeforeEach
    void undrain() {
        assertThat(drainWithCsrfToken(false, OPERATOR)).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {"'sub':'ada','org':{'id':'#'}", "'sub':'#'", "'sub':'#','org':{'id':' '}"})
    void aClaimIsTheKey(String claims) {
        String ada = bearer("'sub':'ada'");
        Map<String, String> owners = Client.inParallel(
                2, NAMES, name -> Client.answer(gateway.get("/key", AUTHORIZATION, ada, Client.USER, name)));

        assertThat(owners.values()).containsOnly("A", "B");
        assertThat(Client.inParallel(
                        2,
                        NAMES,
                        name -> Client.answer(gateway.send(
                                gateway.request("/cart/items", AUTHORIZATION, bearer(claims.replace("#", name)))
                                        .POST(BodyPublishers.noBody())))))
                .isEqualTo(owners);
    }

    @Test
    void aTokenThatWasNotVerifiedGivesNoKey() {
        String[] real = bearer("'sub':'ada'").split("\\.", -1);
        String[] other = bearer("'sub':'eve'").split("\\.", -1);
        String forged = real[0] + '.' + real[1] + '.' + other[2];

        assertThat(gateway.get("/cart/", AUTHORIZATION, forged).statusCode()).isEqualTo(401);
        for (String token : List.of(forged, String.join(".", real))) {
            assertThat(gateway.get("/open/", AUTHORIZATION, token).body())
                    .contains("needs a session key, from claim:sub");
        }
    }

    @Test
    void onlyAnOperatorWithTheCsrfTokenDrains() {
        String customer = bearer("'sub':'operator','scope':'OPERATOR'");

        assertThat(drainWithCsrfToken(true, customer)).isEqualTo(401);
        assertThat(drainWithCsrfToken(true, basic("operator:guess"))).isEqualTo(401);
        assertThat(drain(true, AUTHORIZATION, customer)).isEqualTo(403);
        assertThat(drain(true, AUTHORIZATION, OPERATOR)).isEqualTo(403);
        assertThat(drain(true, AUTHORIZATION, OPERATOR, "Cookie", "XSRF-TOKEN=t", "X-XSRF-TOKEN", "other"))
                .isEqualTo(403);
        assertThat(takingNewSessions("before")).containsExactly("A", "B");

        assertThat(drainWithCsrfToken(true, OPERATOR)).isEqualTo(200);
        assertThat(takingNewSessions("after")).containsExactly("B");
    }

    @Test
    void customersSeeOnlyHealthAndOperatorsUseNoRoute() {
        String customer = bearer("'sub':'ada'");

        for (String path : List.of("/actuator", "/actuator/ring", "/actuator/ring/ui", CART)) {
            assertThat(gateway.get(path, AUTHORIZATION, customer).statusCode())
                    .as(path)
                    .isEqualTo(401);
            assertThat(gateway.get(path, AUTHORIZATION, OPERATOR).statusCode())
                    .as(path)
                    .isEqualTo(200);
        }
        assertThat(gateway.get("/actuator/health").body()).contains("\"status\"");
        assertThat(gateway.get("/cart/", AUTHORIZATION, OPERATOR).statusCode()).isEqualTo(401);
    }

    @Test
    void anOperatorExplainsAndDrainsOnThePage() {
        try (Browser browser = Browser.start()) {
            browser.open(
                    URI.create("http://operator:secret@127.0.0.1:" + gateway.port() + "/actuator/ring/ui#service=cart"),
                    1200,
                    false);
            browser.awaitText("#routes", "cart");

            browser.submit("#key", "newcomer");
            browser.awaitText("#explained .lead", "new");

            browser.click("#rows tr:first-child button");
            browser.awaitText("#verdict", "It is not draining");
            browser.click("#drain");
            browser.awaitText("#verdict", "This drain is local");

            assertThat(takingNewSessions("page")).containsExactly("B");
            assertThat(browser.errors()).isEmpty();
        }
    }

    @Test
    void aVerifiedClaimChoosesTheVersion() {
        for (String name : NAMES) {
            String user = "\"sub\": \"" + name + "\", \"groups\": ";
            assertThat(gateway.get("/testers", AUTHORIZATION, bearer(user + "[\"staff\", \"qa\"]"))
                            .body())
                    .isEqualTo("B");
            assertThat(gateway.get("/testers", AUTHORIZATION, bearer(user + "[\"staff\"]"), "groups", "qa")
                            .body())
                    .isEqualTo("A");
        }
    }
}
