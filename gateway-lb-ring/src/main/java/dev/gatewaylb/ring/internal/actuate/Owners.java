package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.placement.Placement;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Where new keys go: a ring, real or imagined, with its instances in their present states. */
final class Owners {

    /** How many evenly spaced positions {@link #picture()} shows. */
    private static final int PICTURE = 240;

    // With several probes and weights a share has no closed form, so it is sampled.
    private static final int SAMPLES_PER_INSTANCE = 2048;
    private static final int FEWEST_SAMPLES = 1 << 16;
    private static final int MOST_SAMPLES = 1 << 20;

    private final Placement placement;
    private final double[] factors;
    private final IntToDoubleFunction factor;
    private final int serving;
    private final List<Member> listed;
    private final Versions versions;
    private final Set<String> servingVersions;

    /** {@code eligible} is null for all. */
    Owners(Members members, @Nullable Set<String> eligible, long now) {
        this.placement = members.placement();
        this.factors = Decider.factors(members, eligible, now);
        this.factor = node -> factors[node];
        this.serving = (int) Arrays.stream(factors).filter(each -> each > 0).count();
        this.listed = members.listed();
        this.versions = members.versions();
        this.servingVersions = IntStream.range(0, factors.length)
                .filter(this::takesNewKeys)
                .mapToObj(node -> versions.of(listed.get(node)))
                .filter(Objects::nonNull)
                .map(Versions.Version::name)
                .collect(Collectors.toSet());
    }

    /** On one placement, equal factors and equal versions give equal owners. */
    List<Versions.Version> versions() {
        return versions.all();
    }

    /** By node. */
    double[] factors() {
        return factors;
    }

    boolean takesNewKeys(int node) {
        return factors[node] > 0;
    }

    /** Each node's part of the keys. */
    double[] shares() {
        int[] owned = new int[factors.length];
        int samples = samples();
        positions(serving == 0 ? 0 : samples).forEach(position -> owned[at(position)]++);
        return Arrays.stream(owned).mapToDouble(count -> part(count, samples)).toArray();
    }

    /** A version's part of the keys. One whose instances all drain or are down gives its share to the others. */
    double shareOf(Versions.Version version, double[] byNode) {
        double drawn = versions.all().stream()
                .filter(each -> servingVersions.contains(each.name()))
                .mapToDouble(Versions.Version::shareNow)
                .sum();
        double share = drawn == 0
                ? IntStream.range(0, byNode.length)
                        .filter(node -> version.has(listed.get(node)))
                        .mapToDouble(node -> byNode[node])
                        .sum()
                : servingVersions.contains(version.name()) ? version.shareNow() / drawn : 0;
        return Math.rint(1e6 * share) / 1e6;
    }

    /** The part of the keys that have another owner in {@code after}. */
    double movedIn(Owners after) {
        int samples = Math.max(samples(), after.samples());
        long moved = positions(samples)
                .filter(position -> !Objects.equals(nameAt(position), after.nameAt(position)))
                .count();
        return part(moved, samples);
    }

    /** The owners of evenly spaced positions, clockwise from the top; empty if nobody serves. */
    List<Integer> picture() {
        long step = Long.divideUnsigned(-1, PICTURE);
        return IntStream.range(0, serving == 0 ? 0 : PICTURE)
                .mapToObj(spot -> at(spot * step + step / 2))
                .toList();
    }

    private int at(long position) {
        Versions.Version version = versions.draw(position, each -> servingVersions.contains(each.name()));
        if (version != null) {
            return versions.placementOf(version)
                    .owner(position, node -> version.has(listed.get(node)) ? factors[node] : 0);
        }
        return serving == 0 ? -1 : placement.owner(position, factor);
    }

    private @Nullable String nameAt(long position) {
        int node = at(position);
        return node < 0 ? null : placement.nodes().get(node);
    }

    private int samples() {
        return serving <= 1
                ? 1
                : Math.max(
                        FEWEST_SAMPLES, Math.min(serving, MOST_SAMPLES / SAMPLES_PER_INSTANCE) * SAMPLES_PER_INSTANCE);
    }

    /** One position in each of so many equal arcs, the same on every gateway. */
    private static LongStream positions(int samples) {
        long arc = Long.divideUnsigned(-1, Math.max(2, samples));
        SplittableRandom random = new SplittableRandom(1);
        return LongStream.range(0, samples).map(i -> i * arc + (random.nextLong() >>> 1) % arc);
    }

    private static double part(long count, int samples) {
        return Math.rint(1e6 * count / samples) / 1e6;
    }
}
