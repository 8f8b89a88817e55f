package dev.gatewaylb.integration.webmvc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.http.Claims;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.DefaultOAuth2AuthenticatedPrincipal;
import org.springframework.security.oauth2.core.OAuth2AccessToken;
import org.springframework.security.oauth2.core.oidc.OidcIdToken;
import org.springframework.security.oauth2.core.oidc.user.DefaultOidcUser;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.BearerTokenAuthentication;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;

/** Which claim a name means, in each kind of authentication that has claims. */
class ClaimsTest {

    static final Map<String, Object> CLAIMS = Map.of(
            "sub", "ada",
            "org", Map.of("id", 42L, "unit", Map.of("name", "north")),
            "https://example.com/tenant", "acme",
            "https://example.com/app", Map.of("plan", "gold"),
            "one", List.of("only"),
            "two", List.of("x", "y"));

    static final Jwt JWT = new Jwt("token", null, null, Map.of("alg", "RS256"), CLAIMS);

    static Authentication loggedIn(Object principal, Object credentials) {
        return UsernamePasswordAuthenticationToken.authenticated(principal, credentials, List.of());
    }

    @ParameterizedTest
    @CsvSource({
        "sub, ada",
        "org.id, 42",
        "org.unit.name, north",
        "https://example.com/tenant, acme",
        "https://example.com/app.plan, gold",
        "one, only",
        "two,",
        "org,",
        "org.,",
        "sub.id,",
        "SUB,"
    })
    void aNameFindsASingleValue(String name, String value) {
        assertThat(Claims.read(new JwtAuthenticationToken(JWT, List.of()), name))
                .isEqualTo(value);
    }

    @Test
    void anOpaqueTokenAnOidcUserAndAPrincipalOfOnesOwnHaveClaims() {
        assertThat(List.of(
                        new BearerTokenAuthentication(
                                new DefaultOAuth2AuthenticatedPrincipal(CLAIMS, List.of()),
                                new OAuth2AccessToken(OAuth2AccessToken.TokenType.BEARER, "opaque", null, null),
                                List.of()),
                        loggedIn(new DefaultOidcUser(List.of(), new OidcIdToken("id", null, null, CLAIMS)), ""),
                        loggedIn("own", JWT)))
                .allSatisfy(user -> assertThat(Claims.read(user, "org.id")).isEqualTo("42"));
    }

    @Test
    void nobodyElseHas() {
        assertThat(Claims.read(new JwtAuthenticationToken(JWT), "sub")).isNull();
        assertThat(Claims.read(loggedIn("ada", "password"), "sub")).isNull();
        assertThat(Claims.read(() -> "ada", "sub")).isNull();
    }
}
