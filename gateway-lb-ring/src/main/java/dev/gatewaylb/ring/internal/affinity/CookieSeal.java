package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.pin.Pin;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.List;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Seals a pin for a client to carry. Format 1, in unpadded base64url:
 *
 * <pre>
 * version (1) | salt (12) | nonce (12) | AES-256-GCM(created (8) | last used (8) | length (2) | identity | reach | tag (8) | padding)
 * </pre>
 *
 * Each cookie has its own key, an HMAC-SHA256 of its salt under the secret. A random GCM nonce alone is safe for some
 * four billion messages; with the salt, a repeat takes a collision in 192 bits. Padding to 64 bytes hides the
 * identity's length. The {@link CookieReach} and the tag may be left out, and a reader that does not know them takes
 * them for padding.
 */
public final class CookieSeal {

    /**
     * What a cookie says.
     *
     * @param tag tells its session from others, for counting them; 0 if it has none
     * @param current whether the first secret sealed it
     */
    record Opened(Pin pin, CookieReach reach, long tag, boolean current) {}

    static final int RANDOM = 24;

    private static final byte VERSION = 1;
    private static final byte[] LABEL = "gateway-lb-ring cookie 1".getBytes(StandardCharsets.US_ASCII);
    private static final int SALT = 12;
    private static final int HEADER = 1 + RANDOM;
    private static final int FIELDS = 18;
    private static final int BLOCK = 64;
    private static final int TAG = 16;
    private static final int LONGEST = 2048;
    private static final Base64.Encoder ENCODER = Base64.getUrlEncoder().withoutPadding();

    private static final ThreadLocal<Cipher> CIPHER =
            ThreadLocal.withInitial(() -> jdk(() -> Cipher.getInstance("AES/GCM/NoPadding")));
    private static final ThreadLocal<Mac> MAC = ThreadLocal.withInitial(() -> jdk(() -> Mac.getInstance("HmacSHA256")));

    private final List<SecretKeySpec> secrets;

    /** Seeded once; the default generator reads a file, which an event loop must not. */
    private final SecureRandom random = jdk(() -> SecureRandom.getInstance("DRBG"));

    // For all groups together, so that their number does not raise the bound.
    final OpenedSeals<Opened> openedCookies = new OpenedSeals<>(random);
    final OpenedSeals<IdSeal.Opened> openedIds = new OpenedSeals<>(random);

    /** Of the secrets, each of 32 bytes, the first seals and all open. */
    public CookieSeal(List<byte[]> secrets) {
        this.secrets = secrets.stream()
                .map(secret -> new SecretKeySpec(secret, "HmacSHA256"))
                .toList();
        // The first use loads providers and policy files.
        seal(new Pin("", 0, 0), CookieReach.LEAST, 0, new byte[0]);
    }

    public List<byte[]> secrets() {
        return secrets.stream().map(SecretKeySpec::getEncoded).toList();
    }

    /** Seals ids with the same secrets. */
    IdSeal forIds(byte[] scope) {
        return new IdSeal(secrets(), scope);
    }

    /** {@code scope} is authenticated, and not stored. */
    String seal(Pin pin, CookieReach reach, long tag, byte[] scope) {
        byte[] fresh = new byte[RANDOM];
        random.nextBytes(fresh);
        return seal(pin, reach, tag, scope, fresh);
    }

    String seal(Pin pin, CookieReach reach, long tag, byte[] scope, byte[] fresh) {
        boolean extended = tag != 0 || !reach.equals(CookieReach.LEAST);
        byte[] identity = pin.instance().getBytes(StandardCharsets.UTF_8);
        ByteBuffer plain = ByteBuffer.allocate(
                (FIELDS + identity.length + (extended ? CookieReach.BYTES + Long.BYTES : 0) + BLOCK - 1)
                        / BLOCK
                        * BLOCK);
        plain.putLong(pin.created())
                .putLong(pin.lastUsed())
                .putShort((short) identity.length)
                .put(identity);
        if (extended) {
            reach.write(plain);
            plain.putLong(tag);
        }
        byte[] sealed = new byte[HEADER + plain.capacity() + TAG];
        ByteBuffer.wrap(sealed).put(VERSION).put(fresh);
        jdk(() -> cipher(Cipher.ENCRYPT_MODE, secrets.get(0), sealed, scope)
                .doFinal(plain.array(), 0, plain.capacity(), sealed, HEADER));
        return ENCODER.encodeToString(sealed);
    }

    /** Null for anything but an unchanged cookie of this scope. */
    @Nullable
    Opened open(String value, byte[] scope) {
        byte[] sealed = decode(value);
        if (sealed.length < HEADER + BLOCK + TAG || sealed[0] != VERSION) {
            return null;
        }
        for (int i = 0; i < secrets.size(); i++) {
            try {
                byte[] plain = cipher(Cipher.DECRYPT_MODE, secrets.get(i), sealed, scope)
                        .doFinal(sealed, HEADER, sealed.length - HEADER);
                ByteBuffer fields = ByteBuffer.wrap(plain);
                int length = fields.getShort(2 * Long.BYTES);
                Pin pin = new Pin(
                        new String(plain, FIELDS, length, StandardCharsets.UTF_8),
                        fields.getLong(0),
                        fields.getLong(Long.BYTES));
                fields.position(FIELDS + length);
                return fields.remaining() < CookieReach.BYTES + Long.BYTES
                        ? new Opened(pin, CookieReach.LEAST, 0, i == 0)
                        : new Opened(pin, CookieReach.read(fields), fields.getLong(), i == 0);
            } catch (GeneralSecurityException notThisSecret) {
                // The next may open it.
            }
        }
        return null;
    }

    /** Empty unless the text is the one way to write some bytes in base64url. */
    static byte[] decode(String value) {
        try {
            byte[] sealed = value.length() > LONGEST
                    ? new byte[0]
                    : Base64.getUrlDecoder().decode(value);
            // The decoder ignores the spare bits of the last character.
            return ENCODER.encodeToString(sealed).equals(value) ? sealed : new byte[0];
        } catch (IllegalArgumentException notBase64) {
            return new byte[0];
        }
    }

    private static Cipher cipher(int mode, SecretKeySpec secret, byte[] sealed, byte[] scope)
            throws GeneralSecurityException {
        Mac mac = MAC.get();
        mac.init(secret);
        mac.update(LABEL);
        mac.update(sealed, 1, SALT);
        Cipher cipher = CIPHER.get();
        cipher.init(
                mode,
                new SecretKeySpec(mac.doFinal(), "AES"),
                new GCMParameterSpec(TAG * 8, sealed, 1 + SALT, RANDOM - SALT));
        cipher.updateAAD(sealed, 0, 1);
        cipher.updateAAD(scope);
        return cipher;
    }

    interface Crypto<T> {
        T get() throws GeneralSecurityException;
    }

    static <T> T jdk(Crypto<T> crypto) {
        try {
            return crypto.get();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Sealing needs AES, HmacSHA256 and DRBG from the JDK", e);
        }
    }
}
