package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.placement.Placement;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A service's ring and the members on it: one immutable value, so that a swap is atomic. */
public final class Members {

    private final Placement placement;
    private final Map<String, Double> weights;
    private final Map<String, Member> byId;
    private final List<Member> listed;
    private final boolean equalWeights;

    /** {@code byId} holds the placement's nodes, and the members that linger. */
    Members(Placement placement, Map<String, Double> weights, Map<String, Member> byId) {
        this.placement = placement;
        this.weights = Collections.unmodifiableMap(weights);
        this.byId = byId;
        this.listed = placement.nodes().stream()
                .map(id -> requireNonNull(byId.get(id)))
                .toList();
        this.equalWeights = weights.values().stream().distinct().count() <= 1;
    }

    public Placement placement() {
        return placement;
    }

    /** The weights that the placement was built from. */
    public Map<String, Double> weights() {
        return weights;
    }

    /** The members in the registry's list, in the order of the placement's nodes. */
    public List<Member> listed() {
        return listed;
    }

    /** The listed members and those that linger. */
    public Collection<Member> all() {
        return Collections.unmodifiableCollection(byId.values());
    }

    /** The listed members in the order of the placement's nodes, and then those that still linger. */
    public List<Member> present(long now) {
        Stream<Member> lingering = byId.values().stream()
                .filter(member -> !weights.containsKey(member.id()) && !member.gone(now))
                .sorted(Comparator.comparing(Member::id));
        return Stream.concat(listed.stream(), lingering).toList();
    }

    /** The listed or lingering member with this identity. */
    public @Nullable Member find(String id, long now) {
        Member member = byId.get(id);
        return member == null || member.gone(now) ? null : member;
    }

    boolean equalWeights() {
        return equalWeights;
    }
}
