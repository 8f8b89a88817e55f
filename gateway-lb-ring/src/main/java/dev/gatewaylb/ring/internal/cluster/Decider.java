package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.cluster.Versions.Version;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one decision: from a service's members and a request's {@link Query} to an instance and a reason. It reads only
 * its arguments and changes nothing, so routing, explaining and previewing all call it.
 *
 * <p>Every way of being unavailable is a factor of 0 on the one ring, so a key's stand-in is the instance that would own
 * it if the other were gone, and a session moves once.
 */
public final class Decider {

    /** An instance with fewer requests in flight is never overloaded. */
    private static final int LIGHT_LOAD = 8;

    /** Steps of the golden ratio cover the circle evenly from the first few. */
    private static final long GOLDEN_STEP = 0x9E3779B97F4A7C15L;

    /**
     * The sets of instances that may serve, from the best to the last resort. A tier is tried only if the one before it
     * is empty.
     */
    private enum Tier {
        AVAILABLE,
        ALSO_DRAINING,
        /** Also the instances that are recalled, or whose drain has ended. */
        ALSO_RETIRED,
        ALSO_EJECTED
    }

    /** Who may take the session: the factor of each member's weight, and a placement that has all those above 0. */
    private record Candidates(Placement placement, ToDoubleFunction<Member> factor) {

        Candidates where(Predicate<Member> test) {
            return new Candidates(placement, each -> test.test(each) ? factor.applyAsDouble(each) : 0);
        }
    }

    private final Members members;
    private final Query query;
    private final long now;

    /** Where the session lies on the ring. */
    private final long position;

    /** The version that the request must reach if that can serve. A recall outranks it. */
    private final @Nullable Version wanted;

    private Decider(Members members, Query query, long now) {
        this.members = members;
        this.query = query;
        this.now = now;
        Pin pin = query.pin();
        String key = query.key() != null || pin == null ? query.key() : Query.keyOf(pin);
        this.position = key != null ? members.placement().position(key) : query.turn() * GOLDEN_STEP;
        Version named = query.version() == null ? null : members.versions().named(query.version());
        this.wanted = named == null || named.recalled() ? null : named;
    }

    public static Decision decide(Members members, Query query, long now) {
        Pin pin = query.pin();
        if (pin == null) {
            return new Decider(members, query, now).place();
        }
        Member pinned = members.find(pin.instance(), now);
        if (pinned == null) {
            return ifAbsent(members, query, pin, now);
        } else if (query.wasRefusedBy(pinned)) {
            return elsewhere(members, query, pinned, Reason.REFUSED, now);
        } else if (pinned.isLostTo(pin, now) || (pinned.lost() && query.attemptOn(pinned) != null)) {
            return elsewhere(members, query, pinned, Reason.EJECTED, now);
        }
        Decision decision =
                pinned.draining() || pinned.presence().exclusive || query.rebalance() != null || query.version() != null
                        ? new Decider(members, query, now).asAsked(pinned, pin)
                        : atHome(members, query, pinned, now);
        boolean mayBeStranger = decision.reason() == Reason.PINNED && pin.created() <= pinned.presence().doubtedAt;
        return mayBeStranger ? Decision.LAGGING : decision;
    }

    /**
     * Decides for a pin whose instance is not a member here. Under {@code on-unavailable: reject} the session waits for
     * the whole linger, even if the instance has stopped.
     */
    private static Decision ifAbsent(Members members, Query query, Pin pin, long now) {
        Member known = members.identities().find(pin.instance());
        Duration ttl = query.sharedTtl();
        if (!query.failover() && known != null && now < known.presence().lingersUntil) {
            return Decision.UNAVAILABLE;
        }
        return ttl != null && !query.wasRefusedBy(known) && members.identities().mayLack(pin, ttl)
                ? Decision.LAGGING
                : new Decider(members, query, now).standIn(null, Reason.GONE);
    }

    /** Decides for a session whose instance is alive and may keep it. */
    private static Decision atHome(Members members, Query query, Member pinned, long now) {
        if (!query.allows(pinned) && !pinned.awaitsCheck()) {
            return elsewhere(members, query, pinned, Reason.FILTERED, now);
        }
        return query.failover() && query.attemptOn(pinned) != null
                ? elsewhere(members, query, pinned, Reason.RETRY, now)
                : pinned.because(Reason.PINNED);
    }

    private static Decision elsewhere(Members members, Query query, Member pinned, Reason reason, long now) {
        return query.failover() ? new Decider(members, query, now).standIn(pinned, reason) : Decision.UNAVAILABLE;
    }

