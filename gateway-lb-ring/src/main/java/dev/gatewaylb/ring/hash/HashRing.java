package dev.gatewaylb.ring.hash;

import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.placement.Placements;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A consistent-hash ring of named, weighted nodes. It picks the owners that the gateway's {@code ring} placement picks.
 *
 * <pre>{@code
 * HashRing ring = HashRing.of(List.of("10.0.0.1:8080", "10.0.0.2:8080")).with("10.0.0.3:8080", 2);
 * String owner = ring.owner("user-42");
 * }</pre>
 *
 * <ul>
 *   <li>Equal rings give the same answers, whatever their history, the process or the JDK.
 *   <li>Adding a node, or raising its weight, moves keys only to that node. Removing one moves only its keys.
 *   <li>Skipping a node gives the answers that removing it would.
 * </ul>
 *
 * <p>A ring is immutable and safe to share between threads. Making one, also by {@code with} or {@code without}, takes
 * time linear in {@link #pointCount()}, and 16 bytes a point. A ring holds at most 16,777,216 points.
 */
public final class HashRing {

    /** The number of points that each node has unless another is given. */
    public static final int DEFAULT_VIRTUAL_NODES = 1024;

    private final SortedMap<String, Double> weights;
    private final int virtualNodes;
    private final Placement placement;
    private final String[] names;

    private HashRing(SortedMap<String, Double> weights, int virtualNodes, @Nullable Placement previous) {
        this.weights = Collections.unmodifiableSortedMap(weights);
        this.virtualNodes = virtualNodes;
        this.placement = Placements.ring(weights, virtualNodes, previous);
        this.names = placement.nodes().toArray(String[]::new);
    }

    /**
     * Makes a ring of nodes of weight 1, with the default number of virtual nodes.
     *
     * @param nodes the nodes' names, possibly none; a repeated name counts once
     * @return the ring
     * @throws IllegalArgumentException if the ring would hold too many points
     */
    public static HashRing of(Collection<String> nodes) {
        SortedMap<String, Double> weights = new TreeMap<>();
        nodes.forEach(node -> weights.put(node, 1.0));
        return new HashRing(weights, DEFAULT_VIRTUAL_NODES, null);
    }

    /**
     * Makes a ring of weighted nodes. A node's share of the keys follows its weight, which costs no memory.
     *
     * @param weights each node's name and weight, possibly none
     * @param virtualNodes the points of each node; more points give more even shares
     * @return the ring
     * @throws IllegalArgumentException if a weight is not finite and above 0, {@code virtualNodes} is below 1, or the
     *     ring would hold too many points
     */
    public static HashRing of(Map<String, ? extends Number> weights, int virtualNodes) {
        SortedMap<String, Double> copy = new TreeMap<>();
        weights.forEach((node, weight) -> copy.put(node, weight.doubleValue()));
        return new HashRing(copy, virtualNodes, null);
    }

    /**
     * Adds a node of weight 1.
     *
     * @param node the node's name
     * @return a ring with the node; this ring if it has the node already, at any weight
     * @throws IllegalArgumentException if the ring would hold too many points
     */
    public HashRing with(String node) {
        return weights.containsKey(node) ? this : with(node, 1);
    }

    /**
     * Adds a node, or changes its weight.
     *
     * @param node the node's name
     * @param weight a finite number above 0
     * @return a ring with the node at that weight; this ring if nothing changes
     * @throws IllegalArgumentException if the weight is not valid, or the ring would hold too many points
     */
    public HashRing with(String node, double weight) {
        SortedMap<String, Double> changed = new TreeMap<>(weights);
        changed.put(node, weight);
        return changedTo(changed);
    }

    /**
     * Removes a node.
     *
     * @param node the node's name
     * @return a ring without the node; this ring if it has no such node
     */
    public HashRing without(String node) {
        SortedMap<String, Double> changed = new TreeMap<>(weights);
        changed.remove(node);
        return changedTo(changed);
    }

    private HashRing changedTo(SortedMap<String, Double> changed) {
        return changed.equals(weights) ? this : new HashRing(changed, virtualNodes, placement);
    }

    /**
     * Finds a key's owner, in constant expected time beyond hashing the key, and without allocating.
     *
     * @param key any text
     * @return the owner's name, or {@code null} if the ring is empty
     */
    public @Nullable String owner(String key) {
        return name(placement.owner(placement.position(key)));
    }

    /**
     * Finds the node that would own a key if only the eligible nodes were in the ring. The expected time grows with the
     * ratio of all nodes to eligible ones.
     *
     * @param key any text
     * @param eligible tests a node's name; it may be asked about a node more than once
     * @return the owner's name, or {@code null} if no node is eligible
     */
    public @Nullable String owner(String key, Predicate<String> eligible) {
        return name(placement.owner(placement.position(key), node -> eligible.test(names[node]) ? 1 : 0));
    }

    /**
     * Lists the nodes that take a key over: first its owner once the present owner is gone, then its owner once that
     * one is gone too, and so on. Each costs one lookup that skips those before it.
     *
     * @param key any text
     * @param limit the most nodes to list
     * @return an unmodifiable list, without the present owner
     * @throws IllegalArgumentException if the limit is negative
     */
    public List<String> standIns(String key, int limit) {
        if (limit < 0) {
            throw new IllegalArgumentException("The limit must be 0 or more, not " + limit);
        }
        long position = placement.position(key);
        List<String> standIns = new ArrayList<>();
        BitSet gone = new BitSet();
        int owner = placement.owner(position);
        while (standIns.size() < Math.min(limit, names.length - 1)) {
            gone.set(owner);
            owner = placement.owner(position, node -> gone.get(node) ? 0 : 1);
            standIns.add(names[owner]);
        }
        return List.copyOf(standIns);
    }

    private @Nullable String name(int node) {
        return node < 0 ? null : names[node];
    }

    /** {@return each node's weight, sorted by name and unmodifiable} */
    public SortedMap<String, Double> weights() {
        return weights;
    }

    /** {@return the number of nodes} */
    public int nodeCount() {
        return names.length;
    }

    /** {@return the number of points that each node has} */
    public int virtualNodes() {
        return virtualNodes;
    }

    /** {@return the number of points of all nodes together} */
    public int pointCount() {
        return placement.pointCount();
    }

    /** Rings are equal if they have the same nodes, weights and number of virtual nodes. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof HashRing ring && virtualNodes == ring.virtualNodes && weights.equals(ring.weights);
    }

    @Override
    public int hashCode() {
        return Objects.hash(weights, virtualNodes);
    }

    @Override
    public String toString() {
        return "HashRing[nodes=" + nodeCount() + ", virtualNodes=" + virtualNodes + "]";
    }
}
