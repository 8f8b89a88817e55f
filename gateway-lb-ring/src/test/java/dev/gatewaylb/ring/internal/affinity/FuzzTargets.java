package dev.gatewaylb.ring.internal.affinity;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.JsonIdScanner;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.NamedIdScanner;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.http.SharedCaches;
import dev.gatewaylb.ring.internal.route.KeyExpression;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.pin.Pin;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.pattern.PathPatternParser;

/** What must hold of each parser for any input. {@code .ci/fuzz} runs one of these methods under Jazzer. */
public final class FuzzTargets {

    static final long NOW = Instant.parse("2030-01-01T00:00:00Z").toEpochMilli();
    static final KeySource SESSION = new KeySource(KeySource.Kind.COOKIE, "sid");

    private static final CookieSeal SEAL = new CookieSeal(List.of(new byte[32]));
    private static final byte[] SCOPE = CookieAffinity.scope("cart", "cart");
    private static final byte[] NONCE = new byte[CookieSeal.RANDOM];
    private static final String SEALED = SEAL.seal(new Pin("127.0.0.1:9001", 1, 2), CookieReach.LEAST, 0, SCOPE, NONCE);

    private static final IdSeal ID_SEAL = new IdSeal(List.of(CookieSealTest.SECRET), CookieSealTest.SCOPE);

    private static Consumer<byte[]> fuzzed;

    private FuzzTargets() {}

    public static void fuzzerInitialize(String[] method) {
        fuzzed = Stream.of(ParserPropertiesTest.Target.values())
                .filter(target -> target.method.equals(method[0]))
                .findFirst()
                .orElseThrow()
                .check;
    }

    public static void fuzzerTestOneInput(byte[] input) {
        fuzzed.accept(input);
    }

    /** It is refused with a reason, or it reads back from its own text. */
    static void keyExpression(byte[] input) {
        KeyExpression key;
        try {
            key = KeyExpression.parse(new Setting("key", new String(input, UTF_8)));
        } catch (IllegalArgumentException refused) {
            explains(refused);
            return;
        }
        assertThat(key.sources()).hasSizeLessThanOrEqualTo(32);
        assertThat(KeyExpression.parse(new Setting("key", key.toString()))).isEqualTo(key);
    }

    /** Lines of {@code name=value} are refused with a reason, or give values that the balancer can use. */
    static void arguments(byte[] input) {
        Map<String, String> raw = new HashMap<>();
        for (String line : new String(input, UTF_8).split("\n", -1)) {
            String[] pair = line.split("=", 2);
            raw.put(pair[0], pair.length == 2 ? pair[1] : null);
        }
        RouteConfig arguments;
        try {
            arguments = RouteConfig.DEFAULT.with(raw, "");
        } catch (IllegalArgumentException refused) {
            explains(refused);
            return;
        }
        assertThat(arguments.ttl()).isBetween(Duration.ofMillis(1), Duration.ofDays(3650));
        assertThat(arguments.maxPins()).isBetween(1L, (long) Integer.MAX_VALUE);
        assertThat(arguments.loadFactor()).isFinite().matches(factor -> factor == 0 || factor > 1);
    }

    /** The input as a cookie, as a change to a real one, and as the identity in one. */
    static void sealedCookie(byte[] input) {
        String text = new String(input, ISO_8859_1);
        assertThat(SEAL.open(text, SCOPE) != null).isEqualTo(text.equals(SEALED));

        byte[] changed = Base64.getUrlDecoder().decode(SEALED);
        for (int i = 0; i < input.length; i++) {
            changed[i % changed.length] ^= input[i];
        }
        String forged = Base64.getUrlEncoder().withoutPadding().encodeToString(changed);
        assertThat(SEAL.open(forged, SCOPE) != null).isEqualTo(forged.equals(SEALED));

        Pin pin = new Pin(new String(Arrays.copyOf(input, Math.min(input.length, 255)), UTF_8), input.length, NOW);
        String sealed = SEAL.seal(pin, CookieReach.LEAST, 0, SCOPE);
        assertThat(SEAL.open(sealed, SCOPE).pin()).isEqualTo(pin);
        assertThat(SEAL.open(sealed, input) != null).isEqualTo(Arrays.equals(input, SCOPE));
    }

    /** The input as an id, as a change to a sealed one, and as the backend's id in one. */
    static void sealedId(byte[] input) {
        String text = new String(input, ISO_8859_1);
        assertThat(ID_SEAL.open(text) != null).isEqualTo(text.equals(IdSealTest.FORMAT_1));

        char[] changed = IdSealTest.FORMAT_1.toCharArray();
        for (int i = 0; i < input.length; i++) {
            changed[i % changed.length] ^= (char) (input[i] & 0xFF);
        }
        String forged = new String(changed);
        assertThat(ID_SEAL.open(forged) != null).isEqualTo(forged.equals(IdSealTest.FORMAT_1));

        String id = text + 'x';
        String prefix = ID_SEAL.prefix(IdSealTest.CONTENT, id);
        assertThat(prefix).matches("[\\w.-]{47}");
        assertThat(ID_SEAL.open(prefix + id)).isEqualTo(IdSealTest.CONTENT);
    }

