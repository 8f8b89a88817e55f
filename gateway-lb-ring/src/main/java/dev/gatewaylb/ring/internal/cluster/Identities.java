package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Sha256;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The identities that a service's instances have or had, by a token of fixed length. An id has room for the token, and
 * not for every identity.
 */
public final class Identities {

    private static final int MOST_DEPARTED = 20_000;

    private final Map<Long, String> byToken = new ConcurrentHashMap<>();

    /** The first eight bytes of the identity's SHA-256. It is part of the sealed id, a stored format. */
    public static long tokenOf(String identity) {
        return ByteBuffer.wrap(Sha256.create().digest(identity.getBytes(StandardCharsets.UTF_8)))
                .getLong();
    }

    /** Null for an instance that this gateway has not heard of. */
    public @Nullable String find(long token) {
        return byToken.get(token);
    }

    void add(Member member, Set<String> present) {
        if (byToken.size() > present.size() + MOST_DEPARTED) {
            byToken.values().retainAll(present);
        }
        byToken.put(member.token(), member.id());
    }
}
