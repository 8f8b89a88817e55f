package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.placement.Placement;
import java.math.BigDecimal;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the ring that a change of instances would give, and compares it with the present one. */
final class Preview {

    /** Reading must not be a way to fill the heap. */
    private static final int MOST_ADDED_POINTS = 1 << 21;

    private final ServiceSnapshot snapshot;
    private final List<String> add;
    private final List<Member> remove;
    private final Map<String, Double> weights;

    /** Without a weight, an instance that is there already keeps its own, and a new one has 1. */
    Preview(ServiceSnapshot snapshot, @Nullable Object add, @Nullable Object remove, @Nullable String weight) {
        this.snapshot = snapshot;
        this.add = Arguments.names(add, snapshot.members(), snapshot.now()).stream()
                .map(name -> Arguments.identity(name, snapshot.members(), snapshot.now()))
                .distinct()
                .toList();
        this.remove = Arguments.names(remove, snapshot.members(), snapshot.now()).stream()
                .map(name -> Arguments.member(name, snapshot.members(), snapshot.now()))
                .distinct()
                .toList();
        this.weights = new HashMap<>(snapshot.members().weights());
        if (weight != null && this.add.isEmpty()) {
            throw Problem.malformed("'weight' is the weight of the instances in 'add', and there are none.");
        }
        for (String name : this.add) {
            weights.put(name, weight == null ? weights.getOrDefault(name, 1.0) : weight(weight));
        }
        for (Member member : this.remove) {
            if (this.add.contains(member.id())) {
                throw Problem.malformed("'" + Printable.of(member.id()) + "' is both in 'add' and in 'remove'.");
            }
            weights.remove(member.id());
        }
    }

    private static double weight(String text) {
        double weight;
        try {
            weight = new BigDecimal(text).doubleValue();
        } catch (NumberFormatException e) {
            weight = 0;
        }
        if (!(weight > 0 && Double.isFinite(weight))) {
            throw Problem.malformed("'weight' is '" + Printable.of(text) + "', but must be a number above 0.");
        }
        return weight;
    }

    /** Takes the present shares, by node. */
    Answers.Previewed compare(double[] sharesBefore) {
        Placement before = snapshot.members().placement();
        Placement after = place();
        Set<String> eligible = snapshot.suppliers().eligible();
        if (eligible != null) {
            eligible = new HashSet<>(eligible);
            add.stream()
                    .filter(Predicate.not(snapshot.members().weights()::containsKey))
                    .forEach(eligible::add);
        }
        Members previewed = snapshot.members().preview(after, weights, null);
        Owners owners = new Owners(previewed, eligible, snapshot.now());
        double[] sharesAfter = owners.shares();
        // The new ring's nodes come first, so that its picture's numbers point into this list.
        List<Answers.ShareChange> shares = Stream.concat(
                        after.nodes().stream(), remove.stream().map(Member::id))
                .map(id -> new Answers.ShareChange(id, share(id, before, sharesBefore), share(id, after, sharesAfter)))
                .toList();
        return new Answers.Previewed(
                snapshot.service().id(),
                add,
                remove.stream().map(Member::id).toList(),
                snapshot.owners().movedIn(owners),
                remove.stream()
                        .mapToLong(member -> snapshot.pinCounts().pins(member.id()))
                        .sum(),
                remove.stream().mapToInt(Member::inFlight).sum(),
                snapshot.secondsSinceLastCookie(remove),
                Formats.LOCAL,
                Fingerprint.of(previewed).toString(),
                shares,
                owners.picture(),
                notes());
    }

    private Placement place() {
        ServiceSettings settings = snapshot.service().settings();
        double points = add.stream()
                .mapToDouble(name -> settings.pointsFor(weights.getOrDefault(name, 1.0)))
                .sum();
        if (points > Math.max(MOST_ADDED_POINTS, settings.virtualNodes())) {
            throw Problem.malformed("A preview adds at most " + MOST_ADDED_POINTS + " points. Add fewer instances"
                    + (settings.nginx() ? ", or lighter ones." : "."));
        }
        try {
            return settings.place(weights, snapshot.members().placement());
        } catch (IllegalArgumentException e) {
            throw Problem.malformed("The gateway would refuse this list: " + Printable.of(e.getMessage()) + ".");
        }
    }

    private static double share(String id, Placement placement, double[] shares) {
        int node = Collections.binarySearch(placement.nodes(), id);
        return node < 0 ? 0 : shares[node];
    }

    private List<String> notes() {
        ServiceSettings settings = snapshot.service().settings();
        List<String> notes = snapshot.notes();
        if (snapshot.suppliers().note() != null) {
            notes.add("After the change, the suppliers may allow other instances than now, or not the added ones.");
        }
        if (snapshot.has(Affinity.Holder.NOBODY)) {
            notes.add("On a route with sticky: none, each key that moves is a broken session.");
        }
        if (!add.isEmpty() && !settings.warmUp().isZero()) {
            notes.add("The keys move over the " + Formats.span(settings.warmUp().toSeconds()) + " of warm-up.");
        }
        if (!remove.isEmpty() && !settings.linger().isZero()) {
            notes.add("The pins break when the instance stops, or after it has lingered for "
                    + Formats.span(settings.linger().toSeconds()) + ".");
        }
        if (weights.isEmpty()) {
            notes.add("No instance would be left.");
        }
        return notes;
    }
}
