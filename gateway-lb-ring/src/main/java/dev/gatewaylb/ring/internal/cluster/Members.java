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
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A service's ring and the members on it: one immutable value, so that a swap is atomic. */
public final class Members {

    private final Placement placement;
    private final Map<String, Double> weights;
    private final Map<String, Member> byId;
    private final List<Member> listed;
    private final boolean equalWeights;
    private final boolean limited;
    private final long warmAt;
    private final Service service;
    private final Versions versions;

    /** {@code byId} holds the placement's nodes, the members that linger, and those that finish their last requests. */
    Members(Service service, Placement placement, Map<String, Double> weights, Map<String, Member> byId) {
        this.service = service;
        this.placement = placement;
        this.weights = Map.copyOf(weights);
        this.byId = byId;
        this.listed = placement.nodes().stream()
                .map(id -> requireNonNull(byId.get(id)))
                .toList();
        this.equalWeights = weights.values().stream().distinct().count() <= 1;
        this.limited = listed.stream().anyMatch(member -> member.maxSessions() != Member.NO_LIMIT);
        this.warmAt = listed.stream()
                .mapToLong(member -> member.presence().warmAt)
                .max()
                .orElse(0);
        this.versions = new Versions(service.settings().split(), placement, listed);
    }

    /** Whether any has a limit of sessions. */
    public boolean limited() {
        return limited;
    }

    /** Narrows the identities that the suppliers allow a load-balanced client's call by its version. Null is all. */
    public @Nullable Set<String> forCall(@Nullable String version, @Nullable Set<String> eligible) {
        Split split = service.settings().split();
        if (version == null && split.match().isEmpty()) {
            return eligible;
        }
        List<Member> allowed = listed.stream()
                .filter(each -> eligible == null || eligible.contains(each.id()))
                .toList();
        return split.forCall(version, allowed, each -> each.instance().label(split.by()), each -> !each.lost()).stream()
                .map(Member::id)
                .collect(Collectors.toSet());
    }

    public Versions versions() {
        return versions;
    }

    /** The version of an instance that is a member, or was one while this gateway ran. */
    Versions.@Nullable Version versionOf(String id) {
        Member member = identities().find(id);
        return versions.named(member == null ? null : member.version());
    }

    Identities identities() {
        return service.identities();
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

    /** The listed members, those that linger, and those that have just gone. */
    public Collection<Member> all() {
        return Collections.unmodifiableCollection(byId.values());
    }

    /** The listed members in the order of the placement's nodes, and then those that still linger or serve. */
    public List<Member> present(long now) {
        Stream<Member> lingering = byId.values().stream()
                .filter(member -> !weights.containsKey(member.id()) && (!member.gone(now) || member.inFlight() > 0))
                .sorted(Comparator.comparing(Member::id));
        return Stream.concat(listed.stream(), lingering).toList();
    }

    /** The listed or lingering member with this identity. */
    public @Nullable Member find(String id, long now) {
        Member member = byId.get(id);
        return member == null || member.gone(now) ? null : member;
    }

    /**
     * The fast path. If the pin's instance is well, this is what the {@link Decider} would say to a first attempt with
     * no supplier's filter and no rebalance. Otherwise it is null. Nearly every request takes this path, and needs no
     * {@link Query}.
     */
    public @Nullable Decision ifWell(Pin pin) {
        Member pinned = byId.get(pin.instance());
        return pinned == null ? null : pinned.ifWell;
    }

    /** Adds up the members' counts. One shared counter would make every core write the same cache line. */
    public int inFlight() {
        return byId.values().stream().mapToInt(Member::inFlight).sum();
    }

    Map<String, Member> copy() {
        return new HashMap<>(byId);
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
        Map<String, Member> all = copy();
        nextWeights.forEach((id, weight) -> {
            if (!weights.containsKey(id)) {
                Instance instance = new Added(id, id, weight, false, version);
                Member added = new Member(service, instance);
                added.changePresence(listed -> listed.list(instance, service.settings(), true, service.now()));
                all.put(id, added);
            }
        });
        return new Members(service, next, nextWeights, all);
    }

    boolean equalWeights(long now) {
        return equalWeights && now >= warmAt;
    }
}
