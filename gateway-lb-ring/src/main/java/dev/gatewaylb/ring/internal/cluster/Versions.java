package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.gatewaylb.ring.internal.placement.Placement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A service's listed members by version, under its {@link Split}. It is empty without one.
 *
 * <p>A key's version is drawn by weighted rendezvous hashing, so raising one share sends keys only to that version, and
 * leaving a version out moves only its own keys. Gateways must agree on the draw, so it is a stored format.
 */
public final class Versions {

    /**
     * One version.
     *
     * @param name empty for the instances that name none
     * @param share its part of the sum of the shares; null if it is not listed
     * @param shareNow its part of the new sessions, once versions that are recalled or have no instances have given up theirs
     * @param exclusive whether it serves only the requests that match it
     */
    public record Version(
            String name,
            @Nullable Double share,
            double shareNow,
            boolean recalled,
            boolean exclusive,
            Set<Member> members) {

        public boolean has(Member member) {
            return members.contains(member);
        }
    }

    private record Contender(Version version, long seed) {}

    /** A version that takes sessions with fewer than one in so many instances gets a placement of its own. */
    private static final int RARE = 32;

    private final Placement whole;
    private final Map<String, Placement> ownPlacements = new HashMap<>();
    private final Map<String, Version> byKey = new TreeMap<>();
    private final Map<Member, Version> byMember = new HashMap<>();
    private final List<Contender> contenders = new ArrayList<>();

    /** {@code listed} is in the order of the placement's nodes. */
    Versions(Split split, Placement placement, List<Member> listed) {
        this.whole = placement;
        if (!split.isOn()) {
            return;
        }
        Map<String, String> names = new HashMap<>();
        Map<String, Double> shares = new TreeMap<>();
        Map<String, Set<Member>> members = new HashMap<>();
        split.shares().forEach((name, share) -> shares.put(named(name, names), share));
        Set<String> recalled =
                split.recall().stream().map(name -> named(name, names)).collect(Collectors.toSet());
        Set<String> matched =
                split.match().keySet().stream().map(name -> named(name, names)).collect(Collectors.toSet());
        for (Member member : listed) {
            members.computeIfAbsent(
                            named(requireNonNullElse(member.version(), ""), names), key -> new LinkedHashSet<>())
                    .add(member);
        }

        Map<String, Double> taking = new TreeMap<>(shares);
        taking.entrySet()
                .removeIf(each -> each.getValue() == 0
                        || recalled.contains(each.getKey())
                        || !members.containsKey(each.getKey()));
        new TreeMap<>(names).forEach((key, name) -> {
            Version version = new Version(
                    name,
                    partOf(shares, key),
                    requireNonNullElse(partOf(taking, key), 0.0),
                    recalled.contains(key),
                    split.isExclusive(name),
                    members.getOrDefault(key, Set.of()));
            byKey.put(key, version);
            version.members().forEach(member -> byMember.put(member, version));
            if (taking.containsKey(key)) {
                contenders.add(new Contender(version, Hashing.xxh3_64().hashCharsToLong(key)));
            }
            if ((taking.containsKey(key) || matched.contains(key))
                    && !version.members().isEmpty()
                    && version.members().size() * RARE < listed.size()) {
                int[] nodes = IntStream.range(0, listed.size())
                        .filter(node -> version.has(listed.get(node)))
                        .toArray();
                ownPlacements.put(name, placement.only(nodes));
            }
        });
    }

    private static String named(String name, Map<String, String> names) {
        String key = Split.key(name);
        names.put(key, name);
        return key;
    }

    private static @Nullable Double partOf(Map<String, Double> shares, String key) {
        Double share = shares.get(key);
        return share == null
                ? null
                : share / shares.values().stream().mapToDouble(each -> each).sum();
    }

    /** Those that the split names and those that instances have, in the order of their names. */
    public List<Version> all() {
        return List.copyOf(byKey.values());
    }

    /** Whether shares place new sessions. They do not while no version that has a share has an instance. */
    public boolean divide() {
        return !contenders.isEmpty();
    }

    /** Null without a split, and for a lingering member of a version that nothing else has or names. */
    public @Nullable Version of(Member member) {
        Version listed = byMember.get(member);
        return listed != null ? listed : named(member.version());
    }

    /** By any spelling of its name. */
    public @Nullable Version named(@Nullable String name) {
        return byKey.isEmpty() ? null : byKey.get(Split.key(requireNonNullElse(name, "")));
    }

    /** Where to look for an owner in this version, or in any if it is null. Other versions may be on it too. */
    public Placement placementOf(@Nullable Version version) {
        return version == null ? whole : ownPlacements.getOrDefault(version.name(), whole);
    }

    /** The version for a position on the ring, among those that have a share and can serve; null if there is none. */
    public @Nullable Version draw(long position, Predicate<Version> serves) {
        Version winner = null;
        double best = Double.POSITIVE_INFINITY;
        for (Contender each : contenders) {
            double score = -StrictMath.log(Fraction.of(position, each.seed()))
                    / requireNonNull(each.version().share());
            if (score < best && serves.test(each.version())) {
                best = score;
                winner = each.version();
            }
        }
        return winner;
    }
}
