package dev.gatewaylb.ring.internal.affinity;

import static dev.gatewaylb.ring.internal.affinity.FuzzTargets.NOW;
import static dev.gatewaylb.ring.internal.affinity.FuzzTargets.SESSION;
import static dev.gatewaylb.ring.internal.affinity.FuzzTargets.headers;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.route.KeyExpression;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.pin.Pin;
import io.netty.handler.codec.http.cookie.ClientCookieEncoder;
import io.netty.handler.codec.http.cookie.DefaultCookie;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Our parsers, on seeded random input and on the inputs that Jazzer found. */
class ParserPropertiesTest {

    static final int RUNS = 500;

    /** A fuzz target, and pieces of its language to make input from. */
    @SuppressWarnings("ImmutableEnumChecker") // The checks are static methods.
    enum Target {
        KEY_EXPRESSION("keyExpression", FuzzTargets::keyExpression, "header:|cookie:|path|ip|bean:|X-a|,|+|:| |é|\0"),
        ARGUMENTS(
                "arguments",
                FuzzTargets::arguments,
                "\nttl=|\nmaxPins=|\nload-factor=|key=ip|\nkey.0=|\nlearn[0].cookie=|PT|99999999999|1|0|.|-|d|ms|off"),
        SEALED_COOKIE("sealedCookie", FuzzTargets::sealedCookie, "AQ|AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA|=|-|_|é|\0"),
        SEALED_ID(
                "sealedId",
                FuzzTargets::sealedId,
                "r1.|n--bz1ZhGJyTdAdSiQ6WMDzHe0Q3_Jt2JwCYNza_n2g|.|9F2C.node1|=|é|\0"),
        ISSUED_ID("issuedId", FuzzTargets::issuedId, "sid=|\"sid\"|:|\"|a|&| |\\|%|; Max-Age=0|é"),
        JSON_BODY(
                "jsonBody",
                FuzzTargets::jsonBody,
                "{\"a\":[|\ndata:{\"a\":[|\ndata:|\"|x|1|-|.|e|,|]}|\\|\\u00|\n|\r|é| "),
        LOCATION("location", FuzzTargets::location, "/files/|http:|//|..|/|?id=|%|%2|#|;|[|:|{|a|é| "),
        COOKIE_HEADER("cookieHeader", FuzzTargets::cookieHeader, "sid=|sid|;|=|\"| |&|%|%2|+|a|é|\u2003|\0"),
        SET_COOKIE_HEADER(
                "setCookieHeader",
                FuzzTargets::setCookieHeader,
                "\nsid=|a|\"|; Max-Age=|; Expires=|; Path=|-|0|31 Feb 1970| 99:00:00|public|private|s-maxage|=|,");

        final String method;
        final Consumer<byte[]> check;
        final String pieces;

        Target(String method, Consumer<byte[]> check, String pieces) {
            this.method = method;
            this.check = check;
            this.pieces = pieces;
        }

        void holdsFor(byte[] input) {
            assertThatCode(() -> check.accept(input))
                    .as("%s of base64 %s", method, Base64.getEncoder().encodeToString(input))
                    .doesNotThrowAnyException();
        }
    }

    final Random random = new Random(20300101);

    String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    /** From one to {@code most} of the pieces, which bars separate. */
    String text(String pieces, int most) {
        String[] choices = pieces.split("\\|", -1);
        return Stream.generate(() -> pick(choices))
                .limit(1 + random.nextInt(most))
                .collect(Collectors.joining());
    }

    String sloppy(String word) {
        return pick("", " ") + pick(word.toLowerCase(Locale.ROOT), word.toUpperCase(Locale.ROOT)) + pick("", "  ");
    }

    @ParameterizedTest
    @EnumSource
    void jazzersInputsStayHarmless(Target target) throws IOException {
        List<String> inputs = Files.readAllLines(Path.of("src/test/resources/fuzz", target.method + ".txt"));
        assertThat(inputs).isNotEmpty();
        inputs.forEach(line -> target.holdsFor(Base64.getDecoder().decode(line)));
    }

    @ParameterizedTest
    @EnumSource
    void randomInputIsHarmless(Target target) {
        for (int run = 0; run < RUNS; run++) {
            target.holdsFor(text(target.pieces, 8).stripLeading().getBytes(UTF_8));
        }
    }

    @Test
    void aKeyReadsTheSameInAnyCaseSpacingAndShape() {
        for (int run = 0; run < RUNS; run++) {
            List<List<KeySource>> meant = new ArrayList<>();
            Map<String, String> asList = new HashMap<>();
            Map<String, String> asShortcut = new HashMap<>();
            List<String> written = new ArrayList<>();
            for (int i = 0, count = 1 + random.nextInt(12); i < count; i++) {
                List<KeySource> sources = Stream.generate(this::source)
                        .limit(1 + random.nextInt(2))
                        .toList();
                String text = sources.stream()
                        .map(each -> sloppy(each.kind().name()) + (each.name().isEmpty() ? "" : ": " + each.name()))
                        .collect(Collectors.joining("+"));
                meant.add(sources);
                written.add(text);
                asList.put(pick("key.%d", "key[%d]", "KEY.%d").formatted(i), text);
                asShortcut.put("_genkey_" + i, text);
            }
            for (Map<String, String> raw : List.of(Map.of("key", String.join(",", written)), asList, asShortcut)) {
                assertThat(RouteConfig.DEFAULT.with(raw, "").key().alternatives())
                        .as("%s", raw)
                        .isEqualTo(meant);
            }
        }
    }

