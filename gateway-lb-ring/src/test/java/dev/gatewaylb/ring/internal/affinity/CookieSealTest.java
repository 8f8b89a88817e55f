package dev.gatewaylb.ring.internal.affinity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.http.SharedCaches;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The cookie is a stored format: these values must open in every later release. */
class CookieSealTest {

    static final byte[] SECRET = Base64.getDecoder().decode("AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=");
    static final byte[] SCOPE = CookieAffinity.scope("cart", "shop");
    static final Pin PIN = new Pin("10.0.0.7:8080", 1_900_000_000_000L, 1_900_000_060_000L);

    /** Made with Node's crypto module from the format's description, with the bytes 100 to 123 as salt and nonce. */
    static final String FORMAT_1 =
            "AWRlZmdoaWprbG1ub3BxcnN0dXZ3eHl6e07spJL1XVjPx5q1PLOqMh4zFkk2fAQVzlqLW11hNrfhN0PWlTVLMt3haoSQXBHZslKWKLxzws7rzDszha9g7pTHZTFXY2h5zRa8GmslS0dL";

    /** The same with a reach: SameSite=None, partitioned, a domain of three labels, and a day. */
    static final String WITH_REACH =
            "AWRlZmdoaWprbG1ub3BxcnN0dXZ3eHl6e07spJL1XVjPx5q1PLOqMh4zFkk2fAQVzlqLW11hNrfjNkDWlTTxVyR1aoSQXBHZslKWKLxzws7rzDszha9g7pToJ169x6dKXZCv_Hpz00Du";

    static final long TAG = 0x0102030405060708L;

    /** The same with that reach and this tag. */
    static final String WITH_TAG =
            "AWRlZmdoaWprbG1ub3BxcnN0dXZ3eHl6e07spJL1XVjPx5q1PLOqMh4zFkk2fAQVzlqLW11hNrfjNkDWlTTxVyR1aoWSXxXctFWeKLxzws7rzDszha9g7pT-af165c7lgPe-tCyV3Y95";

    final CookieSeal seal = new CookieSeal(List.of(SECRET));

    @Test
    void formatOneIsFixed() {
        byte[] fresh = new byte[CookieSeal.RANDOM];
        for (int i = 0; i < fresh.length; i++) {
            fresh[i] = (byte) (100 + i);
        }
        assertThat(seal.seal(PIN, CookieReach.LEAST, 0, SCOPE, fresh)).isEqualTo(FORMAT_1);
        assertThat(seal.open(FORMAT_1, SCOPE)).isEqualTo(new CookieSeal.Opened(PIN, CookieReach.LEAST, 0, true));
        CookieReach reach = new CookieReach(CookieSettings.SameSite.NONE, true, 3, 1_900_086_400_000L);
        assertThat(seal.open(seal.seal(PIN, reach, 0, SCOPE), SCOPE).reach()).isEqualTo(reach);
        assertThat(seal.seal(PIN, reach, 0, SCOPE, fresh)).isEqualTo(WITH_REACH);
        assertThat(seal.open(WITH_REACH, SCOPE)).isEqualTo(new CookieSeal.Opened(PIN, reach, 0, true));
        assertThat(seal.open(seal.seal(PIN, reach, TAG, SCOPE), SCOPE).tag()).isEqualTo(TAG);
        assertThat(seal.seal(PIN, reach, TAG, SCOPE, fresh)).isEqualTo(WITH_TAG);
        assertThat(seal.open(WITH_TAG, SCOPE)).isEqualTo(new CookieSeal.Opened(PIN, reach, TAG, true));
        assertThat(CookieAffinity.name("ring", SCOPE)).isEqualTo("ring-ce6d86bf5f");
    }

    @Test
    void itIsBoundToItsServiceAndGroup() {
        assertThat(seal.open(FORMAT_1, CookieAffinity.scope("cart", "other"))).isNull();
        assertThat(seal.open(FORMAT_1, CookieAffinity.scope("other", "shop"))).isNull();
        assertThat(seal.open(FORMAT_1, CookieAffinity.scope("carts", "hop"))).isNull();
    }

    @Test
    void anOlderSecretOpensItAndSaysSo() {
        assertThat(new CookieSeal(List.of(new byte[32], SECRET)).open(FORMAT_1, SCOPE))
                .isEqualTo(new CookieSeal.Opened(PIN, CookieReach.LEAST, 0, false));
        assertThat(new CookieSeal(List.of(new byte[32])).open(FORMAT_1, SCOPE)).isNull();
    }

    @Test
    void cookiesOfOnePinShareNothingAndHideItsLength() {
        List<String> cookies = Stream.generate(() -> seal.seal(PIN, CookieReach.LEAST, 0, SCOPE))
                .limit(1000)
                .toList();
        assertThat(cookies.stream().map(cookie -> cookie.substring(2, 17)))
                .as("salts")
                .doesNotHaveDuplicates();
        assertThat(seal.seal(new Pin("a", 0, 0), CookieReach.LEAST, 0, SCOPE)).hasSameSizeAs(FORMAT_1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                         | private
            no-store                                   | private, no-store
            PUBLIC,S-MaxAge=60,max-age=5               | private, max-age=5
            private="Set-Cookie, X-Other", immutable   | private, immutable
            x-public-thing, no-cache                   | private, x-public-thing, no-cache
            """)
    void aResponseWithACookieIsPrivate(String backends, String sent) {
        assertThat(SharedCaches.privately(List.of(backends))).isEqualTo(sent);
    }
}
