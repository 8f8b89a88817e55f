package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.route.Seats;
import java.math.BigDecimal;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the ring that a change of instances would give, and compares it with the present one. */
final class Preview {

    /** Reading must not be a way to fill the heap. */
    private static final int MOST_ADDED_POINTS = 1 << 21;

    private final Totals totals;
    private final ServiceSnapshot snapshot;
    private final List<String> add;
    private final List<Member> remove;
    private final Map<String, Double> weights;
    private final @Nullable String version;

    /** Without a weight, an instance that is there already keeps its own, and a new one has 1. */
    Preview(
            Totals totals,
            @Nullable Object add,
            @Nullable Object remove,
            @Nullable String weight,
            @Nullable String version) {
        this.version = version;
        this.totals = totals;
        this.snapshot = totals.snapshot();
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
        if (version != null && !snapshot.service().settings().split().isOn()) {
            throw Problem.malformed("'version' is given, but the service has no split.");
        }
        if (version != null && !addsNew()) {
            throw Problem.malformed("'version' is the version of the new instances in 'add', and there are none.");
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

    private boolean addsNew() {
        return !snapshot.members().weights().keySet().containsAll(add);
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
        Members previewed = snapshot.members().preview(after, weights, version);
        Owners owners = new Owners(previewed, eligible, snapshot.now());
        double[] sharesAfter = owners.shares();
        // The new ring's nodes come first, so that its picture's numbers point into this list.
        List<Answers.ShareChange> shares = Stream.concat(
                        after.nodes().stream(), remove.stream().map(Member::id))
                .map(id -> {
                    Member member = previewed.find(id, snapshot.now());
                    return new Answers.ShareChange(
                            id,
                            share(id, before, sharesBefore),
                            share(id, after, sharesAfter),
                            member == null ? null : snapshot.sessions(member),
                            member == null ? null : Formats.maxSessions(member));
                })
                .toList();
        List<Totals.OfInstance> lost = remove.stream().map(totals::of).toList();
        List<Totals.OfInstance> breaking =
                lost.stream().filter(this::keepsSessions).toList();
        long pins = breaking.stream().mapToLong(Totals.OfInstance::pinsAtLeast).sum();
        return new Answers.Previewed(
                snapshot.service().id(),
                add,
                remove.stream().map(Member::id).toList(),
                snapshot.owners().movedIn(owners),
                (breaking.isEmpty() || totals.countsAllPins()) && !rebalancesPins() ? pins : null,
                pins,
                freeSeats(
                        previewed,
                        owners,
                        lost.stream().mapToLong(Totals.OfInstance::pinsAtLeast).sum()),
                lost.stream().mapToInt(Totals.OfInstance::inFlight).sum(),
                lost.stream()
                        .map(Totals.OfInstance::secondsSinceLastCookie)
                        .filter(Objects::nonNull)
                        .min(Comparator.naturalOrder())
                        .orElse(null),
                totals.others().countsCover(),
                Fingerprint.of(previewed).toString(),
                shares,
                owners.picture(),
                notes());
    }

    /** Once the sessions that lose their instance are seated; below 0 if they do not fit. Null without a limit. */
    private @Nullable Long freeSeats(Members after, Owners owners, long displaced) {
        List<Member> open = IntStream.range(0, after.listed().size())
                .filter(owners::takesNewKeys)
                .mapToObj(after.listed()::get)
                .toList();
        Seats seats = snapshot.seats();
        if (seats == null || open.stream().anyMatch(member -> member.maxSessions() == Member.NO_LIMIT)) {
            return null;
        }
        return open.stream()
                        .mapToLong(member -> Math.max(0, member.maxSessions() - seats.sessions(member)))
                        .sum()
                - displaced;
    }

    /** A gateway that has not answered may not know of the deadline or the recall. */
    private boolean keepsSessions(Totals.OfInstance use) {
        return use.keepsSessions() || !totals.others().doubts().isEmpty();
    }

    /** Stores hold digests, so nobody can tell which pinned keys would get another owner. */
    private boolean rebalancesPins() {
        return snapshot.rebalances() && !add.isEmpty();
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
        List<String> notes = totals.notes();
        if (snapshot.suppliers().note() != null) {
            notes.add("After the change, the suppliers may allow other instances than now, or not the added ones.");
        }
        if (snapshot.has(Affinity.Holder.NOBODY)) {
            notes.add("On a route with sticky: none, each key that moves is a broken session.");
        }
        if (rebalancesPins()) {
            notes.add("On a route with rebalance, the pins of the keys that move follow them. They cannot be counted.");
        }
        if (settings.split().isOn() && addsNew() && version == null) {
            notes.add("The new instances count as having no version. Give 'version' to see the split place them.");
        }
        if (!add.isEmpty() && !settings.warmUp().isZero()) {
            notes.add("The keys move over the " + Formats.span(settings.warmUp().toSeconds()) + " of warm-up.");
        }
        if (remove.stream().map(totals::of).anyMatch(this::keepsSessions)
                && !settings.linger().isZero()) {
            notes.add("The pins break when the instance stops, or after it has lingered for "
                    + Formats.span(settings.linger().toSeconds()) + ".");
        }
        if (weights.isEmpty()) {
            notes.add("No instance would be left.");
        }
        return notes;
    }
}
