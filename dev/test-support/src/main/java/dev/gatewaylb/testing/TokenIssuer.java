package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.okJson;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.interfaces.RSAPublicKey;
import java.util.Arrays;
import java.util.Base64;

/** An OpenID issuer on loopback, which publishes its key and signs JWTs for the audience {@code shop}. */
final class TokenIssuer implements AutoCloseable {

    private final Backend server = new Backend("issuer");
    private final KeyPair keys;

    TokenIssuer() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
        generator.initialize(2048);
        keys = generator.generateKeyPair();
        RSAPublicKey key = (RSAPublicKey) keys.getPublic();
        publish("/.well-known/openid-configuration", "{'issuer':'%1$s','jwks_uri':'%1$s/keys'}".formatted(uri()));
        publish(
                "/keys",
                "{'keys':[{'kty':'RSA','alg':'RS256','n':'%s','e':'%s'}]}"
                        .formatted(encode(key.getModulus()), encode(key.getPublicExponent())));
    }

    private void publish(String path, String json) {
        server.wireMock().stubFor(get(path).willReturn(okJson(json.replace('\'', '"'))));
    }

    String uri() {
        return "http://" + server.address();
    }

    /** {@code claims} are members of a JSON object, in single quotes. */
    String sign(String claims) {
        String content =
                encode("{'alg':'RS256'}") + '.' + encode("{'iss':'%s','aud':'shop',%s}".formatted(uri(), claims));
        try {
            Signature signature = Signature.getInstance("SHA256withRSA");
            signature.initSign(keys.getPrivate());
            signature.update(content.getBytes(StandardCharsets.US_ASCII));
            return content + '.' + encode(signature.sign());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String encode(String json) {
        return encode(json.replace('\'', '"').getBytes(StandardCharsets.UTF_8));
    }

    private static String encode(BigInteger number) {
        byte[] signed = number.toByteArray();
        return encode(Arrays.copyOfRange(signed, signed[0] == 0 ? 1 : 0, signed.length));
    }

    private static String encode(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    @Override
    public void close() {
        server.close();
    }
}
