package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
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
    private final long warmAt;
    private final Departures departures;
    private final Split split;
    private final Versions versions;

    /** {@code byId} holds the placement's nodes, and the members that linger. */
    Members(
            Placement placement,
            Map<String, Double> weights,
            Map<String, Member> byId,
            Departures departures,
            Split split) {
        this.split = split;
        this.departures = departures;
        this.placement = placement;
        this.weights = Collections.unmodifiableMap(weights);
        this.byId = byId;
        this.listed = placement.nodes().stream()
                .map(id -> requireNonNull(byId.get(id)))
                .toList();
        this.equalWeights = weights.values().stream().distinct().count() <= 1;
        this.warmAt = listed.stream().mapToLong(Member::warmAt).max().orElse(0);
        this.versions = new Versions(split, placement, listed);
    }

    public Versions versions() {
        return versions;
    }

    /** The version of an instance that is a member, or was one while this gateway ran. */
    Versions.@Nullable Version versionOf(String id) {
        Member member = byId.get(id);
        return versions.named(member != null ? member.version() : departures.versionOf(id));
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

    /** Whether a pin from another gateway may name an instance that the registry has yet to tell this one of. */
    public boolean mayLack(Pin pin, long now) {
        Member member = find(pin.instance(), now);
        return member == null ? departures.mayBeNew(pin) : member.vacated() && member.mayBeBack(pin, now);
    }

    /** These members as they would be on another ring. Those that it adds are healthy, warm and of that version. */
    public Members preview(Placement next, Map<String, Double> nextWeights, @Nullable String version) {
        record Added(
                String id,
                String address,
                double weight,
                boolean draining,
                @Nullable String version) implements Instance {
            @Override
            public @Nullable String label(String name) {
                return version;
            }
        }
        Map<String, Member> all = new HashMap<>(byId);
        nextWeights.forEach((id, weight) -> {
            if (!weights.containsKey(id)) {
                Member added = new Member(new Added(id, id, weight, false, version), () -> false);
                added.readVersion(split);
                all.put(id, added);
            }
        });
        return new Members(next, nextWeights, all, departures, split);
    }

    boolean equalWeights(long now) {
        return equalWeights && now >= warmAt;
    }
}
