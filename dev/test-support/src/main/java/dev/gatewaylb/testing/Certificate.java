package dev.gatewaylb.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;

/** A new self-signed certificate for 127.0.0.1, and its key. */
public final class Certificate {

    private static final String PASSWORD = "password";

    private final KeyStore store;
    private final KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");

    public Certificate() throws IOException, GeneralSecurityException {
        Path directory = Files.createTempDirectory("tls");
        Path file = directory.resolve("keys.p12");
        new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=localhost",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        file.toString())
                .start()
                .onExit()
                .join();
        store = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
        keys.init(store, PASSWORD.toCharArray());
        Files.delete(file);
        Files.delete(directory);
    }

    public KeyManager[] keyManagers() {
        return keys.getKeyManagers();
    }

    /** Writes the certificate alone, for a client to trust. */
    public Path writePem(Path file) throws IOException, GeneralSecurityException {
        String encoded = Base64.getMimeEncoder()
                .encodeToString(
                        store.getCertificate(store.aliases().nextElement()).getEncoded());
        return Files.writeString(file, "-----BEGIN CERTIFICATE-----\n" + encoded + "\n-----END CERTIFICATE-----\n");
    }
}
