package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.cluster.Identities;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Seals an instance into a backend's session id, as a prefix. Format 1:
 *
 * <pre>
 * "r1." | base64url(tag (16) | (instance's token (8) | issued (8)) xor AES-256(tag)) | "." | the backend's id
 * </pre>
 *
 * The tag is the start of an HMAC-SHA256 of the token, the time and the id. It also serves as the cipher's counter
 * block, which is the SIV construction: it needs no nonce, and a seal fits no other id. Both keys are derived from the
 * secret and the group's scope.
 */
public final class IdSeal {

    /** What a seal says. Its token is that of {@link Identities}. */
    public record Opened(long token, long issued) {}

    private record Keys(Mac mac, Cipher cipher) {}

    private static final String VERSION = "r1.";
    private static final byte[] LABEL = "gateway-lb-ring id 1".getBytes(StandardCharsets.US_ASCII);
    private static final int BLOCK = 16;
    private static final Base64.Encoder ENCODER = Base64.getUrlEncoder().withoutPadding();

    /** The length of every seal, in characters. */
    public static final int LENGTH = VERSION.length() + 43 + 1;

    private final Supplier<List<Keys>> fresh;

    /** Sets of keys, by secret, that are ready for use. Not one for each thread, as a virtual thread lasts one request. */
    private final Queue<List<Keys>> idle = new ConcurrentLinkedQueue<>();

    /** Of the secrets, the first seals and all open. */
    public IdSeal(List<byte[]> secrets, byte[] scope) {
        this.fresh = () -> secrets.stream()
                .map(secret -> CookieSeal.jdk(() -> derive(secret, scope)))
                .toList();
    }

    /** The queue never holds more sets than were in use at once. */
    private <T> T withKeys(Function<List<Keys>, T> work) {
        List<Keys> keys = Objects.requireNonNullElseGet(idle.poll(), fresh);
        T result = work.apply(keys);
        idle.add(keys);
        return result;
    }

    private static Keys derive(byte[] secret, byte[] scope) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(secret, "HmacSHA256"));
        byte[][] derived = new byte[2][];
        for (byte use = 0; use < 2; use++) {
            mac.update(LABEL);
            mac.update(use);
            derived[use] = mac.doFinal(scope);
        }
        mac.init(new SecretKeySpec(derived[0], "HmacSHA256"));
        // Only ever one block, to make a key stream.
        @SuppressWarnings("InsecureCryptoUsage")
        Cipher cipher = Cipher.getInstance("AES/ECB/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(derived[1], "AES"));
        return new Keys(mac, cipher);
    }

    /** What goes in front of the id. */
    public String prefix(Opened content, String id) {
        return withKeys(keys -> prefix(keys.get(0), content, id));
    }

    private static String prefix(Keys first, Opened content, String id) {
        byte[] plain = ByteBuffer.allocate(BLOCK)
                .putLong(content.token())
                .putLong(content.issued())
                .array();
        byte[] tag = tag(first, plain, id);
        return VERSION
                + ENCODER.encodeToString(ByteBuffer.allocate(2 * BLOCK)
                        .put(tag)
                        .put(mask(first, tag, plain))
                        .array())
                + '.';
    }

    /** Null for anything but an id of this scope with its unchanged seal. */
    public @Nullable Opened open(String value) {
        byte[] sealed = value.length() > LENGTH && value.startsWith(VERSION) && value.charAt(LENGTH - 1) == '.'
                ? CookieSeal.decode(value.substring(VERSION.length(), LENGTH - 1))
                : new byte[0];
        return sealed.length == 2 * BLOCK
                ? withKeys(keys -> open(keys, sealed, value.substring(LENGTH))).orElse(null)
                : null;
    }

    private static Optional<Opened> open(List<Keys> keys, byte[] sealed, String id) {
        byte[] tag = Arrays.copyOf(sealed, BLOCK);
        for (Keys each : keys) {
            byte[] plain = mask(each, tag, Arrays.copyOfRange(sealed, BLOCK, 2 * BLOCK));
            if (MessageDigest.isEqual(tag, tag(each, plain, id))) {
                ByteBuffer fields = ByteBuffer.wrap(plain);
                return Optional.of(new Opened(fields.getLong(), fields.getLong()));
            }
        }
        return Optional.empty();
    }

    private static byte[] tag(Keys keys, byte[] plain, String id) {
        keys.mac().update(plain);
        return Arrays.copyOf(keys.mac().doFinal(id.getBytes(StandardCharsets.UTF_8)), BLOCK);
    }

    private static byte[] mask(Keys keys, byte[] tag, byte[] block) {
        byte[] masked = CookieSeal.jdk(() -> keys.cipher().doFinal(tag));
        for (int i = 0; i < BLOCK; i++) {
            masked[i] ^= block[i];
        }
        return masked;
    }
}