    KeySource source() {
        List<KeySource.Kind> kinds = List.of(KeySource.Kind.values());
        KeySource.Kind kind = kinds.get(random.nextInt(kinds.size()));
        return new KeySource(
                kind,
                switch (kind) {
                    case HOST, IP, PRINCIPAL -> "";
                    case PATH -> pick("", "room");
                    case BODY -> "/" + text("X|a|-|_|.|9", 6);
                    default -> text("X|a|-|_|.|9", 6);
                });
    }

    @Test
    void differentPartsNeverJoinIntoOneKey() {
        KeyExpression key = KeyExpression.parse(new Setting("key", "path:a+path:b"));
        Map<String, Map<String, String>> seen = new HashMap<>();
        for (int run = 0; run < 4 * RUNS; run++) {
            Map<String, String> parts = Map.of("a", text("x|+|\\", 3), "b", text("x|+|\\", 3));
            RequestView request = (RequestView) Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {RequestView.class},
                    (proxy, pathVariable, name) -> parts.get((String) name[0]));
            assertThat(seen.computeIfAbsent(key.read(request, false), joined -> parts))
                    .isEqualTo(parts);
        }
    }

    @Test
    void aDurationMeansTheSameInEverySpelling() {
        Map<String, Duration> units = Map.of(
                "ms", Duration.ofMillis(1),
                "s", Duration.ofSeconds(1),
                "m", Duration.ofMinutes(1),
                "h", Duration.ofHours(1),
                "d", Duration.ofDays(1));
        for (int run = 0; run < RUNS; run++) {
            String unit = pick("ms", "s", "m", "h", "d");
            int amount = 1 + random.nextInt(3650);
            Duration meant = units.get(unit).multipliedBy(amount);
            assertThat(new Setting("ttl", amount + sloppy(unit)).duration()).isEqualTo(meant);
            assertThat(new Setting("ttl", sloppy(meant.toString())).duration()).isEqualTo(meant);
        }
    }

    @Test
    void aCookieThatNettyWroteIsReadBack() {
        for (int run = 0; run < RUNS; run++) {
            String value = text("a|Z|0|=|.|%|/|+|:", 12);
            DefaultCookie wanted = new DefaultCookie("sid", value);
            wanted.setWrap(random.nextBoolean());
            String line = ClientCookieEncoder.STRICT.encode(
                    new DefaultCookie(pick("xsid", "SID", "sid2"), "sid=no"), wanted, new DefaultCookie("z", "1"));
            assertThat(RequestText.cookie(headers("Cookie", "a=1", line), "sid"))
                    .as(line)
                    .isEqualTo(value);
        }
    }

    @Test
    void aCookieInUtf8IsTheKeyThatItsTextWouldBe() {
        for (int run = 0; run < RUNS; run++) {
            String value = text("a|à|é|Å|你|😀", 6);
            String line = "sid=" + new String(value.getBytes(UTF_8), ISO_8859_1);
            assertThat(RequestText.cookie(headers("Cookie", line), "sid")).isEqualTo(value);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "EEE, dd MMM yyyy HH:mm:ss 'GMT'",
                "EEE, d MMM yyyy HH:mm:ss 'GMT'",
                "EEE, dd-MMM-yyyy HH:mm:ss 'GMT'",
                "EEEE, dd-MMM-yy HH:mm:ss 'GMT'",
                "EEE MMM ppd HH:mm:ss yyyy"
            })
    void aCookieIsDeletedByAPastDateUnlessItHasAMaxAge(String form) {
        DateTimeFormatter dates = DateTimeFormatter.ofPattern(form, Locale.US).withZone(ZoneOffset.UTC);
        for (int run = 0; run < RUNS; run++) {
            long seconds = random.nextInt(-1_000_000_000, 1_000_000_000) >> random.nextInt(31);
            String line = "sid=abc; Path=/;" + sloppy("Expires") + '='
                    + dates.format(Instant.ofEpochMilli(NOW).plusSeconds(seconds));
            assertThat(issued(line)).as(line).isEqualTo(seconds > 0 ? "abc" : IssuedId.DELETED);
            assertThat(issued(line + "; Max-Age=" + -seconds))
                    .as(line)
                    .isEqualTo(seconds < 0 ? "abc" : IssuedId.DELETED);
        }
    }

    static String issued(String line) {
        return IssuedId.in(headers("Set-Cookie", "other=; Max-Age=0", line), SESSION, NOW);
    }

    @Test
    void noChangedOrCutCookieOpens() {
        CookieSeal seal = new CookieSeal(List.of(new byte[32]));
        byte[] scope = CookieAffinity.scope("cart", "cart");
        String sealed =
                seal.seal(new Pin("127.0.0.1:9001", 1, 2), CookieReach.LEAST, 0, scope, new byte[CookieSeal.RANDOM]);
        assertThat(seal.open(sealed, scope)).isNotNull();
        for (int at = 0; at < sealed.length(); at++) {
            assertThat(seal.open(sealed.substring(0, at), scope)).isNull();
            for (int change = 0; change < 4; change++) {
                char other = (char) (sealed.charAt(at) ^ random.nextInt(1, 64));
                assertThat(seal.open(sealed.substring(0, at) + other + sealed.substring(at + 1), scope))
                        .isNull();
            }
        }
    }

    @Test
    void hugeInputIsRefusedOrReadWithoutHarm() {
        for (Target target : Target.values()) {
            for (String piece : target.pieces.split("\\|", -1)) {
                target.holdsFor(piece.repeat(8192 / piece.length()).getBytes(UTF_8));
            }
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> KeyExpression.parse(new Setting("key", "ip,".repeat(33))))
                .withMessageContaining("at most 32 sources");
    }
}
