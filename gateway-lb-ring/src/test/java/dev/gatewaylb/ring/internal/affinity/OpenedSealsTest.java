package dev.gatewaylb.ring.internal.affinity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.Client;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class OpenedSealsTest {

    static final byte[] SCOPE = CookieSealTest.SCOPE;

    final IdSeal seal = new IdSeal(List.of(CookieSealTest.SECRET), SCOPE);
    final OpenedSeals<IdSeal.Opened> remembered = new OpenedSeals<>(new SecureRandom(), 10);
    final List<String> verified = new ArrayList<>();
    long now = 1_900_000_000_000L;

    String sealed(String id) {
        return seal.prefix(IdSealTest.CONTENT, id) + id;
    }

    IdSeal.Opened open(String value) {
        return remembered.open("cart", value, now, unknown -> {
            verified.add(unknown);
            return seal.open(unknown);
        });
    }

    @Test
    void aValueIsVerifiedOnceInTenMinutes() {
        assertThat(open(sealed("a"))).isEqualTo(IdSealTest.CONTENT);
        now += OpenedSeals.MEMORY.toMillis() - 1;
        assertThat(open(sealed("a"))).isEqualTo(IdSealTest.CONTENT);
        assertThat(verified).hasSize(1);

        now++;
        assertThat(open(sealed("a"))).isEqualTo(IdSealTest.CONTENT);
        assertThat(verified).hasSize(2);
    }

    @Test
    void aRememberedValueVouchesForNoOtherTextOrGroup() {
        String value = sealed("9F2C");
        open(value);

        for (int at = 0; at < value.length(); at++) {
            char[] changed = value.toCharArray();
            changed[at]++;
            assertThat(open(new String(changed))).isNull();
        }
        assertThat(open(value + '\0')).isNull();
        IdSeal other = new IdSeal(List.of(CookieSealTest.SECRET), CookieAffinity.scope("cart", "other"));
        assertThat(remembered.open("other", value, now, other::open)).isNull();
    }

    @Test
    void forgeriesTakeNoRoomAndAFloodPushesNobodyOut() {
        Client.keys("forged", 100).forEach(this::open);
        open(sealed("real"));
        List<String> flood =
                Client.keys("flood", 100).stream().map(this::sealed).toList();
        flood.forEach(this::open);
        verified.clear();

        open(sealed("real"));
        assertThat(flood).allSatisfy(value -> assertThat(open(value)).isEqualTo(IdSealTest.CONTENT));

        assertThat(verified).isEqualTo(flood.subList(9, 100));
    }
}
