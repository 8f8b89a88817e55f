package dev.gatewaylb.ring.internal.cluster;

import com.dynatrace.hash4j.hashing.Hashing;

/** Draws numbers from a position on the ring that are the same on every gateway, and say nothing of its owner. */
final class Fraction {

    private Fraction() {}

    /** Above 0 and below 1. Draws with different seeds are independent. */
    static double of(long position, long seed) {
        return ((double) (Hashing.xxh3_64().hashLongLongToLong(position, seed) >>> 12) + 0.5) * 0x1p-52;
    }

    /** A session's place in a queue of moves: how far into their time its own comes. */
    static long ofTime(long position, long millis) {
        return (long) (of(position, 0) * (double) millis);
    }
}
