package dev.gatewaylb.ring.internal.cluster;

import com.dynatrace.hash4j.hashing.Hashing;

/** Draws numbers from a position on the ring that are the same on every gateway, and say nothing of its owner. */
final class Fraction {

    private Fraction() {}

    /** Above 0 and below 1. Draws with different seeds are independent. */
    static double of(long position, long seed) {
        return ((double) (Hashing.xxh3_64().hashLongLongToLong(position, seed) >>> 12) + 0.5) * 0x1p-52;
    }

    /** How many of the {@code millis} pass before this session's turn to move. The turns are spread evenly. */
    static long ofTime(long position, long millis) {
        return (long) (of(position, 0) * (double) millis);
    }
}
