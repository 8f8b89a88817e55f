package dev.gatewaylb.ring.internal.placement;

import java.util.List;
import java.util.function.IntToDoubleFunction;

/** An immutable mapping of keys to nodes, which are numbered by their place in {@link #nodes()}. */
public interface Placement {

    /** The most points that one placement may hold. */
    int MAX_POINTS = 1 << 24;

    /** The nodes' names, sorted. */
    List<String> nodes();

    int pointCount();

    /** Where the key lies. Any {@code long} is a valid position, and random ones sample the key space evenly. */
    long position(String key);

    /** The number of the node that owns the position, or -1 if there are no nodes. */
    int owner(long position);

    /**
     * The owner if each node's weight were multiplied by its factor, or -1 if all factors are 0.
     *
     * @param factor from 0, which is the same as removing the node, to 1; may be asked about a node many times
     */
    int owner(long position, IntToDoubleFunction factor);

    /**
     * The same owners as with a factor of 0 for all other nodes, under the same numbers. It takes time to build, and
     * then a lookup has no points of the others to walk past.
     */
    Placement only(int[] kept);
}
