package dev.gatewaylb.ring.internal.affinity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.cluster.Identities;
import dev.gatewaylb.testing.Client;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The sealed id is a stored format: these values must open in every later release. */
class IdSealTest {

    static final String ID = "9F2C.node1";
    static final IdSeal.Opened CONTENT = new IdSeal.Opened(0x5ebd9537e0e126dbL, 1_900_000_000_000L);

    /** Made with Node's crypto module from the format's description. */
    static final String FORMAT_1 = "r1.n--bz1ZhGJyTdAdSiQ6WMDzHe0Q3_Jt2JwCYNza_n2g.9F2C.node1";

    final IdSeal seal = new IdSeal(List.of(CookieSealTest.SECRET), CookieSealTest.SCOPE);

    @Test
    void formatOneIsFixed() {
        assertThat(Identities.tokenOf("10.0.0.7:8080")).isEqualTo(CONTENT.token());
        assertThat(seal.prefix(CONTENT, ID) + ID).isEqualTo(FORMAT_1);
        assertThat(seal.open(FORMAT_1)).isEqualTo(CONTENT);
    }

    @Test
    void itIsBoundToItsIdItsGroupAndItsSecret() {
        assertThat(seal.open(FORMAT_1.replace("9F2C", "9F2D"))).isNull();
        assertThat(new IdSeal(List.of(CookieSealTest.SECRET), CookieAffinity.scope("cart", "other")).open(FORMAT_1))
                .isNull();
        assertThat(new IdSeal(List.of(new byte[32]), CookieSealTest.SCOPE).open(FORMAT_1))
                .isNull();
        assertThat(new IdSeal(List.of(new byte[32], CookieSealTest.SECRET), CookieSealTest.SCOPE).open(FORMAT_1))
                .isEqualTo(CONTENT);
    }

    @Test
    void twoSealsDoNotShowThatTheyNameOneInstance() {
        assertThat(Client.keys("id", 1000).stream()
                        .map(id -> seal.prefix(CONTENT, id).substring(25, 35)))
                .doesNotHaveDuplicates();
    }
}
