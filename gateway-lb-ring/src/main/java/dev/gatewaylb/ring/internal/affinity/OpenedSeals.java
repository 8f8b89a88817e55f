package dev.gatewaylb.ring.internal.affinity;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Remembers what sealed values said, so that a session does not pay for cryptography at each request. It belongs to one
 * list of secrets, and goes with it.
 *
 * <p>Only a value that opened gets in, and none pushes another out: when there is no room, a value is opened each time.
 * All are forgotten every ten minutes.
 *
 * <p>A value may hold a session id, so only its fingerprint is kept: two universal hashes under random keys. Whatever
 * a client sends, it has no better chance than a guess at those keys of matching another value's.
 *
 * @param <T> what a seal says
 */
public final class OpenedSeals<T> {

    static final Duration MEMORY = Duration.ofMinutes(10);

    private static final int MOST = 200_000;
    private static final int BYTES_A_VALUE = 190;
    private static final int HEAP_DIVISOR = 16;

    private record Fingerprint(String scope, long high, long low) {}

    private record Generation<T>(long began, Map<Fingerprint, T> contents) {}

    private final long capacity;
    private final Hasher64 high;
    private final Hasher64 low;
    private volatile Generation<T> current = new Generation<>(0, new ConcurrentHashMap<>());

    /** Takes a sixteenth of the heap at most. */
    public OpenedSeals(SecureRandom random) {
        this(random, Math.min(MOST, Runtime.getRuntime().maxMemory() / HEAP_DIVISOR / BYTES_A_VALUE));
    }

    OpenedSeals(SecureRandom random, long capacity) {
        this.capacity = capacity;
        this.high = Hashing.polymurHash2_0(0, random.nextLong(), random.nextLong());
        this.low = Hashing.polymurHash2_0(0, random.nextLong(), random.nextLong());
    }

    /** What {@code opener} says of the value. It must always say the same within a scope. */
    public @Nullable T open(String scope, String value, long now, Function<String, @Nullable T> opener) {
        Generation<T> generation = current;
        if (Math.abs(now - generation.began()) >= MEMORY.toMillis()) {
            generation = new Generation<>(now, new ConcurrentHashMap<>());
            current = generation;
        }
        byte[] bytes = value.getBytes(StandardCharsets.UTF_8);
        Fingerprint fingerprint = new Fingerprint(scope, high.hashBytesToLong(bytes), low.hashBytesToLong(bytes));
        T content = generation.contents().get(fingerprint);
        if (content == null) {
            content = opener.apply(value);
            if (content != null && generation.contents().size() < capacity) {
                generation.contents().put(fingerprint, content);
            }
        }
        return content;
    }
}
