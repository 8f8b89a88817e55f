package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.cluster.Versions.Version;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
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

    /** Who may serve. Each is tried only if the one before leaves nobody. */
    private enum Tier {
        AVAILABLE,
        ALSO_DRAINING,
        /** Those that are recalled, or at the end of their drain. */
        ALSO_RETIRED,
        ALSO_EJECTED
    }

    /** Who may take the session: the factor of each member's weight, and a placement that has all those above 0. */
    private record Candidates(Placement placement, ToDoubleFunction<Member> factor) {}

    private final Members members;
    private final Query query;
    private final long now;

    /** Where the session lies on the ring. */
    private final long position;

    private Decider(Members members, Query query, long now) {
        this.members = members;
        this.query = query;
        this.now = now;
        Pin pin = query.pin();
        String key = query.key() != null || pin == null ? query.key() : Query.keyOf(pin);
        this.position = key != null ? members.placement().position(key) : query.turn() * GOLDEN_STEP;
    }

    /**
     * What {@link #decide} says to a first attempt that no supplier narrows and no rebalance concerns, if the pin's
     * instance is well; otherwise null. Nearly every request is such a one, and so needs no {@link Query}.
     */
    public static @Nullable Decision ifWell(Members members, Pin pin, long now) {
        Member pinned = members.find(pin.instance(), now);
        return pinned == null || pinned.down(now) || pinned.vacated() || pinned.retirement.isUnderWay()
                ? null
                : pinned.because(Reason.PINNED);
    }

    public static Decision decide(Members members, Query query, long now) {
        Pin pin = query.pin();
        if (pin == null) {
            return new Decider(members, query, now).place();
        }
        Member pinned = members.find(pin.instance(), now);
        Reason reason;
        if (pinned == null) {
            reason = query.sharedPins() && members.mayLack(pin, now) ? Reason.LAGGING : Reason.GONE;
        } else if (query.wasRefusedBy(pinned)) {
            reason = Reason.REFUSED;
        } else if (pinned.down(now) && !pinned.mayBeBack(pin, now)) {
            reason = Reason.EJECTED;
        } else if (pinned.vacated()) {
            reason = query.sharedPins() ? Reason.LAGGING : Reason.EJECTED;
        } else if (pinned.retirement.isUnderWay() || query.rebalance() != null) {
            return new Decider(members, query, now).asAsked(pinned, pin);
        } else {
            return atHome(members, query, pinned, now);
        }
        return elsewhere(members, query, pinned, reason, now);
    }

    /** For a session whose instance lives, and may keep it. */
    private static Decision atHome(Members members, Query query, Member pinned, long now) {
        if (!query.allows(pinned) && !pinned.awaitsCheck()) {
            return elsewhere(members, query, pinned, Reason.FILTERED, now);
        }
        return query.failover() && query.attemptOn(pinned) != null
                ? elsewhere(members, query, pinned, Reason.RETRY, now)
                : pinned.because(Reason.PINNED);
    }

    private static Decision elsewhere(Members members, Query query, @Nullable Member pinned, Reason reason, long now) {
        return query.failover() || reason == Reason.GONE
                ? new Decider(members, query, now).standIn(pinned, reason)
                : Decision.UNAVAILABLE;
    }

    /** Whether the operator wants the session of this name off the member by now, and it has somewhere to go. */
    public static boolean evicts(
            Members members, Member member, String name, @Nullable Set<String> eligible, long now) {
        Decider decider =
                new Decider(members, new Query(name, null, true, false, true, eligible, null, 0, null, null), now);
        return member.retirement.evicts(decider.position, now) != null && decider.refuge() != null;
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
        Decider decider =
                new Decider(members, new Query(null, null, false, false, true, eligible, null, 0, null, null), now);
        return Stream.of(Tier.values())
                .map(tier -> members.listed().stream()
                        .mapToDouble(each -> decider.factor(each, tier))
                        .toArray())
                .filter(factors -> Arrays.stream(factors).anyMatch(factor -> factor > 0))
                .findFirst()
                .orElse(new double[members.listed().size()]);
    }

    /** The moves that an operator asks for. None of them is worth a failed request. */
    private Decision asAsked(Member pinned, Pin pin) {
        Reason reason = pinned.retirement.evicts(position, now);
        Member member = reason != null ? refuge() : rebalanced(pinned, pin);
        return member != null
                ? member.because(requireNonNullElse(reason, Reason.REBALANCED))
                : atHome(members, query, pinned, now);
    }

    private @Nullable Member refuge() {
        Member member = owner(inVersion(each -> factor(each, Tier.AVAILABLE)));
        return member != null ? member : owner(inVersion(each -> factor(each, Tier.ALSO_DRAINING)));
    }

    /** It waits for the key's true owner to be well, as a stand-in would make it move twice. */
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
        return owner != null && !owner.equals(pinned) && owner.settled && owner.state(now) == Member.State.ACTIVE
                ? owner
                : null;
    }

    private Decision standIn(@Nullable Member pinned, Reason reason) {
        for (Tier tier : Tier.values()) {
            if (tier == Tier.ALSO_EJECTED && pinned != null && factor(pinned, tier) > 0) {
                return pinned.because(Reason.PINNED);
            }
            Member member = owner(inVersion(each -> factor(each, tier)));
            if (member != null) {
                return member.because(reason);
            }
        }
        return Decision.NO_INSTANCE;
    }

    private Decision place() {
        boolean keyed = query.key() != null;
        if (keyed && !query.failover()) {
            return soleOwner();
        }
        for (Tier tier : Tier.values()) {
            Candidates candidates = inVersion(each -> factor(each, tier));
            Member owner = keyed ? owner(candidates) : inTurn(candidates);
            if (owner != null) {
                Member member = keyed ? withinBound(owner, candidates) : owner;
                return member.because(member.equals(owner) ? placed() : Reason.SPILLED);
            }
        }
        return Decision.NO_INSTANCE;
    }

    /** What one gateway alone knows, such as an ejection or a failed check, must not give a key a second owner. */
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
        return owner.down(now) || query.wasRefusedBy(owner) ? Decision.UNAVAILABLE : owner.because(placed());
    }

    /** Allowed by the suppliers, but for their health check. */
    private boolean isCandidate(Member member) {
        return query.allows(member) || member.unhealthy();
    }

    private boolean isRetired(Member member) {
        return member.retirement.evicts(position, now) != null;
    }

    /** Narrows the factors to one version: the session's own while that can serve, or else the one that it draws. */
    private Candidates inVersion(ToDoubleFunction<Member> factor) {
        Versions versions = members.versions();
        if (!versions.divide()) {
            return new Candidates(members.placement(), factor);
        }
        Predicate<Version> serves =
                version -> version.members().stream().anyMatch(each -> factor.applyAsDouble(each) > 0);
        Version own = ownVersion();
        Version version = own != null && serves.test(own) ? own : versions.draw(position, serves);
        return new Candidates(
                versions.placementOf(version),
                version == null ? factor : each -> version.has(each) ? factor.applyAsDouble(each) : 0);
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
        if (query.attemptOn(member) != null || !query.allows(member) || member.vacated()) {
            return 0;
        }
        if (tier != Tier.ALSO_EJECTED && member.down(now)) {
            return 0;
        }
        if (tier.compareTo(Tier.ALSO_RETIRED) < 0 && isRetired(member)) {
            return 0;
        }
        // A busy trial holds back only new work: concurrent requests of a moving session must agree.
        // A suspect keeps the keys that nothing pins, as each of them may be a session.
        boolean unpinnedKey = query.key() != null && query.pin() == null && !query.claims();
        boolean resting = member.draining()
                || member.isJoining(now)
                || (member.silence.suspect() && !unpinnedKey)
                || (query.pin() == null && member.health.trialBusy());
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

    /** The hot key spills first: at the bound if it holds half of that itself, while any other key waits for double. */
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
        Member roomy = owner(new Candidates(
                candidates.placement(),
                each -> each.inFlight() < Math.max(LIGHT_LOAD, bound.applyAsDouble(each))
                        ? factor.applyAsDouble(each)
                        : 0));
        return roomy != null ? roomy : owner;
    }
}