    /** A body passes whole, with at most one prefix, however it is cut. The id in a cookie gets nothing but that. */
    static void issuedId(byte[] input) {
        String prefix = "\u00ffSEAL";
        String text = new String(input, ISO_8859_1).replace(prefix, "");
        Set<String> results = new HashSet<>();
        for (int step : List.of(1, 7, Integer.MAX_VALUE / 2)) {
            IdScanner scanner = new NamedIdScanner("sid", new HttpHeaders(), id -> completedFuture(prefix));
            StringBuilder passed = new StringBuilder();
            for (int at = 0; at < text.length(); at += step) {
                byte[] chunk =
                        text.substring(at, Math.min(text.length(), at + step)).getBytes(ISO_8859_1);
                passed.append(new String(scanner.next(chunk).join(), ISO_8859_1));
            }
            results.add(passed + new String(scanner.end().join(), ISO_8859_1));
        }
        assertThat(results)
                .singleElement()
                .satisfies(passed -> assertThat(passed.replaceFirst(prefix, "")).isEqualTo(text));

        HttpHeaders response = headers("Set-Cookie", text);
        String id = IssuedId.in(response, SESSION, NOW);
        IssuedId.prefix(response, SESSION, NOW, any -> "r1.");
        assertThat(IssuedId.in(response, SESSION, NOW)).isEqualTo(id == null || id.isEmpty() ? id : "r1." + id);
    }

    /** A body or a stream passes unchanged, and yields the same ids however it is cut. */
    static void jsonBody(byte[] input) {
        for (String type : List.of("application/json", "text/event-stream")) {
            Set<List<String>> results = new HashSet<>();
            for (int step : List.of(1, 7, Integer.MAX_VALUE / 2)) {
                List<String> ids = new ArrayList<>();
                IdScanner scanner =
                        new JsonIdScanner("/a/0", headers("Content-Type", type), id -> completedFuture(ids.add(id)));
                for (int at = 0; at < input.length; at += step) {
                    byte[] chunk = Arrays.copyOfRange(input, at, Math.min(input.length, at + step));
                    assertThat(scanner.next(chunk.clone()).join()).isEqualTo(chunk);
                }
                assertThat(ids).noneMatch(String::isBlank);
                results.add(ids);
            }
            assertThat(results).hasSize(1);
        }
    }

    /** Any {@code Location} yields an id or none. */
    static void location(byte[] input) {
        HttpHeaders response = headers("Location", new String(input, ISO_8859_1));
        RequestView request = (RequestView) Proxy.newProxyInstance(
                FuzzTargets.class.getClassLoader(),
                new Class<?>[] {RequestView.class},
                (proxy, originalPath, none) -> "/files/");
        for (String sent : List.of("path:id", "query:id")) {
            IdPlaces places = new IdPlaces(
                    KeySource.parse(sent),
                    KeySource.parse("header:Location"),
                    List.of(PathPatternParser.defaultInstance.parse("/files/{id}")));
            assertThat(Stream.ofNullable(places.issuedBy(request, response, NOW)))
                    .noneMatch(String::isBlank);
        }
    }

    /** No neighbour hides a cookie or a query parameter, and no value is blank. */
    static void cookieHeader(byte[] input) {
        String text = new String(input, ISO_8859_1);
        List<String> found = RequestText.cookies(headers("Cookie", text + "; sid=last"), "sid", Integer.MAX_VALUE);
        assertThat(found)
                .endsWith("last")
                .allMatch(value -> !value.isEmpty() && value.strip().equals(value) && !value.contains(";"));
        assertThat(RequestText.query(text + "&sid=last", "sid")).isNotBlank();
    }

    /** A learned id is the key that the client's cookie will give, and no shared cache may keep the response. */
    static void setCookieHeader(byte[] input) {
        String[] lines = new String(input, ISO_8859_1).split("\n", -1);
        String id = IssuedId.in(headers("Set-Cookie", lines), SESSION, NOW);
        if (id != null && !id.equals(IssuedId.DELETED)) {
            assertThat(Stream.of(lines)
                            .map(line -> RequestText.cookie(headers("Cookie", line.split(";", -1)[0]), "sid")))
                    .contains(id);
        }
        assertThat(Stream.of(SharedCaches.privately(List.of(lines)).split(",", -1))
                        .map(directive -> directive.split("=", -1)[0].strip().toLowerCase(Locale.ROOT)))
                .startsWith("private")
                .containsOnlyOnce("private")
                .doesNotContain("public", "s-maxage");
    }

    static HttpHeaders headers(String name, String... lines) {
        HttpHeaders headers = new HttpHeaders();
        headers.addAll(name, List.of(lines));
        return headers;
    }

    /** Our own error, which says what would be right, on one line of bounded length. */
    private static void explains(IllegalArgumentException refused) {
        assertThat(refused).isExactlyInstanceOf(IllegalArgumentException.class);
        assertThat(refused.getMessage())
                .containsAnyOf("but must be", "the arguments are", "give it once")
                .doesNotContainPattern("\\p{Cc}")
                .hasSizeLessThan(1000);
    }
}