    /**
     * True if a deadline or a recall requires this session to leave the member now, and another instance can take it.
     */
    public static boolean evicts(
            Members members, Member member, String name, @Nullable Set<String> eligible, long now) {
        Decider decider = new Decider(members, Query.of(name, eligible), now);
        return member.presence().evicts(decider.position, now) != null && decider.refuge() != null;
    }

    /** The instances that would follow the first, in order, if each refused the connection. */
    public static List<Member> standIns(Members members, Query query, long now, int most) {
        List<Member> order = new ArrayList<>();
        Member member = decide(members, query, now).member();
        while (member != null && order.size() <= most) {
            order.add(member);
            query = query.refusedBy(member);
            member = decide(members, query, now).member();
        }
        return order.stream().skip(1).toList();
    }

    /** What each listed member's weight is multiplied by when a new key is placed. */
    public static double[] factors(Members members, @Nullable Set<String> eligible, long now) {
        Decider decider = new Decider(members, Query.of(null, eligible), now);
        return Stream.of(Tier.values())
                .map(tier -> members.listed().stream()
                        .mapToDouble(each -> decider.factor(each, tier))
                        .toArray())
                .filter(factors -> Arrays.stream(factors).anyMatch(factor -> factor > 0))
                .findFirst()
                .orElse(new double[members.listed().size()]);
    }

    /**
     * Applies deadlines, recalls, matches and rebalancing. If no other instance can serve, the session stays, unless
     * its version is reserved for other requests.
     */
    private Decision asAsked(Member pinned, Pin pin) {
        Reason reason = pinned.presence().evicts(position, now);
        if (reason == null && query.allows(pinned) && isInWrongVersion(pinned)) {
            reason = Reason.MATCHED;
        }
        if (reason != null && !isOpen(pinned)) {
            return standIn(null, reason);
        }
        Member member = reason != null ? refuge() : rebalanced(pinned, pin);
        return member != null
                ? member.because(requireNonNullElse(reason, Reason.REBALANCED))
                : atHome(members, query, pinned, now);
    }

    private boolean isInWrongVersion(Member pinned) {
        return !isOpen(pinned)
                || (wanted != null
                        && !isWanted(pinned)
                        && wanted.members().stream()
                                .anyMatch(each -> factor(each, Tier.AVAILABLE) > 0 && hasRoom(each)));
    }

    private boolean isWanted(Member member) {
        Version version = wanted == null ? null : members.versions().of(member);
        return version != null && wanted != null && version.name().equals(wanted.name());
    }

    private boolean isOpen(Member member) {
        return !member.presence().exclusive || isWanted(member);
    }

    private @Nullable Member refuge() {
        Decision refuge = seat(Tier.AVAILABLE, Reason.DRAINED);
        refuge = refuge != null ? refuge : seat(Tier.ALSO_DRAINING, Reason.DRAINED);
        return refuge == null ? null : refuge.member();
    }

    /**
     * The instance to rebalance the key to, or null. The key waits until its owner is well, because a move to a stand-
     * in would need a second move later.
     */
    private @Nullable Member rebalanced(Member pinned, Pin pin) {
        Query.Rebalance rebalance = query.rebalance();
        if (rebalance == null
                || query.key() == null
                || query.tried() != null
                || pinned.draining()
                || !query.allows(pinned)
                || !rebalance.isDue(pin, position, now)) {
            return null;
        }
        Member owner = owner(inVersion(each -> isCandidate(each) && !each.draining() ? 1 : 0));
        return owner != null
                        && !owner.equals(pinned)
                        && owner.settled
                        && owner.state(now) == Member.State.ACTIVE
                        && hasRoom(owner)
                ? owner
                : null;
    }

    private Decision standIn(@Nullable Member pinned, Reason reason) {
        for (Tier tier : Tier.values()) {
            if (tier == Tier.ALSO_EJECTED && pinned != null && factor(pinned, tier) > 0) {
                return pinned.because(Reason.PINNED);
            }
            Decision decision = seat(tier, reason);
            if (decision != null) {
                return decision;
            }
        }
        return Decision.NO_INSTANCE;
    }

    private Decision place() {
        if (query.key() != null && !query.failover() && !byFewest()) {
            Decision sole = soleOwner();
            Member owner = sole.member();
            if (owner == null || (hasRoom(owner) && refusedAt(owner) == 0)) {
                return sole;
            }
        }
        return standIn(null, placed());
    }

