package dev.gatewaylb.ring.internal.route;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The POM keeps Spring Security from this module's tests. */
class WithoutSecurityTest {

    @Test
    void aClaimIsRefusedAsAKey() {
        KeySourceCheck check = new KeySourceCheck(List.of(), bean -> {});

        assertThatIllegalArgumentException()
                .isThrownBy(() -> check.check("key", KeySource.parse("claim:tenant")))
                .withMessageContainingAll("claim:tenant", "spring-boot-starter-oauth2-resource-server");
    }
}
