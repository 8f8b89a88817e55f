package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.internal.Sha256;
import dev.gatewaylb.ring.pin.Digest;
import java.nio.ByteBuffer;
import java.security.MessageDigest;

/** What stands for a key outside this process. The local digest will not do, as it can be inverted. */
public final class PinIds {

    private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(Sha256::create);

    private PinIds() {}

    /** A stored format. {@code scope} names the group, so that one key's ids in two groups are unrelated. */
    public static Digest of(byte[] scope, Digest key) {
        MessageDigest sha = SHA_256.get();
        sha.update(scope);
        ByteBuffer hash = ByteBuffer.wrap(sha.digest(
                ByteBuffer.allocate(16).putLong(key.high()).putLong(key.low()).array()));
        return new Digest(hash.getLong(), hash.getLong());
    }
}