    /** The tier's instance for the session; null if the tier has none. If all of them are full, no later tier may serve. */
    private @Nullable Decision seat(Tier tier, Reason reason) {
        Candidates candidates = inVersion(each -> hasRoom(each) ? factor(each, tier) : 0);
        Member owner = preferred(candidates);
        if (owner == null) {
            return query.seating() != null && owner(inVersion(each -> factor(each, tier))) != null
                    ? Decision.FULL
                    : null;
        }
        Member member = query.key() != null ? withinBound(owner, candidates) : owner;
        return member.equals(owner) ? because(member, reason) : member.because(Reason.SPILLED);
    }

    private Decision because(Member member, Reason reason) {
        return member.because(
                query.pin() == null && query.tried() == null && isWanted(member) ? Reason.MATCHED : reason);
    }

    /** Prefers the instances that have not refused this session. If all have, they are tried in turn. */
    private @Nullable Member preferred(Candidates all) {
        Candidates untried = query.refusedAt() == null ? all : all.where(each -> refusedAt(each) == 0);
        Member owner = query.key() == null && query.pin() == null ? inTurn(untried) : owner(untried);
        if (owner == null) {
            return query.refusedAt() == null ? null : lowest(all, this::refusedAt);
        }
        // One that refuses sessions stays the emptiest and would attract them all, so it gets only those that the ring
        // gives it.
        return byFewest() && !owner.refusesSessions(now)
                ? lowest(
                        untried.where(each -> !each.refusesSessions(now)),
                        each -> (sessions(each) + 1)
                                / (each.instance().weight() * untried.factor().applyAsDouble(each)))
                : owner;
    }

    /** The ring breaks ties. */
    private @Nullable Member lowest(Candidates candidates, ToDoubleFunction<Member> score) {
        Map<Member, Double> scores = members.listed().stream()
                .filter(each -> candidates.factor().applyAsDouble(each) > 0)
                .collect(Collectors.toMap(each -> each, score::applyAsDouble));
        Double least = scores.values().stream().min(Double::compare).orElse(0.0);
        return owner(candidates.where(each -> least.equals(scores.get(each))));
    }

    private boolean byFewest() {
        return query.seating() != null && query.seating().fewest();
    }

    private int sessions(Member member) {
        return requireNonNull(query.seating()).sessions().applyAsInt(member);
    }

    private boolean hasRoom(Member member) {
        return query.seating() == null || sessions(member) < member.maxSessions();
    }

    private long refusedAt(Member member) {
        return query.refusedAt() == null ? 0 : query.refusedAt().applyAsLong(member);
    }

    /**
     * Decides under {@code on-unavailable: reject}. It ignores ejections and failed checks, because other gateways may
     * not see them, and the key would get two owners.
     */
    private Decision soleOwner() {
        ToDoubleFunction<Member> factor = each -> isCandidate(each) ? each.warmth(now) : 0;
        Member owner =
                owner(inVersion(each -> each.draining() || each.isJoining(now) ? 0 : factor.applyAsDouble(each)));
        if (owner == null) {
            owner = owner(inVersion(each -> isRetired(each) ? 0 : factor.applyAsDouble(each)));
        }
        if (owner == null) {
            owner = owner(new Candidates(members.placement(), factor));
        }
        if (owner == null) {
            return Decision.NO_INSTANCE;
        }
        return owner.lost() || query.wasRefusedBy(owner) ? Decision.UNAVAILABLE : because(owner, placed());
    }

    /** Whether the suppliers allow the member, leaving their health check aside. */
    private boolean isCandidate(Member member) {
        return (query.allows(member) || member.unhealthy()) && isOpen(member);
    }

    private boolean isRetired(Member member) {
        return member.presence().evicts(position, now) != null;
    }

    /** Narrows the factors to one version: the first that can serve of the request's, the session's own, and the one that it draws. */
    private Candidates inVersion(ToDoubleFunction<Member> factor) {
        Versions versions = members.versions();
        if (!versions.divide() && wanted == null) {
            return new Candidates(members.placement(), factor);
        }
        Predicate<Version> serves =
                version -> version.members().stream().anyMatch(each -> factor.applyAsDouble(each) > 0);
        Version own = versions.divide() ? ownVersion() : null;
        Version version = wanted != null && serves.test(wanted)
                ? wanted
                : own != null && serves.test(own) ? own : versions.draw(position, serves);
        Candidates all = new Candidates(versions.placementOf(version), factor);
        return version == null ? all : all.where(version::has);
    }

