package dev.gatewaylb.ring.internal.store.peers;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.NamedParameterSpec;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * TLS 1.3 in which both sides prove that they have a secret. Each secret is the seed of an Ed25519 key, by way of an HMAC of
 * the gateways' service. A gateway signs with the first secret's key, and trusts the keys of all its secrets and no other.
 */
final class PeerKeys {

    private static final String LABEL = "gateway-lb-ring peers 1\0";

    /** The DER of a certificate up to its key: serial number 1, Ed25519, and CN=ring for itself from 2000 to 2049. */
    private static final byte[] BEFORE_KEY = HexFormat.of()
            .parseHex("3081c4" + "3078" + "020101" + "300506032b6570" + "300f310d300b06035504030c0472696e67"
                    + "301e170d3030303130313030303030305a170d3439313233313233353935395a"
                    + "300f310d300b06035504030c0472696e67");

    /** Its own signature stays zero. Trust goes by the key alone, which the handshake proves. */
    private static final byte[] AFTER_KEY = HexFormat.of().parseHex("300506032b6570" + "034100" + "00".repeat(64));

    private final SSLContext context;

    PeerKeys(List<byte[]> secrets, String service) {
        try {
            List<PublicKey> trusted = new ArrayList<>();
            for (byte[] secret : secrets) {
                trusted.add(derive(secret, service).getPublic());
            }
            KeyPair own = derive(secrets.get(0), service);
            char[] noPassword = {};
            // Not PKCS12, whose key derivation takes long and protects nothing in memory.
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry(
                    "ring", own.getPrivate(), noPassword, new X509Certificate[] {certificate(own.getPublic())});
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(store, noPassword);
            context = SSLContext.getInstance("TLSv1.3");
            context.init(keys.getKeyManagers(), new TrustManager[] {new OnlyThese(trusted)}, null);
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("sticky: peers needs TLS 1.3, Ed25519 and HmacSHA256 from the JDK", e);
        }
    }

    /** A stored format: gateways of two releases must come to the same key. */
    static KeyPair derive(byte[] secret, String service) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(secret, "HmacSHA256"));
        KeyPairGenerator generator = KeyPairGenerator.getInstance("Ed25519");
        generator.initialize(NamedParameterSpec.ED25519, new Seed(mac.doFinal((LABEL + service).getBytes(UTF_8))));
        return generator.generateKeyPair();
    }

    /** The JDK has no other way from a private key to its public one. */
    private static final class Seed extends SecureRandom {

        private static final long serialVersionUID = 1;

        private final byte[] bytes;

        Seed(byte[] bytes) {
            this.bytes = bytes;
        }

        @Override
        public void nextBytes(byte[] target) {
            System.arraycopy(bytes, 0, target, 0, target.length);
        }
    }

    private static X509Certificate certificate(PublicKey key) throws CertificateException {
        ByteArrayOutputStream der = new ByteArrayOutputStream();
        Stream.of(BEFORE_KEY, key.getEncoded(), AFTER_KEY).forEach(der::writeBytes);
        return (X509Certificate) CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(der.toByteArray()));
    }

    private record OnlyThese(List<PublicKey> keys) implements X509TrustManager {

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
            if (!keys.contains(chain[0].getPublicKey())) {
                throw new CertificateException("it has none of gateway.ring.secrets, or is of another service");
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
            checkClientTrusted(chain, type);
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }

    /** One that is yet to connect. */
    SSLSocket clientSocket() throws IOException {
        return configured(context.getSocketFactory().createSocket());
    }

    SSLSocket serverSocket(Socket accepted) throws IOException {
        SSLSocket socket = configured(context.getSocketFactory().createSocket(accepted, null, true));
        socket.setNeedClientAuth(true);
        return socket;
    }

    /** Peers talk every second, so a longer silence ends a handshake or a connection that would hang. */
    private static SSLSocket configured(Socket made) throws IOException {
        SSLSocket socket = (SSLSocket) made;
        socket.setEnabledProtocols(new String[] {"TLSv1.3"});
        socket.setSoTimeout(5_000);
        return socket;
    }
}
