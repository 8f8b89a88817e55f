package dev.gatewaylb.ring.pin;

import com.dynatrace.hash4j.hashing.HashValue128;
import com.dynatrace.hash4j.hashing.Hasher128;
import com.dynatrace.hash4j.hashing.Hashing;

/**
 * The 128 bits that stand for a key in a store, so that no store holds the key itself.
 *
 * @param high the upper 64 bits
 * @param low the lower 64 bits
 */
public record Digest(long high, long low) implements Comparable<Digest> {

    private static final Hasher128 HASHER = Hashing.xxh3_128();

    /** The digest of a key: the same in every process and release. */
    public static Digest of(String key) {
        HashValue128 hash = HASHER.hashCharsTo128Bits(key);
        return new Digest(hash.getMostSignificantBits(), hash.getLeastSignificantBits());
    }

    /** An order, which keeps hash maps fast when a client picks keys whose hash codes collide. */
    @Override
    public int compareTo(Digest other) {
        return high != other.high ? Long.compare(high, other.high) : Long.compare(low, other.low);
    }
}