    private @Nullable Version ownVersion() {
        Pin pin = query.pin();
        Query.Tried tried = query.tried();
        return pin != null
                ? members.versionOf(pin.instance())
                : tried != null ? members.versions().of(tried.member()) : null;
    }

    private Reason placed() {
        if (query.claims()) {
            return Reason.NEW;
        } else if (query.tried() != null) {
            return query.tried().refused() ? Reason.REFUSED : Reason.RETRY;
        }
        return query.key() == null ? Reason.SPREAD : Reason.RING;
    }

    private double factor(Member member, Tier tier) {
        Liveness.Verdict verdict = member.verdict();
        // A trial takes only new work, one request at a time: concurrent requests of a moving session must agree.
        boolean onTrial = verdict.intake() == Liveness.Intake.TRIAL && query.pin() == null;
        boolean trialBusy = onTrial && member.trialTaken.get();
        boolean lost = verdict.state() == Liveness.State.LOST && (!onTrial || trialBusy || member.unhealthy());
        if (query.attemptOn(member) != null
                || !query.allows(member)
                || !isOpen(member)
                || (lost && tier != Tier.ALSO_EJECTED)) {
            return 0;
        }
        if (tier.compareTo(Tier.ALSO_RETIRED) < 0 && isRetired(member)) {
            return 0;
        }
        // Under sticky: none any key may be a live session, so its instance keeps it until that is lost.
        boolean unpinnedKey = query.key() != null && query.pin() == null && !query.claims();
        boolean doubted = verdict.state() == Liveness.State.SUSPECT || verdict.intake() == Liveness.Intake.RESTING;
        boolean resting = member.draining() || member.isJoining(now) || trialBusy || (doubted && !unpinnedKey);
        return tier == Tier.AVAILABLE && resting ? 0 : member.warmth(now);
    }

    private @Nullable Member owner(Candidates candidates) {
        List<Member> listed = members.listed();
        ToDoubleFunction<Member> factor = candidates.factor();
        int node = candidates.placement().owner(position);
        if (node >= 0 && factor.applyAsDouble(listed.get(node)) < 1) {
            node = candidates.placement().owner(position, each -> factor.applyAsDouble(listed.get(each)));
        }
        return node < 0 ? null : listed.get(node);
    }

    /** Round robin, or an even sweep of the ring where weights differ. */
    private @Nullable Member inTurn(Candidates candidates) {
        List<Member> listed = members.listed();
        if (listed.isEmpty() || !members.equalWeights(now)) {
            return owner(candidates);
        }
        Predicate<Member> serves = each -> candidates.factor().applyAsDouble(each) > 0;
        int place = Math.floorMod(query.turn(), listed.size());
        if (serves.test(listed.get(place))) {
            return listed.get(place);
        }
        // The turns of those who cannot serve are dealt out to the others, also in turn.
        List<Member> able = listed.stream().filter(serves).toList();
        long passedOn = query.turn() / listed.size() * (listed.size() - able.size())
                + listed.stream().limit(place).filter(serves.negate()).count();
        return able.isEmpty() ? null : able.get(Math.floorMod(passedOn, able.size()));
    }

    /**
     * Applies the load bound. A key that makes up half of the bound spills at the bound, and any other key at twice the
     * bound.
     */
    private Member withinBound(Member owner, Candidates candidates) {
        Query.Load load = query.load();
        if (load == null || owner.inFlight() < LIGHT_LOAD) {
            return owner;
        }
        ToDoubleFunction<Member> factor = candidates.factor();
        ToDoubleFunction<Member> weight = each -> each.instance().weight() * factor.applyAsDouble(each);
        Version version = members.versions().divide() ? members.versions().of(owner) : null;
        Collection<Member> peers = version != null ? version.members() : members.all();
        double perWeight = load.factor()
                * (peers.stream().mapToInt(Member::inFlight).sum() + 1)
                / members.listed().stream().mapToDouble(weight).sum();
        ToDoubleFunction<Member> bound = each -> Math.ceil(perWeight * weight.applyAsDouble(each));
        double ownersBound = bound.applyAsDouble(owner);
        boolean hot = 2.0 * load.ofKey() >= ownersBound;
        if (owner.inFlight() < (hot ? ownersBound : 2 * ownersBound)) {
            return owner;
        }
        Member roomy =
                owner(candidates.where(each -> each.inFlight() < Math.max(LIGHT_LOAD, bound.applyAsDouble(each))));
        return roomy != null ? roomy : owner;
    }
}
