package dev.gatewaylb.benchmarks;

import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** UUIDs in turn: too many for the branch predictor to learn, or for their part of a ring to stay in the cache. */
@State(Scope.Thread)
public class Keys {

    private static final int COUNT = 1 << 16;

    private final String[] keys = Inputs.uuids(COUNT);
    private int turn;

    String next() {
        return keys[turn++ & (COUNT - 1)];
    }
}
